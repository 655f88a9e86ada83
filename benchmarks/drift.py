"""How often an evaluation names a changed column, and how often one that has not changed.

python -m benchmarks.drift [TABLES]
"""

import sys

import numpy as np
import pandas as pd

import foldwise
from benchmarks.common import print_header, print_row

KINDS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "skewed": lambda random, rows: random.lognormal(size=rows),
    "wild": lambda random, rows: random.standard_t(2, rows),
    "count": lambda random, rows: random.poisson(2, rows),
    "rare": lambda random, rows: random.random(rows) < 0.03,
    "sparse": lambda random, rows: random.lognormal(size=rows) * (random.random(rows) < 0.1),
    "gappy": lambda random, rows: np.where(random.random(rows) < 0.2, np.nan, random.random(rows)),
    "level": lambda random, rows: [f"l{own}" for own in random.geometric(0.3, rows)],
}
CHANGES = {
    "Shifted by ½ SD": ("normal0", lambda column: column + 0.5),
    "By 1 SD": ("normal0", lambda column: column + 1),
    "Doubled": ("normal0", lambda column: column * 2),
    "Sparse, × 100": ("sparse0", lambda column: column * 100),
    "Emptied": ("gappy0", lambda column: column * np.nan),
    "Levels renamed": ("level0", lambda column: column + "x"),
}


def table(random, rows):
    """40 columns, five of each kind."""
    columns = {f"{kind}{at}": draw(random, rows) for kind, draw in KINDS.items() for at in range(5)}
    return pd.DataFrame(columns).assign(y=columns["normal0"] + random.normal(size=rows))


def drifted(found, rows):
    return {own.name for own in found.evaluate(rows).models[0].drift}


def main(tables=200):
    print_header("Training and new rows", "False alarm", *CHANGES)
    quick = {"models": [{"family": "ridge", "lambdas": [1]}], "assessment": {"method": "none"}}
    for trained, new in (60, 30), (100, 2000), (300, 200), (1000, 1000), (10_000, 100):
        counts = np.zeros(1 + len(CHANGES))
        for seed in range(tables):
            random = np.random.default_rng([seed, trained])
            found, fresh = foldwise.select(table(random, trained), "y", **quick), table(random, new)
            counts[0] += bool(drifted(found, fresh))
            for at, (name, change) in enumerate(CHANGES.values(), 1):
                counts[at] += name in drifted(found, fresh.assign(**{name: change(fresh[name])}))
        print_row(f"{trained:,} and {new:,}", *(f"{count / tables:.1%}" for count in counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
