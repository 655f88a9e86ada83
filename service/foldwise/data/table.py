"""A typed table: what every form of dataset becomes.

A table is typed without knowing the request, since it may be stored. So it keeps how its cells
were written, and a column's fault is raised only when a request uses that column as typed.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise import memory
from foldwise.data.arrays import Floats, Ints
from foldwise.errors import UnusableError, quoted, suggestion
from foldwise.fields import Notice

Label = bool | int | float | str
Kind = Literal["numeric", "date", "categorical"]
Mark = Literal[".", ","]  # The decimal one.
Form = Literal["table", "records", "matrix", "text_file", "typed_file"]

# How each cell was written. Above 0, it is `Table.words[spelling - 1]`. Otherwise it is its number
# (empty, if that is NaN), and the spelling is -(2 × decimals, if they end in 0, + 1, if quoted).
Spellings = NDArray[np.int32]

MISSING_MARKERS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"]
)
BOOLEANS = {"false": False, "true": True}
_BYTES_A_ROW, _BYTES_A_LABEL = 64, 800  # While a column is read as labels.
_DECIMAL = re.compile(r"(-?)([0-9]{1,400})(?:\.([0-9]{1,400}))?")


def level_key(label: Label, *, as_written: bool) -> str:
    """What two labels share if they are the same level, whichever form of dataset held them.

    docs/datasets.md gives the rule, for those who evaluate a model in another language.
    """
    if isinstance(label, float):
        return np.format_float_positional(label + 0.0, trim="-")
    text = unicodedata.normalize("NFC", str(label).strip())  # An é has two encodings.
    folded = " ".join(text.split()).lower()
    if decimal := _DECIMAL.fullmatch(text):
        if as_written:
            return text.removesuffix(".0")
        sign, whole, fraction = decimal.groups("")
        return f"{sign}{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")
    return text if as_written and folded not in BOOLEANS else folded


def level_indices(levels: Sequence[Label | None], *, as_written: bool) -> dict[str | None, int]:
    """By each level's key, which is None for the level of missing cells."""
    keys = (None if own is None else level_key(own, as_written=as_written) for own in levels)
    known = {key: index for index, key in enumerate(keys)}
    if not as_written and known.keys() <= {"0", "1", "false", "true"}:
        for one, other in ("0", "false"), ("1", "true"), ("false", "0"), ("true", "1"):
            known.setdefault(one, known.get(other, -1))
    return known


def escaped(key: object) -> str:
    """A key as one step of a JSON pointer, cut short if it is absurd."""
    return str(key)[:200].replace("~", "~0").replace("/", "~1")


def spelled(number: float, spelling: int) -> Label:
    """A cell that is not among the words, as it was written."""
    decimals, is_quoted = divmod(-spelling, 2)
    if decimals:
        return f"{number:.{decimals}f}"
    if is_quoted:
        return level_key(number, as_written=True)
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


@dataclass(frozen=True)
class Labels:
    """A column read as categories."""

    levels: tuple[Label, ...]  # Sorted, case aside; each in the JSON type it was sent in.
    codes: Ints  # An index into `levels` for each row; -1 where the cell is missing.
    lookalikes: tuple[tuple[str, ...], ...] = ()  # Spellings that differ only by case or spaces.

    def among(self, indices: dict[str | None, int], *, as_written: bool) -> Ints:
        """Each row's index among another table's levels; −1 where it is none of them."""
        keys = [level_key(level, as_written=as_written) for level in self.levels]
        return np.array([indices.get(key, -1) for key in (*keys, None)], np.int64)[self.codes]


@dataclass(frozen=True)
class BadCell:
    """The first cell that keeps a column from being read as its kind."""

    code: str
    row: int
    problem: str


class Notation(NamedTuple):
    """How a column's numbers or dates were written. None where its cells do not show it."""

    unit: str | None = ""  # Empty for bare numbers. Version 1 of a stored table did not keep it.
    decimal_mark: Mark | None = None
    day_first: bool | None = None
    ticks: int = 0  # For a file's durations, which become seconds: its own counts in a second.


