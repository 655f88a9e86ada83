"""A table read again in the light of a request: its missing values, or a model's notation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Floats
from foldwise.data.table import Column, Label, Spellings, Table, level_key
from foldwise.errors import quoted
from foldwise.ingest.kinds import ColumnReader
from foldwise.ingest.spellings import SECONDS, is_sign, read_word, read_words, unit_key
from foldwise.ingest.words import Words
from foldwise.model.inputs import NumericInput

_BYTES_A_WORD = 33  # In a lexicon. Reading a word takes some eight times that.


def with_missing(table: Table, missing: Mapping[str, Sequence[Label]]) -> Table:
    """Empty the cells that hold these values, in whatever spelling."""
    blanks = {}
    for name in missing.keys() & table.positions.keys():
        column = table.columns[position := table.positions[name]]
        is_blank = np.isin(table.values[:, position], [read_word(v).first for v in missing[name]])
        if column.spellings is not None:
            keys = {level_key(value, as_written=False) for value in missing[name]}
            words = np.unique(column.spellings[column.spellings > 0]).tolist()
            words = [at for at in words if level_key(table.words[at - 1], as_written=False) in keys]
            is_blank |= np.isin(column.spellings, words)
        if is_blank.any():
            blanks[name] = np.flatnonzero(is_blank).tolist()
    return retyped(table, blanks)


def retyped(table: Table, blanks: Mapping[str, Sequence[int]]) -> Table:
    """Empty these rows of these columns, and type the columns afresh."""
    if not blanks:
        return table
    reader, values, columns = _reopened(table, list(blanks))
    for name, rows in blanks.items():
        column = columns[position := table.positions[name]]
        values[rows, position] = np.nan
        if (spellings := column.spellings) is not None:
            spellings[rows] = 0
            [counts] = reader.count_sorts(values[:, position, None], spellings[:, None])
            blank = replace(column, kind="numeric", fault=None)
            mark = column.notation.decimal_mark
            columns[position] = reader.typed(blank, values[:, position], counts, mark)
    return replace(table, columns=tuple(columns), values=values, words=reader.words)


def as_trained(table: Table, inputs: Sequence[NumericInput]) -> Table:
    """Read these columns as a model read them. One in another kind or unit is an error."""
    unsettled = [wanted for wanted in inputs if _is_unsettled(table, wanted)]
    if unsettled:
        reader, values, columns = _reopened(table, [wanted.name for wanted in unsettled])
        for wanted in unsettled:
            at = table.positions[wanted.name]
            columns[at] = _read_as(wanted, table, reader, values[:, at], columns[at].spellings)
        table = replace(table, columns=tuple(columns), values=values)
    for wanted in inputs:
        column = table.columns[table.positions[wanted.name]]
        if column.kind != wanted.kind or column.notation.unit != wanted.unit:
            _check_notation(table, column, wanted)
    return table


def _reopened(table: Table, names: list[str]) -> tuple[ColumnReader, Floats, list[Column]]:
    """A copy of the table's parts, in which the words of these columns are still to be read."""
    memory.hold(table.values.nbytes + 4 * table.row_count * len(names))
    memory.need(_BYTES_A_WORD * len(table.words))
    values, columns = table.values.copy(), list(table.columns)
    is_used = np.zeros(len(table.words) + 1, bool)
    for position in map(table.positions.__getitem__, names):
        if (spellings := columns[position].spellings) is not None:
            columns[position] = replace(columns[position], spellings=spellings.copy())
            values[spellings > 0, position] = np.nan
            is_used[spellings[spellings > 0]] = True
    lexicon = np.tile(np.array(read_word("")), (len(is_used), 1))
    memory.need(_BYTES_A_WORD * (len(is_used) + 8 * int(is_used.sum())))
    lexicon[is_used] = read_words([table.words[at] for at in np.flatnonzero(is_used[1:]).tolist()])
    return ColumnReader(Words.of(table.words), lexicon, table.form), values, columns


