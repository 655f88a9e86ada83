"""A column that seems to say whose rows these are, when the request names no groups."""

import json

import numpy as np
from scipy.special import fdtrc

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Column, Table
from foldwise.errors import quoted
from foldwise.fields import Notice, notice
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.names import Hint, hint_in

_LEAST_NAMED, _LEAST_UNNAMED = 5, 10  # Groups. Fewer are more likely treatments or kinds.
_MOST_COLUMNS, _MOST_ROWS, _MOST_COVARIATES = 200, 20_000, 10
_LEAST_SHARE, _SIGNIFICANCE = 0.1, 1e-3


def likely_group_notices(data: ModellingData) -> list[Notice]:
    table, rows = data.table, data.sample.rows[:_MOST_ROWS]
    targets, found = data.sample.targets[:, :_MOST_ROWS], []
    has_decimals = np.count_nonzero(table.values[rows[:10], :_MOST_COLUMNS] % 1 > 0, axis=0)
    for position in np.flatnonzero(has_decimals == 0).tolist():
        column = table.columns[position]
        hint = hint_in(column.name)
        if column.name == data.target.name or column.kind == "date" or hint == Hint.QUANTITY:
            continue
        is_named = hint in (Hint.ID, Hint.SUBJECT)
        if (ids := _group_ids(table, column, rows, is_named)) is None:
            continue
        if is_named:
            are_alike = _are_alike(targets, ids) or _are_alike(_residuals(data, column, rows), ids)
        else:
            is_quantity = column.kind == "numeric" and _follow_a_curve(_means(targets, ids))
            are_alike = not is_quantity and _are_alike(targets, ids)
        if are_alike:
            found.append((is_named, int(ids.max()) + 1, column.name))
    if not found:
        return []
    name = max(found)[2]
    message = (
        f"Rows with the same {quoted(name)} are alike, and they fall on both sides of each split. "
        "So the estimate holds for more rows of these same groups. For new groups, name the group "
        f'column: "validation": {{"group_by": {json.dumps(name[:60], ensure_ascii=False)}}}.'
    )
    return [notice("groups_suspected", message)]


def _group_ids(table: Table, column: Column, rows: Ints, is_named: bool) -> Ints | None:
    """None unless its cells could mark groups. Without a name, their rows must stand together."""
    cells = np.nan_to_num(table.values[rows, table.positions[column.name]])
    if column.kind == "categorical" and column.spellings is not None:
        cells = column.spellings[rows].astype(float)
    runs = 1 + np.count_nonzero(np.diff(cells))
    if not (is_named or _LEAST_UNNAMED <= runs <= len(rows) / 2) or (cells % 1).any():
        return None
    distinct, ids = np.unique(cells, return_inverse=True)
    fits = _LEAST_NAMED <= len(distinct) <= len(rows) / 1.5 if is_named else len(distinct) == runs
    return ids if fits else None


def _residuals(data: ModellingData, column: Column, rows: Ints) -> Floats:
    """The targets, less what a few other features explain: that can hide the groups' effect."""
    names = [own.name for own in data.inputs.numeric[:_MOST_COVARIATES] if own != column]
    values = data.table.values[np.ix_(rows, data.table.numeric_positions(names))]
    design = np.column_stack([np.ones(len(rows)), np.nan_to_num(values)])
    targets = data.sample.targets[:, : len(rows)]
    residuals: Floats = targets - (design @ np.linalg.lstsq(design, targets.T)[0]).T
    return residuals


def _means(targets: Floats, ids: Ints) -> Floats:
    sums = np.array([np.bincount(ids, own) for own in targets])
    return np.asarray(sums / np.bincount(ids))


def _follow_a_curve(means: Floats) -> bool:
    """By von Neumann's ratio, which is 2 where neighbours are unrelated."""
    return bool(np.square(np.diff(means)).mean() < means.var(axis=1).mean())


def _are_alike(targets: Floats, ids: Ints) -> bool:
    """Whether a fair share of the variance lies between groups, and an F-test rules out chance."""
    rows, groups = len(ids), int(ids.max()) + 1
    within = np.square(targets - _means(targets, ids)[:, ids]).sum() / (rows - groups)
    total = targets.var(axis=1, ddof=1).sum()
    between = (total * (rows - 1) - within * (rows - groups)) / (groups - 1)
    is_real = fdtrc(groups - 1, rows - groups, between / within) < _SIGNIFICANCE
    return bool(is_real and within < (1 - _LEAST_SHARE) * total)
