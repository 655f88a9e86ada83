"""Whether importance finds planted columns and clears noise, and what it adds to the CPU time.

python -m benchmarks.importance
"""

import time
from unittest.mock import patch

import numpy as np
import pandas as pd

import foldwise
from benchmarks.common import print_header, print_row
from foldwise.describe import selection

PLANTED = {"x0", "x1", "x2", "plan"}
# Rows, numeric columns, whether the target is classes, and draws.
SHAPES = [
    (300, 10, False, 10),
    (700, 10, True, 10),
    (1000, 20, False, 2),
    (10_000, 20, False, 1),
    (700, 200, False, 1),
    (3000, 200, True, 1),
    (300, 3000, False, 1),
]


def planted(rows, columns, classes, seed):
    """A line, a bend, and a column whose slope depends on `plan`. `state` is 50 levels of noise."""
    random = np.random.default_rng(seed)
    x, plan = random.normal(size=(rows, columns)), random.integers(3, size=rows)
    y = 1.5 * x[:, 0] + 2 * np.tanh(2 * x[:, 1]) + x[:, 2] * (plan + 2) / 2 + 1.5 * (plan - 1)
    y += random.normal(size=rows)
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(
            plan=np.array(["a", "b", "c"])[plan],
            state=[f"s{level}" for level in random.integers(50, size=rows)],
            y=y > 1 if classes else y,
        )
    )


def timed(frame):
    """The importances, and their CPU time over that of the rest of the default request."""
    describe, seconds = selection.describe_importance, []

    def watched(*given):
        start, found = time.process_time(), describe(*given)
        seconds.append(time.process_time() - start)
        return found

    with patch.object(selection, "describe_importance", watched):
        start, found = time.process_time(), foldwise.select(frame, "y")
    return found.importance, seconds[0] / (time.process_time() - start - seconds[0])


if __name__ == "__main__":
    for warming in False, True:
        timed(planted(60, 3, warming, 0))
    titles = "Planted come first", "and exclude 0", "Noise holds 0", "`state` holds 0"
    print_header("Table", "Draws", *titles, "Added time")
    for *shape, draws in SHAPES:
        found = []
        for ranked, added in (timed(planted(*shape, seed)) for seed in range(draws)):
            holds = {own["name"]: own["low"] <= 0 <= own["high"] for own in ranked}
            first = np.mean([own["name"] in PLANTED for own in ranked[: len(PLANTED)]])
            clear = np.mean([not holds.pop(name) for name in PLANTED])
            state = holds.pop("state")
            found.append([first, clear, np.mean([*holds.values()]), state, added])
        name = f"{shape[0]:,} × {shape[1] + 2:,}" + ", classes" * shape[2]
        print_row(name, draws, *(f"{share:.0%}" for share in np.mean(found, axis=0)))
