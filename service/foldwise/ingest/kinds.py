"""The one typing rule, by which the cells of any form of dataset become a table."""

from collections import Counter

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.table import Column, Fault, Spellings, Table, spelled
from foldwise.errors import UnusableError, quoted
from foldwise.ingest.cells import Cells
from foldwise.ingest.spellings import Sort, read_words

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


def typed_table(cells: Cells, pointer: str) -> Table:
    """Give each column its kind. The table takes over the arrays of `cells`."""
    _check_outline(cells, pointer)
    columns = [Column(name, "numeric") for name in cells.names]
    if cells.words or cells.spellings.any():
        lexicon = read_words(["", *cells.words])
        sorts = lexicon[:, 0].astype(np.uint8).take(cells.spellings, mode="clip")
        tests = (sorts == sort for sort in (Sort.NUMBER, Sort.DATE, Sort.TEXT))
        counts = [test.sum(axis=0, dtype=np.int32) for test in (*tests, ~np.isnan(cells.values))]
        for at in np.flatnonzero(cells.spellings.any(axis=0)).tolist():
            columns[at] = _spelled_column(cells, at, [int(own[at]) for own in counts], lexicon)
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
        detail += " If the file has no header line, add one." if cells.form == "text_file" else ""
        raise UnusableError("duplicate_column", detail, pointer + ("" if place else "/columns"))


def _spelled_column(cells: Cells, position: int, counts: list[int], lexicon: Floats) -> Column:
    """The kind that most of its cells have."""
    numbers, dates, texts, plain = counts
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