BARE = Notation()


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind
    spellings: Spellings | None = field(default=None, compare=False)  # None if all are 0.
    fault: BadCell | None = None
    notation: Notation = BARE


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    values: Floats  # rows × columns, row-major; NaN where missing, and in categorical columns.
    pointer: str = "/dataset"  # Where it stood in the request.
    default_target: str | None = None  # The matrix form's `y`.
    words: Sequence[Label] = field(default=(), repr=False)  # Cells that are not plain numbers.
    form: Form = "table"
    stored: bool = False  # Then the request holds no cell to point at.
    notices: tuple[Notice, ...] = ()  # Each choice made in reading it.
    decimal_mark: Mark | None = None  # Where the file as a whole shows it.
    index_names: tuple[str, ...] = ()  # The columns that were a data frame's index.
    # Empty rows and totals. They are not data, but keep their place so that results line up.
    filler_rows: tuple[int, ...] = ()
    file_name: str | None = None  # Only for a report to show.

    @property
    def row_count(self) -> int:
        return len(self.values)

    @property
    def data_rows(self) -> Ints:
        every = np.arange(self.row_count)
        return np.delete(every, self.filler_rows) if self.filler_rows else every

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def column(self, name: str, pointer: str) -> Column:
        """The column that the request names at `pointer`."""
        if name not in self.positions:
            some = ", ".join(quoted(column.name) for column in self.columns[:8])
            advice = suggestion(name, self.positions) or f" Its columns include {some}."
            advice += "".join(f" {own.message}" for own in self.notices)  # One may be the cause.
            if "," in name and name.partition(",")[0].strip() in self.positions:
                advice = " Send each name by itself: repeat the field, or use a JSON array."
            detail = f"The dataset has no column {quoted(name)}.{advice}"
            raise UnusableError("unknown_column", detail, pointer)
        return self.columns[self.positions[name]]

    def numeric_positions(self, names: Sequence[str], advice: str = "") -> Ints:
        """Where these columns stand in `values`. Text in any is an error that names its cell."""
        positions = [self.positions[name] for name in names]
        for position in positions:
            column = self.columns[position]
            if fault := column.fault:
                raise self.cell_error(fault.code, fault.row, column.name, fault.problem + advice)
        return np.array(positions, dtype=np.int64)

    def numbers(self, name: str) -> Floats:
        return self.values[:, self.numeric_positions([name])[0]]

    def labels(self, name: str, *, as_written: bool, strict: bool = True) -> Labels:
        """Any column as categories. `as_written` keeps markers such as NA, and letter case.

        Unless `strict`, text among numbers is just another level: use that for new rows of a
        column that is known to be categorical.
        """
        column = self.columns[self.positions[name]]
        if strict and not as_written and column.kind != "categorical":
            self.numeric_positions([name])
        cells, codes = self._distinct_cells(column)
        if column.spellings is None:
            return Labels(tuple(cells), codes)
        if self.form == "text_file" and column.kind == "numeric" and not column.fault:
            cells = [_as_json_would_hold(cell, as_written) for cell in cells]
        if column.kind == "numeric" and not as_written:
            cells = _without_booleans_among_numbers(cells)
        return _merged(cells, codes, as_written)

    def cell(self, row: int, name: str) -> Label:
        """As it was written."""
        spellings = self.columns[position := self.positions[name]].spellings
        spelling = 0 if spellings is None else int(spellings[row])
        if spelling > 0:
            return self.words[spelling - 1]
        value = float(self.values[row, position])
        return "" if np.isnan(value) else spelled(value, spelling)

    def cell_error(self, code: str, row: int, name: str, problem: str) -> UnusableError:
        """An error about one cell. `problem` follows the cell: "is negative. Send …"."""
        position = self.positions[name]
        path = {
            "table": f"/data/{row}/{position}",
            "records": f"/records/{row}/{escaped(name)}",
            "matrix": f"/y/{row}" if name == self.default_target else f"/X/{row}/{position}",
        }.get(self.form)
        place = f"Row {row} (counting from 0)" if path else f"Row {row + 1} below the header"
        pointer = self.pointer + (path if path and not self.stored else "")
        cell = quoted(self.cell(row, name))
        return UnusableError(code, f"{place}, column {quoted(name)}: {cell} {problem}", pointer)

    def _distinct_cells(self, column: Column) -> tuple[list[Label], Ints]:
        """The cells as written, numbers first and ascending, and each row's index among them."""
        memory.need(scratch := _BYTES_A_ROW * self.row_count)
        values = self.values[:, self.positions[column.name]]
        spellings = column.spellings
        if spellings is None:
            spellings = np.zeros(self.row_count, np.int32)
        cells: list[Label] = []
        codes = np.full(self.row_count, -1, np.int64)

        is_number = (spellings <= 0) & ~np.isnan(values)
        for spelling in np.unique(spellings[is_number]).tolist():
            rows = is_number & (spellings == spelling)
            numbers, inverse = np.unique(values[rows], return_inverse=True)
            memory.need(scratch + _BYTES_A_LABEL * (len(cells) + len(numbers)))
            codes[rows] = len(cells) + inverse
            cells += [spelled(number, spelling) for number in numbers.tolist()]

        rows = spellings > 0
        words, inverse = np.unique(spellings[rows], return_inverse=True)
        memory.need(scratch + _BYTES_A_LABEL * (len(cells) + len(words)))
        codes[rows] = len(cells) + inverse
        return cells + [self.words[word - 1] for word in words.tolist()], codes


