"""The default request against everyday peers, on held-out rows of real tables.

python -m benchmarks.accuracy [--seed N] [--effort NAME] [--tables] [SET …]

The peers' losses are kept in the temporary folder, since they take most of the time.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score

import foldwise
from benchmarks.common import print_header, print_row
from benchmarks.everyday_peers import PEERS, make_peer, with_categories
from benchmarks.tables import SETS, load, split

KEPT = Path(tempfile.gettempdir(), "foldwise-peer-losses.json")


def loss(actual, predicted, labels=()):
    """The mean squared error, 1 − AUC from the last label's scores, or the error rate."""
    if len(labels) == 2:
        return 1 - roc_auc_score(actual == labels[1], predicted)
    return np.mean(predicted != actual) if len(labels) else np.mean((predicted - actual) ** 2)


def peer_loss(name, table, train, test):
    inputs = with_categories(pd.concat([train, test]).drop(columns=table.target))
    peer = make_peer(name, inputs, table.classes).fit(inputs[: len(train)], train[table.target])
    new, labels = inputs[len(train) :], peer.classes_ if table.classes else ()
    predicted = peer.predict_proba(new)[:, 1] if len(labels) == 2 else peer.predict(new).ravel()
    return float(loss(test[table.target].to_numpy(), predicted, labels))


def our_losses(table, train, test, effort):
    """On the test rows, and as it was estimated."""
    options = {"categorical": table.categorical.split(), "effort": effort}
    found = foldwise.select(train, target=table.target, **options)
    labels, new = found.confusion.labels if table.classes else (), found.predict(test)
    labels, estimate = [str(label) for label in labels], found.estimate.metrics[found.spec.metric]
    actual = test[table.target].to_numpy()
    if len(labels) == 2:
        return loss(actual, np.ravel(new.scores), labels), 1 - estimate.value
    predicted = np.array(new.labels, str) if labels else np.array(new.values)
    return loss(actual, predicted, labels), estimate.value


def compare(name, arguments):
    """For each table: our loss over the best peer's, and our estimate over our loss."""
    kept, is_large = json.loads(KEPT.read_text()) if KEPT.exists() else {}, "large" in name
    for table in SETS[name]:
        if (frame := load(table)) is None:
            print(f"Skipped {table.name}, which is not in ../shared/data.")
            continue
        train, test = split(frame, arguments.seed, large=is_large)
        if (key := f"{name}/{table.name}/{arguments.seed}") not in kept:
            peers = PEERS[:1] if is_large else PEERS
            kept[key] = {peer: peer_loss(peer, table, train, test) for peer in peers}
            KEPT.write_text(json.dumps(kept))
        best = min(kept[key], key=kept[key].get)
        ours, estimate = our_losses(table, train, test, arguments.effort)
        if arguments.tables:
            print_row(table.name, len(train), f"{ours / kept[key][best]:.3f} of {best}")
        yield ours / kept[key][best], estimate / ours


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' own.
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort")
    parser.add_argument("--tables", action="store_true", help="Also print each table.")
    given = parser.parse_args()
    print_header("Set", "Tables", "Geometric mean", "Median", "Behind", "By over 10%", "Estimate")
    for set_name in given.sets:
        ratios, estimates = np.array(list(compare(set_name, given))).T
        figures = (f"{figure:.3f}" for figure in (gmean(ratios), np.median(ratios)))
        behind = (ratios > 1).sum(), (ratios > 1.1).sum()
        print_row(set_name, len(ratios), *figures, *behind, f"{np.median(estimates):.2f}")
