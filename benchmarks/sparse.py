"""The default request against LassoCV, where most columns may be irrelevant.

python -m benchmarks.sparse [--seeds N] [--catboost] [part of a table's name …]
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import gmean
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline

import foldwise
from benchmarks.accuracy import loss
from benchmarks.common import print_header, print_row
from benchmarks.default_speed import catboost_seconds
from benchmarks.peers import preparation
from benchmarks.tables import Table, load, split

NEW_ROWS = 1000


def generated(rows, columns, relevant, seed, *, correlation=0.0, classes=False):
    """Training and test rows. Neighbouring columns correlate, and noise is a tenth of the whole."""
    random = np.random.default_rng(seed)
    x = lfilter([1], [1, -correlation], random.normal(size=(rows + NEW_ROWS, columns)))
    slopes = random.choice([-1, 1], relevant) * random.uniform(0.5, 1.5, relevant)
    y = x[:, random.choice(columns, relevant, replace=False)] @ slopes
    y += y.std() / 3 * random.normal(size=len(y))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=np.where(y > 0, "b", "a") if classes else y)
    return frame[:rows], frame[rows:]


def real(table, seed):
    return split(load(table).rename(columns={table.target: "y"}), seed)


TABLES = {
    "100 × 30, 4 matter": partial(generated, 100, 30, 4),
    "200 × 100, 5 matter": partial(generated, 200, 100, 5),
    "500 × 300, 10 matter": partial(generated, 500, 300, 10),
    "2,000 × 500, 10 matter": partial(generated, 2000, 500, 10),
    "60 × 500, 4 matter": partial(generated, 60, 500, 4),
    "120 × 1,200, 8 matter": partial(generated, 120, 1200, 8),
    "200 × 2,000, 10 matter, correlated": partial(generated, 200, 2000, 10, correlation=0.8),
    "300 × 5,000, 20 matter": partial(generated, 300, 5000, 20),
    "150 × 1,000, 5 matter, two classes": partial(generated, 150, 1000, 5, classes=True),
    "200 × 400, all matter": partial(generated, 200, 400, 400),
} | {
    table.name: partial(real, table)
    for table in (
        Table("modeldata/permeability_qsar", "permeability"),
        Table("modeldata/meats", "fat", "water protein"),
        Table("modeldata/chem_proc_yield", "yield"),
        Table("modeldata/ad_data", "Class", classes=True),
        Table("modeldata/pd_speech", "class", classes=True),
    )
}


def compare(train, test):
    """Our loss over LassoCV's, and the lasso's weight in our model. No assessment changes those."""
    found = foldwise.select(train, target="y", assessment={"method": "none"})
    new, labels = found.predict(test), found.confusion.labels if found.confusion else ()
    peer = make_pipeline(preparation(), LassoCV())
    peer.fit(train.drop(columns="y"), 1.0 * (train.y == labels[1]) if labels else train.y)
    ours, theirs = (
        loss(test.y.to_numpy(), predicted, labels)
        for predicted in (np.ravel(new.scores or new.values), peer.predict(test))
    )
    return ours / theirs, sum(m.weight for m in found.members if m.family == "lasso")


def cpu_seconds(train):
    """Of the whole default request."""
    start = time.process_time()
    foldwise.select(train, target="y")
    return time.process_time() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' own.
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--catboost", action="store_true", help="Time its five folds and refit.")
    given = parser.parse_args()
    titles = "Table", "Loss over LassoCV's", "Worst", "The lasso's weight", "CPU time"
    print_header(*titles, *["CatBoost, elapsed"] * given.catboost)
    for name, draw in TABLES.items():
        if any(part in name for part in given.names):
            ratios, weights = np.array([compare(*draw(s)) for s in range(given.seeds)]).T
            cells = [f"{gmean(ratios):.2f}", f"{ratios.max():.2f}", f"{weights.mean():.0%}"]
            train = draw(0)[0]
            cells.append(f"{cpu_seconds(train):.1f} s")
            if given.catboost:
                numbers = train.assign(y=train.y.rank()) if train.y.dtype != float else train
                cells.append(f"{catboost_seconds(numbers, 'y'):.0f} s")
            print_row(name, *cells)
