"""How training's columns were read, and how any table's cells become the same features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Ints
from foldwise.data.moments import Moments
from foldwise.data.sample import Features
from foldwise.data.table import Column, Label, Labels, Table
from foldwise.errors import UnusableError, quoted, suggestion
from foldwise.fields import Notice, notice
from foldwise.finite import finite_list
from foldwise.ingest.numeric_dates import with_dates
from foldwise.ingest.rereading import as_trained, with_missing
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.wording import listed, some_rows

Missing = Mapping[str, list[Label]]  # By column, the values that stand for a missing cell.

_HEAD_ROWS = 100


@dataclass(frozen=True)
class Inputs:
    numeric: list[Column]
    categorical: list[CategoricalInput]

    @property
    def names(self) -> list[str]:
        return [own.name for own in self.numeric] + [own.name for own in self.categorical]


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
    features = as_features(table, numeric, categorical, codes)
    return table, features, _unseen_levels(categorical, labels, features.codes, rows)


def unused_columns(table: Table, inputs: Sequence[NumericInput | CategoricalInput]) -> list[str]:
    used = {own.name for own in inputs}
    used |= {
        part for own in inputs if isinstance(own, NumericInput) for part in own.date_parts.values()
    }
    return [name for name in table.positions if name not in used]


def _holds_dates(table: Table, name: str) -> bool:
    return name in table.positions and table.columns[table.positions[name]].kind == "date"


def as_features(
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
