"""How often 90% prediction intervals hold on new rows of real tables, overall and by fifths.

python -m benchmarks.intervals [--seeds N] [SET …]
"""

import argparse

import numpy as np

import foldwise
from benchmarks.common import print_header, print_row
from benchmarks.tables import SETS, load, split


def coverage(table, train, test):
    """Overall, in the worst fifth of the predictions and in the highest; and the lowest bound."""
    found = foldwise.select(train, table.target, categorical=table.categorical.split())
    new, actual = found.predict(test, interval=0.9), test[table.target].to_numpy()
    held = ((new.low <= actual) & (actual <= new.high))[np.argsort(new.values)]
    fifths = [part.mean() for part in np.array_split(held, 5)]
    return held.mean(), min(fifths), fifths[-1], min(new.low)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=["development"])
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    for name in given.sets:
        print_header("Table", "Overall", "Worst fifth", "Highest fifth", "Lowest bound")
        shares = []
        for table in SETS[name]:
            if table.classes or (frame := load(table)) is None:
                continue
            splits = [split(frame, seed, large="large" in name) for seed in range(given.seeds)]
            found = np.array([coverage(table, *own) for own in splits])
            shares.append(found[:, :3].mean(axis=0))
            print_row(table.name, *(f"{x:.1%}" for x in shares[-1]), f"{found[:, 3].min():.3g}")
        print_row("Mean", *(f"{x:.1%}" for x in np.mean(shares, axis=0)), "")
