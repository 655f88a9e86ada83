"""Which columns are features, and why any is left out."""

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Features
from foldwise.data.table import Column, Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.model.inputs import CategoricalInput
from foldwise.planning.identifiers import identifiers
from foldwise.planning.inputs import Inputs, Missing, as_features
from foldwise.planning.levels import levels_in, lookalike_notices
from foldwise.schemas.selection_request import ModellingSpec, SelectionSpec
from foldwise.wording import listed

_MANY_LEVELS = 20
_COUNTLESS_LEVELS = 50_000  # Too many to encode, however many differ only by case.
_OTHER_WAYS = " Or list the column in 'categorical' or 'ignore', or the value in 'missing'."
_WHY_LEFT_OUT = {
    "empty": "every cell is missing, so there is nothing to learn. Fill a column in to use it.",
    "ids": "whole numbers that only identify rows tell nothing about new rows, and in a sorted "
    "file they flatter the estimate. List a column in 'features' to use it anyway.",
    "text": "text that is mostly distinct, like names or ids, tells nothing about new rows. List "
    "a column in 'categorical' to use it anyway.",
}


def choose_inputs(
    spec: ModellingSpec,
    table: Table,
    roles: dict[str, str],
    missing: Missing,
    rows: Ints,
    targets: Floats,
) -> tuple[Inputs, Features, list[Notice]]:
    """`roles` maps the columns that have another job to that job's key."""
    as_written, columns = set(spec.categorical), _candidates(spec, table, roles)
    validation = spec.validation if isinstance(spec, SelectionSpec) else None
    named = {*as_written, *(spec.features or ()), validation.order_by if validation else None}
    numeric = [c for c in columns if c.kind != "categorical" and c.name not in as_written]
    positions = table.numeric_positions([column.name for column in numeric], _OTHER_WAYS)
    unfilled = np.flatnonzero(np.isnan(table.values[rows[0], positions])).tolist()
    empty = [
        numeric[at].name for at in unfilled if np.isnan(table.values[rows, positions[at]]).all()
    ]
    unnamed = [c.name for c in numeric if c.kind == "numeric" and c.name not in named]
    left_out = {"empty": empty, "ids": identifiers(table, unnamed, rows, targets), "text": []}

    categorical, codes, notices = [], [], []
    for name in (c.name for c in columns if c.kind == "categorical" or c.name in as_written):
        if name not in named and _is_plainly_distinct(table.columns[table.positions[name]], rows):
            left_out["text"].append(name)
            continue
        labels = table.labels(name, as_written=name in as_written)
        levels, own_codes = levels_in(labels, rows)
        distinct, filled = len(levels) - (None in levels), (labels.codes[rows] >= 0).sum()
        if not filled or (name not in named and distinct > max(_MANY_LEVELS, filled / 2)):
            left_out["text" if filled else "empty"].append(name)
            continue
        notices += lookalike_notices(name, labels, name in as_written)
        own = missing.get(name, [])
        categorical.append(
            CategoricalInput(name=name, levels=levels, as_written=name in as_written, missing=own)
        )
        codes.append(own_codes)

    reasons = [
        f"Left out {listed(own)}: {_WHY_LEFT_OUT[why]}" for why, own in left_out.items() if own
    ]
    unwanted = {name for names in left_out.values() for name in names}
    numeric = [column for column in numeric if column.name not in unwanted]
    if not numeric and not categorical:
        detail = "No column is left to predict from. Send a feature beside the target."
        raise UnusableError("no_features", " ".join([detail, *reasons]), "/dataset")
    notices += [notice("column_dropped", reason) for reason in reasons]
    return Inputs(numeric, categorical), as_features(table, numeric, categorical, codes), notices


def _is_plainly_distinct(column: Column, rows: Ints) -> bool:
    """Told without reading its words, which for a column of ids would be the largest cost."""
    if column.spellings is None or len(rows) <= _COUNTLESS_LEVELS:
        return False
    distinct = np.count_nonzero(np.bincount(column.spellings[rows].clip(0))[1:])
    return bool(distinct > max(_COUNTLESS_LEVELS, len(rows) / 2))


def _candidates(spec: ModellingSpec, table: Table, roles: dict[str, str]) -> list[Column]:
    for key in "features", "ignore", "categorical":
        for index, name in enumerate(getattr(spec, key) or ()):
            table.column(name, f"/{key}/{index}")
            if key == "features" and name in roles:
                detail = f"{quoted(name)} is the request's '{roles[name]}', so it is not a feature."
                raise UnusableError("conflicting_columns", detail, f"/features/{index}")
    wanted = table.positions if spec.features is None else set(spec.features)
    unwanted = {*spec.ignore, *roles}
    return [c for c in table.columns if c.name in wanted and c.name not in unwanted]
