"""Which columns are features, and how any table's cells become the same features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Floats, Ints
from foldwise.data.moments import Moments
from foldwise.data.sample import Features
from foldwise.data.table import Column, Label, Labels, Table
from foldwise.errors import UnusableError, quoted, suggestion
from foldwise.fields import Notice, notice
from foldwise.finite import finite_list
from foldwise.ingest.numeric_dates import with_dates
from foldwise.ingest.rereading import as_trained, with_missing
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.planning.identifiers import identifiers
from foldwise.planning.levels import levels_in, lookalike_notices
from foldwise.schemas.selection_request import ModellingSpec, SelectionSpec
from foldwise.wording import listed, some_rows

Missing = Mapping[str, list[Label]]  # By column, the values that stand for a missing cell.

_MANY_LEVELS = 20
_COUNTLESS_LEVELS = 50_000  # Too many to encode, however many differ only by case.
_HEAD_ROWS = 100
_OTHER_WAYS = " Or list the column in 'categorical' or 'ignore', or the value in 'missing'."
_WHY_LEFT_OUT = {
    "empty": "every cell is missing, so there is nothing to learn. Fill a column in to use it.",
    "ids": "whole numbers that only identify rows tell nothing about new rows, and in a sorted "
    "file they flatter the estimate. List a column in 'features' to use it anyway.",
    "text": "text that is mostly distinct, like names or ids, tells nothing about new rows. List "
    "a column in 'categorical' to use it anyway.",
}


@dataclass(frozen=True)
class Inputs:
    numeric: list[Column]
    categorical: list[CategoricalInput]

    @property
    def names(self) -> list[str]:
        return [own.name for own in self.numeric] + [own.name for own in self.categorical]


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
    return Inputs(numeric, categorical), _features(table, numeric, categorical, codes), notices


def _is_plainly_distinct(column: Column, rows: Ints) -> bool:
    """Told without reading its words, which for a column of ids would be the largest cost."""
    if column.spellings is None or len(rows) <= _COUNTLESS_LEVELS:
        return False
    distinct = np.count_nonzero(np.bincount(column.spellings[rows].clip(0))[1:])
    return bool(distinct > max(_COUNTLESS_LEVELS, len(rows) / 2))


def describe_numeric(
    table: Table, columns: list[Column], moments: Moments, missing: Missing
) -> list[NumericInput]:
    """All that it takes to read these columns of another table the same way."""
    head = table.values[:_HEAD_ROWS].take([table.positions[c.name] for c in columns], axis=1)
    has_decimals, lacking = (
        np.count_nonzero(head % 1 > 0, axis=0).tolist(),
        set(moments.incomplete.tolist()),
    )
    low, high = finite_list(moments.low), finite_list(moments.high)
    described = []
    for at, column in enumerate(columns):
        unit, mark, day_first, _ = column.notation
        if mark != ",":  # Whole numbers show no mark, whatever their file's was taken to be.
            is_shown = has_decimals[at] or _has_commas(table, column)
            mark = "." if is_shown and column.kind == "numeric" else None
        described.append(
            NumericInput(
                name=column.name,
                kind="date" if column.kind == "date" else "numeric",
                low=low[at],
                high=high[at],
                had_missing=at in lacking,
                unit=unit,
                decimal_mark=mark,
                day_first=day_first,
                missing=missing.get(column.name, []),
            )
        )
    return described


def _has_commas(table: Table, column: Column) -> bool:
    words = () if column.spellings is None else column.spellings[:_HEAD_ROWS].tolist()
    return any("," in str(table.words[word - 1]) for word in words if word > 0)


def read_features(
    table: Table, numeric: list[NumericInput], categorical: list[CategoricalInput], rows: Ints
) -> tuple[Table, Features, list[Notice]]:
    """A model's features from another table, whose columns match by name; and it, as read."""
    inputs: list[NumericInput | CategoricalInput] = [*numeric, *categorical]
    as_numbers = [own for own in numeric if own.date_format and not _holds_dates(table, own.name)]
    parts = [name for own in as_numbers for name in own.date_parts.values()]
    for name in (n for n in [*(own.name for own in inputs), *parts] if n not in table.positions):
        hint = " Add it, empty or null where it is unknown."
        if unused := unused_columns(table, inputs):
            hint = (
                suggestion(name, unused) or f" Is it among {listed(unused)}? If not,{hint.lower()}"
            )
        hint += "".join(f" {own.message}" for own in table.notices)  # One may be the cause.
        detail = f"The model needs a column {quoted(name)}.{hint}"
        raise UnusableError("missing_column", detail, table.pointer)
    table = with_missing(table, {own.name: own.missing for own in inputs if own.missing})
    for own in as_numbers:
        assert own.date_format
        table = with_dates(table, own.name, own.date_format, own.date_parts, rows)
    table = as_trained(table, numeric)
    labels = [table.labels(c.name, as_written=c.as_written, strict=False) for c in categorical]
    codes = [
        own.among(column.indices, as_written=column.as_written)
        for own, column in zip(labels, categorical, strict=True)
    ]
    features = _features(table, numeric, categorical, codes)
    return table, features, _unseen_levels(categorical, labels, features.codes, rows)


def unused_columns(table: Table, inputs: Sequence[NumericInput | CategoricalInput]) -> list[str]:
    used = {own.name for own in inputs}
    used |= {
        part for own in inputs if isinstance(own, NumericInput) for part in own.date_parts.values()
    }
    return [name for name in table.positions if name not in used]


def _holds_dates(table: Table, name: str) -> bool:
    return name in table.positions and table.columns[table.positions[name]].kind == "date"


def _features(
    table: Table,
    numeric: Sequence[Column | NumericInput],
    categorical: list[CategoricalInput],
    codes: list[Ints],
) -> Features:
    values, positions = table.values, table.numeric_positions([own.name for own in numeric])
    if 2 * len(positions) < values.shape[1]:  # Each pass reads whole rows.
        memory.need(values.itemsize * len(values) * len(positions))
        values, positions = values.take(positions, axis=1), np.arange(len(positions))
    stacked = np.column_stack(codes) if codes else np.empty((table.row_count, 0), np.int64)
    counts = np.array([len(column.levels) for column in categorical], dtype=np.int64)
    return Features(values, positions, stacked, counts)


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


def _unseen_levels(
    columns: list[CategoricalInput], labels: list[Labels], codes: Ints, rows: Ints
) -> list[Notice]:
    if not columns or not (is_unseen := (codes < 0)[rows]).any():
        return []
    first, *_ = affected = np.flatnonzero(is_unseen.any(axis=0)).tolist()
    code = labels[first].codes[rows[is_unseen[:, first].argmax()]]
    example = "a missing cell" if code < 0 else quoted(labels[first].levels[code])
    example += f" in {quoted(columns[first].name)}" * (len(affected) > 1)
    message = (
        f"{listed([columns[at].name for at in affected])}: a level that training never saw, such "
        f"as {example}, in {some_rows(rows[is_unseen.any(axis=1)])}. It counts as none of the "
        "known levels. Check its spelling, or select again with such rows."
    )
    return [notice("unseen_level", message)]
