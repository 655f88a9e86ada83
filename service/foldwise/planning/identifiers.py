"""Columns of whole numbers that only identify rows.

In a sorted file such a column gives the target away, and new rows never bear that out. A dose of
1…n has the same cells, so it takes more: a name, an index, or a target that was sorted.
"""

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.table import Table
from foldwise.planning.names import Hint, hint_in

_HEAD_ROWS = 30
_LEAST_ROWS = 15  # To tell a sorted target from a trend.
_MOST_MEAN_GAP = 20
_ROUGH = 0.35  # Sorted random values have a roughness of 0.5, and a smooth curve near 0.


def identifiers(table: Table, names: list[str], rows: Ints, targets: Floats) -> list[str]:
    """`targets` is outputs × all rows."""
    head = table.values[rows[:_HEAD_ROWS]].take([table.positions[name] for name in names], axis=1)
    if not (whole := np.flatnonzero(~(np.floor(head) < head).any(axis=0)).tolist()):
        return []
    found, runs_one_way = [], _runs_one_way(head)
    for at in whole:
        hint = hint_in(name := names[at])
        is_named = hint in (Hint.ID, Hint.SUBJECT) or name in table.index_names
        if hint == Hint.QUANTITY or not (is_named or hint or runs_one_way[at]):
            continue
        values = table.values[rows, table.positions[name]]
        filled, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        if (values % 1).any() or len(distinct := np.unique(values)) <= max(len(rows) / 2, 2):
            continue
        is_dense = len(distinct) == len(values) and np.ptp(values) < 2 * len(values)
        is_counter = is_dense or (np.diff(values) > 0).all()
        # With nothing else to predict from, the column is what its owner asks about.
        is_sorting = len(table.columns) > 2 and _numbers_a_sorting(values, targets[:, filled])
        if is_named or (hint and is_counter) or is_sorting:
            found.append(name)
    return found


def _runs_one_way(values: Floats) -> Bools:
    steps = np.diff(values, axis=0)
    return np.asarray(~(steps <= 0).any(axis=0) | ~(steps >= 0).any(axis=0))


def _numbers_a_sorting(values: Floats, targets: Floats) -> bool:
    """Whether the rows were sorted by the target, and then numbered."""
    if len(values) < _LEAST_ROWS or not _runs_one_way(values):
        return False
    changes = np.count_nonzero(np.diff(targets).any(axis=0))
    if changes < _LEAST_ROWS and np.ptp(values) > _MOST_MEAN_GAP * len(values):
        return False  # More likely a measurement, and the target its bands.
    if len(targets) > 1:
        return bool(changes < len(targets))
    slopes = np.diff(targets[0]) / np.diff(values)
    if not changes or slopes.min() < 0 < slopes.max():
        return False
    sums = slopes[1:] + slopes[:-1]
    return bool(abs(np.diff(slopes)[sums != 0] / sums[sums != 0]).mean() > _ROUGH)