def _is_unsettled(table: Table, wanted: NumericInput) -> bool:
    column = table.columns[table.positions[wanted.name]]
    may_be_commas = wanted.decimal_mark == "," and table.decimal_mark is None
    is_text = column.spellings is not None or _is_lone_column(table)
    counts_ticks = wanted.unit is None and column.notation.ticks > 0
    return bool(column.fault) or (may_be_commas and is_text) or counts_ticks


def _is_lone_column(table: Table) -> bool:
    """Then no separator tells of the decimal mark."""
    return table.form == "text_file" and len(table.columns) == 1


def _read_as(
    wanted: NumericInput, table: Table, reader: ColumnReader, values: Floats, own: Spellings | None
) -> Column:
    column = table.columns[table.positions[wanted.name]]
    if ticks := column.notation.ticks:  # Version 1 of a model read a duration as its file's count.
        np.round(values * ticks, out=values)
        return Column(wanted.name, "numeric")
    spellings = np.zeros(len(values), np.int32) if own is None else own
    if wanted.kind == "date":
        return reader.as_dates(wanted.name, values, spellings, wanted.day_first)
    if wanted.decimal_mark == "," and table.decimal_mark is None and _reach(wanted) >= 1000:
        _read_points_as_thousands(values, spellings, _is_lone_column(table))
    mark = None if column.kind == "categorical" else table.decimal_mark
    usual_mark = wanted.decimal_mark or column.notation.decimal_mark
    read = reader.as_numbers(wanted.name, values, spellings, mark, usual_mark)
    if column.kind == "categorical" and read.fault and read.fault.code == "stray_text":
        return replace(read, fault=replace(read.fault, code="not_numeric"))
    return read


def _read_points_as_thousands(values: Floats, spellings: Spellings, is_all_text: bool) -> None:
    """Text such as "1.234" was read as a plain number. Undo that, if every point may be one."""
    decimals, is_quoted = np.divmod(-spellings, 2)
    has_point = (spellings <= 0) & ((values % 1 > 0) | (decimals > 0))
    has_three = (decimals == 3) | (decimals == 0) & (values.round(2) != values)
    fits = has_three & (values.round(3) == values) & (abs(values) >= 1) & (abs(values) < 1000)
    if (fits & (is_quoted | is_all_text))[has_point].all():
        values[has_point] = np.round(1000 * values[has_point])


def _reach(wanted: NumericInput) -> float:
    return max(abs(wanted.low or 0), abs(wanted.high or 0))


def _check_notation(table: Table, column: Column, wanted: NumericInput) -> None:
    sizes = abs(table.numbers(column.name))
    if np.isnan(sizes).all():
        return
    row, unit = int(np.nanargmax(sizes)), column.notation.unit or ""
    if column.kind != wanted.kind:
        expected = "dates, such as 2024-01-31" if wanted.kind == "date" else "numbers"
        problem = f"is not what the model was trained on. Send {expected}."
        raise table.cell_error("wrong_column_kind", row, column.name, problem)
    if wanted.unit is None:
        agrees = is_sign(unit)
    elif {unit, wanted.unit} == {"%", ""}:  # Bare numbers pass for shares, but not for percentages.
        bare, shares = (_reach(wanted), sizes[row]) if unit else (sizes[row], _reach(wanted))
        agrees = bare <= max(2, 3 * shares)
    else:
        agrees = unit_key(unit) == unit_key(wanted.unit) or not unit
        agrees |= not wanted.unit and is_sign(unit)
    if not agrees:
        own, theirs = _unit_words(unit), _unit_words(wanted.unit or "")
        problem = f"is in {own}, but the model was trained on {theirs}. Send it in {theirs}."
        raise table.cell_error("wrong_unit", row, column.name, problem)


def _unit_words(unit: str) -> str:
    return {"": "bare numbers", SECONDS: "seconds"}.get(unit, quoted(unit))
