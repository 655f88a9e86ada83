"""The one typing rule, by which the cells of any form of dataset become a table."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from foldwise.data.arrays import Bools, Floats
from foldwise.data.table import Column, Fault, Form, Kind, Label, Spellings, Table, spelled
from foldwise.errors import UnusableError, quoted
from foldwise.ingest.spellings import Reading, Sort, read_word

_OTHER_WAYS = "or list the column in 'categorical' or 'ignore'."
_PROBLEMS = {
    "not_numeric": "holds text, but the column is used as numbers. Send numbers in it.",
    "stray_text": "is not a {what}, though most of the column is. Correct it, leave it empty "
    f"(null in JSON) if it is missing, {_OTHER_WAYS}",
    "not_finite": f"is infinite, or too large for a number. Leave it empty, {_OTHER_WAYS}",
    "mixed_spellings": "is written differently from other {what}s in the dataset. "
    f"Write them all as {{example}}, {_OTHER_WAYS}",
    "ambiguous_number": "can be read two ways: its comma or point may mark decimals or thousands. "
    f"Write numbers as {{example}}, {_OTHER_WAYS}",
    "ambiguous_date": "can be read two ways: the day or the month may come first. "
    f"Write dates as {{example}}, {_OTHER_WAYS}",
}


@dataclass
class Cells:
    """A dataset whose plain numbers have been read, and whose words have not."""

    names: list[str]
    values: Floats  # rows × columns, NaN where a cell is empty or a word.
    spellings: Spellings  # rows × columns.
    words: list[Label]
    form: Form
    decimal_mark: str | None = None  # Where the dataset as a whole shows it.
    default_target: str | None = None
    notices: list[tuple[str, str]] = field(default_factory=list)


def typed_table(cells: Cells, pointer: str) -> Table:
    """Give each column its kind. The table takes over the arrays of `cells`."""
    _check_outline(cells, pointer)
    columns = [Column(name, "numeric") for name in cells.names]
    if cells.spellings.any():
        readings = chain(Reading(Sort.MISSING), *map(read_word, cells.words))
        lexicon = np.fromiter(readings, np.float64).reshape(-1, len(Reading._fields))
        marked = np.flatnonzero(cells.spellings.any(axis=0))
        spellings = np.ascontiguousarray(cells.spellings.take(marked, axis=1).T)
        has_words = (lexicon[:, 0] != Sort.MISSING).take(spellings, mode="clip").any(axis=1)
        for position, own, is_wordy in zip(marked.tolist(), spellings, has_words, strict=True):
            values = cells.values[:, position]
            kind, fault = _type(values, own, lexicon, cells) if is_wordy else ("numeric", None)
            columns[position] = Column(cells.names[position], kind, own, fault)
    return Table(
        tuple(columns),
        cells.values,
        pointer,
        cells.default_target,
        cells.words,
        cells.form,
        notices=tuple(cells.notices),
    )


def _check_outline(cells: Cells, pointer: str) -> None:
    if not cells.values.size:
        lacking = "columns" if len(cells.values) else "rows"
        raise UnusableError("empty_dataset", f"The dataset has no {lacking}. Send some.", pointer)
    if len(set(cells.names)) < len(cells.names):
        name, count = Counter(cells.names).most_common(1)[0]
        place = "" if cells.form == "table" else " in the header line"
        detail = f"{count} columns are named {quoted(name)}{place}. Give each its own name."
        raise UnusableError("duplicate_column", detail, pointer + ("" if place else "/columns"))


def _type(
    values: Floats, spellings: Spellings, lexicon: Floats, cells: Cells
) -> tuple[Kind, Fault | None]:
    """The kind that most of a column's cells have. Fills `values` in from its words."""
    is_plain = ~np.isnan(values)
    sorts = np.where(is_plain, Sort.NUMBER, lexicon[:, 0].take(spellings, mode="clip"))
    counts = np.bincount(sorts.astype(np.int64), minlength=len(Sort))
    sort = Sort.NUMBER if counts[Sort.NUMBER] >= counts[Sort.DATE] else Sort.DATE
    if 2 * counts[sort] <= len(values) - counts[Sort.MISSING]:
        _turn_into_words(values, spellings, is_plain, cells)
        is_text = sorts > Sort.NUMBER
        return "categorical", _fault("not_numeric", is_text, sort)

    _, first, second, units = lexicon.take(spellings, axis=0, mode="clip").T
    is_word = (sorts == sort) & ~is_plain
    mark = None
    if sort == Sort.NUMBER:
        mark = cells.decimal_mark
        if (values[is_plain] % 1).any():  # These were read by the dataset's mark: so are the rest.
            (first if mark == "," else second)[:] = np.nan
        elif mark == ".":  # Beside decimal points, "1,2" is more likely a list than a number.
            second[:] = np.nan
    first_fails, second_fails = is_word & np.isnan(first), is_word & np.isnan(second)
    use_second = (second_fails.sum(), mark != ",") < (first_fails.sum(), True)
    chosen = second if use_second else first
    np.copyto(values, chosen, where=is_word & np.isfinite(chosen))

    is_open = mark is None and not first_fails.any() and not second_fails.any()
    has_unit = is_word & (units > 0)
    faults = {
        "stray_text": (sorts != sort) & (sorts != Sort.MISSING),
        "not_finite": is_word & np.isinf(chosen),
        "mixed_spellings": (is_word & np.isnan(chosen))
        | (has_unit & (units != units[has_unit.argmax()])),
        f"ambiguous_{sort.name.lower()}": is_word & (first != second) & is_open,
    }
    found = (_fault(code, rows, sort) for code, rows in faults.items() if rows.any())
    return ("date" if sort == Sort.DATE else "numeric"), next(found, None)


def _turn_into_words(values: Floats, spellings: Spellings, rows: Bools, cells: Cells) -> None:
    """Numbers in a categorical column are levels like any other."""
    numbered: dict[tuple[float, int], int] = {}
    plain = zip(values[rows].tolist(), spellings[rows].tolist(), strict=True)
    first = len(cells.words) + 1
    spellings[rows] = [numbered.setdefault(cell, first + len(numbered)) for cell in plain]
    is_text = cells.form == "text_file"
    cells.words += [spelled(number, spelling or -is_text) for number, spelling in numbered]
    values[rows] = np.nan


def _fault(code: str, rows: Bools, sort: Sort) -> Fault:
    what, example = ("date", "2024-01-31") if sort == Sort.DATE else ("number", "1234.5")
    return Fault(code, int(rows.argmax()), _PROBLEMS[code].format(what=what, example=example))
