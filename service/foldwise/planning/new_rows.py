"""New rows as a model's features, and what is odd about them."""

from dataclasses import replace

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Bools, Floats, Ints, read_only
from foldwise.data.sample import Features
from foldwise.data.table import Column, Table
from foldwise.errors import quoted, suggestion
from foldwise.fields import Notice, notice
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.model.ready import ReadyModel
from foldwise.planning.inputs import read_features, unused_columns
from foldwise.wording import listed, some_rows

# Chances that every row lacks a value, if they lack it as often as training's did.
_UNLIKELY, _INCREDIBLE = 0.01, 1e-9


def new_features(
    model: ReadyModel, table: Table, rows: Ints
) -> tuple[Table, Features, list[Notice]]:
    """Also the table, as it was read."""
    numeric, categorical, notices = (
        model.document.numeric,
        model.document.categorical,
        list[Notice](),
    )
    if table.form == "records":
        table, notices = _with_omitted(table, [*numeric, *categorical])
    table, features, more = read_features(table, numeric, categorical, rows)
    return table, features, notices + more


def oddities(model: ReadyModel, features: Features, rows: Ints) -> tuple[Ints, list[Notice]]:
    """The rows that lie beyond the training range, and notices of those and of missing values."""
    document, notices = model.document, []
    is_outside, is_lacking, times_outside, lacks, has_values = _look_over(
        read_only(features.values),
        features.numeric,
        rows,
        model.low,
        model.high,
        model.was_complete,
    )
    if len(rows) > 1:
        notices += _empty_columns(model, features, rows, ~has_values & ~model.was_complete)
    if np.count_nonzero(lacks):
        notices.append(_unseen_missing(_among(document.numeric, lacks), rows[is_lacking]))
    if len(beyond := rows[is_outside]):
        notices.append(_outside_range(document.numeric, times_outside, beyond))
    return beyond, notices


@compiled
def _look_over(
    values: Floats, numeric: Ints, rows: Ints, low: Floats, high: Floats, was_complete: Bools
) -> tuple[Bools, Bools, Ints, Bools, Bools]:
    is_outside, is_lacking = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
    lacks, has_values = np.zeros(len(numeric), np.bool_), np.zeros(len(numeric), np.bool_)
    times_outside = np.zeros(len(numeric), np.int64)
    for i, row in enumerate(rows):
        for j in range(len(numeric)):
            cell = values[row, np.uint64(numeric[j])]
            if cell == cell:
                has_values[j] = True
                if cell < low[j] or cell > high[j]:
                    is_outside[i] = True
                    times_outside[j] += 1
            elif was_complete[j]:
                is_lacking[i] = lacks[j] = True
    return is_outside, is_lacking, times_outside, lacks, has_values


def _with_omitted(
    table: Table, inputs: list[NumericInput | CategoricalInput]
) -> tuple[Table, list[Notice]]:
    """Many JSON writers leave out a key that is null, and a few records may all lack it."""
    if not (absent := [own for own in inputs if own.name not in table.positions]):
        return table, []
    extra = unused_columns(table, inputs)
    omitted = [
        Column(own.name, "numeric")
        for own in absent
        if own.missing_share**table.row_count > _INCREDIBLE and not suggestion(own.name, extra)
    ]
    values = np.hstack((table.values, np.full((table.row_count, len(omitted)), np.nan)))
    table = replace(table, columns=(*table.columns, *omitted), values=values)
    if not (omitted and extra):
        return table, []
    message = (
        f"{listed([own.name for own in omitted])}: absent, and taken as missing. The records also "
        f"hold {listed(extra)}, which the model does not use. Check the names, or send null."
    )
    return table, [notice("column_omitted", message)]


def _among(inputs: list[NumericInput], chosen: Bools) -> list[NumericInput]:
    return [inputs[at] for at in np.flatnonzero(chosen).tolist()]


def _empty_columns(
    model: ReadyModel, features: Features, rows: Ints, is_empty: Bools
) -> list[Notice]:
    """Of the inputs that had missing cells in training. The others have notices of their own."""
    empty: list[NumericInput | CategoricalInput] = [*_among(model.document.numeric, is_empty)]
    for own, codes in zip(model.document.categorical, features.codes.T, strict=True):
        if own.levels[-1] is None and (codes[rows] == len(own.levels) - 1).all():
            empty.append(own)
    if not (names := [own.name for own in empty if own.missing_share ** len(rows) < _UNLIKELY]):
        return []
    message = (
        f"{listed(names)}: missing in every row, though only in some of training's. "
        "The error estimate and intervals do not cover that. Check where the values come from."
    )
    return [notice("empty_column", message)]


def _unseen_missing(inputs: list[NumericInput], rows: Ints) -> Notice:
    message = (
        f"{listed([own.name for own in inputs])}: missing in {some_rows(rows)}, though never in "
        "training. A usual value stood in, which the error estimate and intervals do not cover. "
        "Send the values."
    )
    return notice("unseen_missing", message)


def _outside_range(numeric: list[NumericInput], times: Ints, rows: Ints) -> Notice:
    order = np.argsort(-times, kind="stable")[: np.count_nonzero(times)]
    inputs = [numeric[at] for at in order.tolist()]
    first = f", {quoted(inputs[0].name)} in {times.max():,} of them" * (
        min(len(inputs), len(rows)) > 1
    )
    message = (
        f"{listed([own.name for own in inputs])}: beyond the training range in {some_rows(rows)}"
        f"{first}. The error estimate and intervals do not cover such rows. Check their units, or "
        "select again."
    )
    if any(own.horizon_end is not None for own in inputs):
        message += " A longer 'horizon' makes the estimate reach further ahead."
    return notice("outside_training_range", message)
