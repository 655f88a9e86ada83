"""The one typing rule, by which the cells of any form of dataset become a table."""

from collections import Counter
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Column, Fault, Form, Label, Spellings, Table, spelled
from foldwise.errors import UnusableError, quoted
from foldwise.ingest.scan.basics import Bytes, compiled
from foldwise.ingest.spellings import Sort, read_words
from foldwise.parallel import parallel_map

_BLOCK_CELLS = 2**20
_OTHER_WAYS = "or list the column in 'categorical' or 'ignore'."
_PROBLEMS = {
    "not_numeric": "holds text, but the column is used as numbers. Send numbers in it.",
    "stray_text": "is not a {what}, unlike others in its column. Correct it, leave it empty "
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
    if cells.words or cells.spellings.any():
        lexicon = read_words(["", *cells.words])
        for position, counts in enumerate(_tally(cells, lexicon).T.tolist()):
            if any(counts[:-1]):
                columns[position] = _spelled_column(cells, position, counts, lexicon)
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


def _spelled_column(cells: Cells, position: int, counts: list[int], lexicon: Floats) -> Column:
    """The kind that most of its cells have."""
    _, numbers, dates, texts, _, plain = counts
    name = cells.names[position]
    values, spellings = cells.values[:, position], cells.spellings[:, position]
    if not (numbers or dates or texts):
        return Column(name, "numeric", spellings)
    is_mostly_text = 2 * max(plain + numbers, dates) <= plain + numbers + dates + texts
    if texts and is_mostly_text and not (plain and _is_sparse_measure(values, spellings)):
        fault = _as_categories(values, spellings, plain, lexicon, cells)
        return Column(name, "categorical", spellings, fault)
    if dates > plain + numbers:
        return Column(name, "date", spellings, _as_values(values, spellings, Sort.DATE, lexicon))
    return Column(
        name,
        "numeric",
        spellings,
        _as_values(values, spellings, Sort.NUMBER, lexicon, cells.decimal_mark),
    )


def _tally(cells: Cells, lexicon: Floats) -> Ints:
    sorts = lexicon[:, 0].astype(np.uint8)
    step = max(_BLOCK_CELLS // len(cells.names), 64)
    blocks = [slice(start, start + step) for start in range(0, len(cells.values), step)]
    counts = parallel_map(
        lambda rows: _tally_rows(cells.values[rows], cells.spellings[rows], sorts, len(Sort)),
        blocks,
    )
    return reduce(np.add, counts)


@compiled
def _tally_rows(values: Floats, spellings: Spellings, sorts: Bytes, sort_count: int) -> Ints:
    """For each column: its words of each sort, then its spelled cells, then its plain numbers."""
    counts = np.zeros((sort_count + 2, values.shape[1]), np.int64)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            counts[sort_count + 1, column] += not np.isnan(values[row, column])
            counts[sort_count, column] += spellings[row, column] != 0
        for column in range(values.shape[1]):
            if spellings[row, column] > 0:
                counts[sorts[spellings[row, column]], column] += 1
    return counts


def _is_sparse_measure(values: Floats, spellings: Spellings) -> bool:
    """Many different numbers among a word or two, such as "-": unknown markers, not levels."""
    few_words = len(np.unique(spellings[spellings > 0])) <= 3
    return few_words and len(np.unique(values[~np.isnan(values)])) > 20


def _as_values(
    values: Floats, spellings: Spellings, sort: Sort, lexicon: Floats, mark: str | None = None
) -> Fault | None:
    """Fill `values` in from the column's words, by the convention that most of them allow."""
    is_plain = ~np.isnan(values)
    sorts, first, second, units = lexicon.take(spellings, axis=0, mode="clip").T
    sorts[is_plain] = Sort.NUMBER
    is_word = (sorts == sort) & ~is_plain
    if sort == Sort.NUMBER and (values[is_plain] % 1).any():  # The rest must share their mark.
        (first if mark == "," else second)[:] = np.nan
    elif mark == ".":  # Beside decimal points, "1,2" is more likely a list than a number.
        second[:] = np.nan
    first_fails, second_fails = is_word & np.isnan(first), is_word & np.isnan(second)
    lead = second_fails.sum() - first_fails.sum()
    chosen = first if lead > 0 or (lead == 0 and mark != ",") else second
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
    found = (_fault(code, int(rows.argmax()), sort) for code, rows in faults.items() if rows.any())
    return next(found, None)


def _as_categories(
    values: Floats, spellings: Spellings, plain_count: int, lexicon: Floats, cells: Cells
) -> Fault:
    """Turn the column's numbers into words, since here they are levels like any other."""
    sorts = lexicon[:, 0]
    row = next(row for row, word in enumerate(spellings) if word > 0 and sorts[word] > Sort.NUMBER)
    if plain_count:
        is_plain = ~np.isnan(values)
        numbered: dict[tuple[float, int], int] = {}
        plain = zip(values[is_plain].tolist(), spellings[is_plain].tolist(), strict=True)
        first = len(cells.words) + 1
        spellings[is_plain] = [numbered.setdefault(cell, first + len(numbered)) for cell in plain]
        as_text = -1 if cells.form == "text_file" else 0
        cells.words += [spelled(number, spelling or as_text) for number, spelling in numbered]
        values[is_plain] = np.nan
    return _fault("not_numeric", row, Sort.NUMBER)


def _fault(code: str, row: int, sort: Sort) -> Fault:
    what, example = ("date", "2024-01-31") if sort == Sort.DATE else ("number", "1234.5")
    return Fault(code, row, _PROBLEMS[code].format(what=what, example=example))
