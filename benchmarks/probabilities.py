"""Probabilities against logistic regression's, and thresholds against the best possible.

python -m benchmarks.probabilities [--seed N] [tables] [thresholds]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import gmean
from sklearn.metrics import log_loss

import foldwise
from benchmarks.common import print_header, print_row
from benchmarks.everyday_peers import make_peer, with_categories
from benchmarks.tables import SETS, load, split

UNASSESSED = {"method": "none"}  # The model is the same, and is judged on other rows here.
MISS_COST = 10
LOGITS = {
    "linear": lambda x: 1.5 * x[:, 0] + x[:, 1] - x[:, 2],
    "curved": lambda x: 1.5 * x[:, 0] + 2 * np.sin(1.5 * x[:, 1]) + np.abs(x[:, 2]),
}


def log_losses(table, seed):
    """Ours; the peer's, as it comes and tuned for log loss; and our nearest to 0 or 1."""
    train, test = split(load(table), seed)
    test = test[test[table.target].isin(train[table.target])]
    found = foldwise.select(train, table.target, assessment=UNASSESSED).predict(test)
    ours = pd.DataFrame(found.probabilities, columns=[str(own) for own in found.classes])
    inputs = with_categories(pd.concat([train, test]).drop(columns=table.target))
    losses = [log_loss(test[table.target], ours[sorted(ours)], labels=sorted(ours))]
    for settings in {}, {"logisticregressioncv__scoring": "neg_log_loss"}:
        peer = make_peer("linear", inputs, True).set_params(**settings)
        theirs = peer.fit(inputs[: len(train)], train[table.target]).predict_proba(inputs)
        losses.append(log_loss(test[table.target], theirs[len(train) :], labels=peer.classes_))
    return *losses, min(ours.min(axis=None), 1 - ours.max(axis=None))


def tables(seed):
    for name in "development", "many_classes":
        print_header("Table", "Log loss", "Of the peer's", "Of it tuned", "Nearest to 0 or 1")
        ratios = []
        for table in (table for table in SETS[name] if table.classes):
            ours, *theirs, nearest = log_losses(table, seed)
            ratios.append(ours / np.array(theirs))
            print_row(table.name, *(f"{x:.3f}" for x in (ours, *ratios[-1])), f"{nearest:.0e}")
        print_row("Geometric mean", "", *(f"{x:.3f}" for x in gmean(ratios)), "")


def rare_class(shape, share, rows, random):
    """Rows to learn from; and new rows, with their true probabilities."""
    x = random.normal(size=(rows + 20_000, 6))
    logits, shifts = LOGITS[shape](x), np.linspace(-12, 0, 121)
    shift = np.interp(share, [expit(logits + own).mean() for own in shifts], shifts)
    chances = expit(logits + shift)
    train = {"X": x[:rows], "y": (random.random(rows) < chances[:rows]).astype(int)}
    return train, x[rows:], chances[rows:]


def f1(chances, flagged):
    return 2 * chances @ flagged / (chances.sum() + flagged.sum())


def cost(chances, flagged):
    return np.where(flagged, 1 - chances, MISS_COST * chances).mean()


def against_the_best(train, new, chances, models):
    """Expected F1 and cost: over the best cut's on the same scores, and on the truth."""
    costs, ratios = {"costs": {"false_positive": 1, "false_negative": MISS_COST}}, []
    for measure, best, options in (f1, max, {"metric": "f1"}), (cost, min, {"threshold": costs}):
        found = foldwise.select(train, models=models, assessment=UNASSESSED, **options).predict(new)
        for scores in np.ravel(found.scores), chances:
            cuts = np.quantile(scores, 1 - np.geomspace(0.001, 0.5, 200))
            ideal = best(measure(chances, scores > cut) for cut in cuts)
            ratios.append(measure(chances, np.array(found.labels)) / ideal)
    return ratios


def thresholds(seed):
    titles = (f"{name}: {of}" for name in ("F1", "Cost") for of in ("same scores", "truth"))
    print_header("Truth", "Positives", "Models", *titles)
    for shape, models in ("linear", [{"family": "ridge"}]), ("linear", None), ("curved", None):
        for share in 0.02, 0.05:
            randoms = (np.random.default_rng([seed, draw]) for draw in range(3))
            draws = [rare_class(shape, share, 5000, random) for random in randoms]
            ratios = np.mean([against_the_best(*draw, models) for draw in draws], axis=0)
            name = "ridge" if models else "default"
            print_row(shape, f"{share:.0%}", name, *(f"{ratio:.3f}" for ratio in ratios))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peer's own.
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["tables", "thresholds"])
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for part in given.parts:
        {"tables": tables, "thresholds": thresholds}[part](given.seed)