def _as_json_would_hold(cell: Label, as_written: bool) -> Label:
    """Text files have no types: a cell is a boolean or a number where that is the same level."""
    key = level_key(cell, as_written=as_written)
    if not _DECIMAL.fullmatch(key):
        return BOOLEANS.get(key, cell)
    number = float(key) if "." in key else int(key)
    return number if level_key(number, as_written=as_written) == key else cell


def _without_booleans_among_numbers(cells: list[Label]) -> list[Label]:
    """Beside 0 or 1, false is 0 and true is 1."""
    keys = [level_key(cell, as_written=False) for cell in cells]
    if "0" not in keys and "1" not in keys:
        return cells
    return [int(BOOLEANS[key]) if key in BOOLEANS else cells[at] for at, key in enumerate(keys)]


def _merged(cells: list[Label], codes: Ints, as_written: bool) -> Labels:
    """One level for each key, under its most frequent spelling."""
    missing = {""} if as_written else MISSING_MARKERS
    counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:].tolist()
    members: dict[str, list[int]] = {}
    alike: dict[str, set[str]] = {}
    for index, cell in enumerate(cells):
        if not isinstance(cell, str) or cell.strip() not in missing:
            key = level_key(cell, as_written=as_written)
            members.setdefault(key, []).append(index)
            if isinstance(cell, str):
                folded = " ".join(cell.split()).lower()
                alike.setdefault(folded, set()).add(key if as_written else cell)

    levels = []
    recoded = [-1] * (len(cells) + 1)
    for level, key in enumerate(sorted(members, key=_sort_order)):
        usual = min(members[key], key=lambda index: (-counts[index], str(cells[index])))
        levels.append(cells[usual])
        for index in members[key]:
            recoded[index] = level
    lookalikes = sorted(tuple(sorted(group)) for group in alike.values() if len(group) > 1)
    return Labels(tuple(levels), np.array(recoded, np.int64)[codes], tuple(lookalikes))


def _sort_order(key: str) -> tuple[float, str, str]:
    return (float(key) if _DECIMAL.fullmatch(key) else np.inf, key.lower(), key)
