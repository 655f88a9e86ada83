"""The one typing rule, by which the cells of any form of dataset become a table."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Bools, Floats, blocks
from foldwise.data.table import (
    BadCell,
    Column,
    Form,
    Mark,
    Notation,
    Spellings,
    Table,
    spelled,
)
from foldwise.errors import UnusableError, quoted
from foldwise.ingest.cells import Cells
from foldwise.ingest.spellings import SECONDS, Sort, is_sign, read_word, read_words, unit_of
from foldwise.ingest.words import Words

_PROBLEMS = {
    "not_numeric": "is text, but the column is used as numbers. Send numbers in it.",
    "not_finite": "is infinite, or too large for a number. Leave it empty (null in JSON).",
    "stray_text": "is not a {what}, as its column needs. Correct it, or leave it empty (null in "
    "JSON) if it is missing.",
    "mixed_spellings": "is written differently from other {what}s in the dataset. "
    "Write them all as {example}.",
    "ambiguous_number": "can be read two ways: its comma or point may mark decimals or thousands. "
    "Write numbers as {example}.",
    "ambiguous_date": "can be read two ways: the day or the month may come first. "
    "Write dates as {example}.",
}
_MOST_UNITS = 3  # With more, the letters after numbers are those of seats or streets.
_FEW_LEVELS = 12
_NOTHING = np.array(read_word(""))
_BYTES_A_ROW, _BYTES_A_LEVEL = 80, 300  # While a column is typed; for a number among its text.
_MONTH_AND_NUMBER = re.compile(r"\s*[A-Za-z]+\.?-(\d\d)\s*")


def typed_table(cells: Cells, pointer: str) -> Table:
    """Give each column its kind. The table takes over the arrays of `cells`."""
    _check_outline(cells, pointer)
    bare = Notation(decimal_mark="," if cells.decimal_mark == "," else None)
    columns = [
        Column(name, "numeric", notation=Notation(SECONDS, ticks=cells.ticks[name]))
        if name in cells.ticks
        else Column(name, "numeric", notation=bare)
        for name in cells.names
    ]
    if cells.words or cells.spellings.any():
        reader = ColumnReader(cells.words, _lexicon(cells.words), cells.form)
        counts = reader.count_sorts(cells.values, cells.spellings)
        for at in np.flatnonzero(cells.spellings.any(axis=0)).tolist():
            column = Column(cells.names[at], "numeric", cells.spellings[:, at], notation=bare)
            columns[at] = reader.typed(column, cells.values[:, at], counts[at], cells.decimal_mark)
    return Table(
        tuple(columns),
        cells.values,
        pointer,
        cells.default_target,
        cells.words,
        cells.form,
        notices=tuple(cells.notices),
        decimal_mark=None if cells.is_mark_assumed else cells.decimal_mark,
        index_names=cells.index_names,
        filler_rows=cells.empty_rows,
    )


def _lexicon(words: Words) -> Floats:
    memory.hold((len(words) + 1) * _NOTHING.nbytes)
    lexicon, done = np.empty((len(words) + 1, len(_NOTHING))), 1
    lexicon[0] = _NOTHING
    for batch in words.batches():
        lexicon[done : done + len(batch)] = read_words(batch)
        done += len(batch)
    return lexicon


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


@dataclass(frozen=True)
class ColumnReader:
    """Reads the words of columns, and writes what they mean into the columns' `values`."""

    words: Words
    lexicon: Floats  # Each spelling's `Reading`.
    form: Form

    def count_sorts(self, values: Floats, spellings: Spellings) -> list[list[int]]:
        """For each column: its plain numbers, and its words of each sort but the missing."""
        of_words = self.lexicon[:, 0].astype(np.uint8)
        present = {*np.unique(of_words).tolist()} - {Sort.MISSING}
        counts = np.zeros((len(Sort), values.shape[1]), np.int32)
        for part in blocks(*values.shape):
            sorts = of_words.take(spellings[part], mode="clip")
            counts[0] += (~np.isnan(values[part])).sum(axis=0, dtype=np.int32)
            for sort in present:
                counts[sort] += (sorts == sort).sum(axis=0, dtype=np.int32)
        found: list[list[int]] = counts.T.tolist()
        return found

    def typed(self, column: Column, values: Floats, counts: list[int], mark: Mark | None) -> Column:
        """As the kind that most of its cells have."""
        name, spellings = column.name, column.spellings
        plain, numbers, dates, texts, quantities = counts
        if spellings is None or not (numbers or dates or texts or quantities):
            return column
        if numbers or dates or quantities or plain:
            memory.need(_BYTES_A_ROW * len(values))
        is_measure = quantities > 0 and self._is_measure(spellings, sum(counts) == quantities)
        numbers, texts = numbers + quantities * is_measure, texts + quantities * (not is_measure)
        is_mostly_text = 2 * max(plain + numbers, dates) <= sum(counts)
        is_text = texts and is_mostly_text and not (plain and _is_sparse_measure(values, spellings))
        is_dated = dates > plain + numbers
        if is_text or (is_dated and self._are_days_of_months(spellings)):
            return Column(name, "categorical", spellings, self._as_levels(values, spellings))
        if is_dated:
            return self.as_dates(name, values, spellings)
        return self.as_numbers(name, values, spellings, mark)

    def as_dates(
        self, name: str, values: Floats, spellings: Spellings, day_first: bool | None = None
    ) -> Column:
        """`day_first` settles what the column leaves open."""
        sorts, first, second, _ = self.lexicon.take(spellings, axis=0, mode="clip").T
        sorts[~np.isnan(values)] = Sort.NUMBER
        day_first, fault = _fill(values, sorts, first, second, Sort.DATE, day_first)
        return Column(name, "date", spellings, fault, Notation(day_first=day_first))

    def as_numbers(
        self,
        name: str,
        values: Floats,
        spellings: Spellings,
        mark: Mark | None,
        usual_mark: Mark | None = None,
    ) -> Column:
        """`mark` is the file's, and `usual_mark` settles what it and the column leave open."""
        sorts, first, second, units = self.lexicon.take(spellings, axis=0, mode="clip").T
        sorts[sorts == Sort.QUANTITY] = Sort.NUMBER
        if (np.nan_to_num(values) % 1).any():  # The words must share the plain numbers' mark.
            (first if mark == "," else second)[sorts == Sort.NUMBER] = np.nan
        elif mark == ".":  # Beside decimal points, "1,2" is more likely a list than a number.
            second[sorts == Sort.NUMBER] = np.nan
        mark = mark or usual_mark
        point, fault = _fill(values, sorts, first, second, Sort.NUMBER, mark and mark == ".")
        unit, unit_fault = self._unit(values, spellings, units)
        mark = None if point is None else "." if point else ","
        return Column(name, "numeric", spellings, fault or unit_fault, Notation(unit, mark))

    def _are_days_of_months(self, spellings: Spellings) -> bool:
        """Jan-20 is a month of 2020, unless its column counts up to 30 or 31 and stops."""
        words = spellings[self.lexicon[:, 0].take(spellings, mode="clip") == Sort.DATE]
        if not _MONTH_AND_NUMBER.fullmatch(str(self.words[words[0] - 1])):
            return False
        found = (_MONTH_AND_NUMBER.fullmatch(str(self.words[at - 1])) for at in np.unique(words))
        numbers = {int(own[1]) for own in found if own}
        return min(numbers) > 0 and max(numbers) in (30, 31) and len(numbers) > _FEW_LEVELS

    def _is_measure(self, spellings: Spellings, is_nothing_else: bool) -> bool:
        """Whether its quantities are numbers. "1 week" among "1 month" and "never" is a level."""
        cells = spellings[self.lexicon[:, 0].take(spellings, mode="clip") == Sort.QUANTITY]
        distinct = np.unique(cells)
        units = len(np.unique(self.lexicon[distinct, 3]))
        are_many = len(distinct) > min(_FEW_LEVELS, max(len(spellings) / 2, _MOST_UNITS))
        return (units == 1 and is_nothing_else) or (units <= _MOST_UNITS and are_many)

    def _unit(
        self, values: Floats, spellings: Spellings, units: Floats
    ) -> tuple[str, BadCell | None]:
        """The column's usual unit, and the first cell that has another."""
        if not units.any():
            return "", None
        is_usual = units == Counter(units[units > 0].tolist()).most_common(1)[0][0]
        unit = unit_of(example := self.words[spellings[is_usual.argmax()] - 1])
        # A currency goes without saying. Beside 41% or 5k, a bare 38 could mean two things.
        is_bare = (units == 0) & (abs(values) > 0) & (unit == "%" or not is_sign(unit))
        is_odd = ~is_usual & (units > 0) | is_bare
        if not is_odd.any():
            return unit, None
        if is_bare.sum() > is_usual.sum():
            problem = "is not a bare number, unlike others in its column. Write them all alike."
            code = "mixed_spellings" if unit == "%" else "stray_text"
            return "", BadCell(code, int(is_usual.argmax()), problem)
        problem = f"is not in {quoted(unit)}, as {quoted(example)} is. Write all in one unit."
        return unit, BadCell("mixed_spellings", int(is_odd.argmax()), problem)

    def _as_levels(self, values: Floats, spellings: Spellings) -> BadCell:
        """Turn the column's numbers into words, since here they are levels like any other."""
        sorts = self.lexicon[:, 0]
        row = next(
            at for at, word in enumerate(spellings) if word > 0 and sorts[word] > Sort.NUMBER
        )
        if (is_plain := ~np.isnan(values)).any():
            memory.need(_BYTES_A_LEVEL * int(is_plain.sum()))
            numbered: dict[tuple[float, int], int] = {}
            plain = zip(values[is_plain].tolist(), spellings[is_plain].tolist(), strict=True)
            first = len(self.words) + 1
            spellings[is_plain] = [numbered.setdefault(own, first + len(numbered)) for own in plain]
            as_text = -1 if self.form == "text_file" else 0
            self.words.others += (spelled(number, own or as_text) for number, own in numbered)
            values[is_plain] = np.nan
        return _fault("not_numeric", row, Sort.NUMBER)


def _is_sparse_measure(values: Floats, spellings: Spellings) -> bool:
    """Many different numbers among a word or two, such as "-": unknown markers, not levels."""
    few_words = len(np.unique(spellings[spellings > 0])) <= 3
    return few_words and len(np.unique(values[~np.isnan(values)])) > 20


def _fill(
    values: Floats, sorts: Floats, first: Floats, second: Floats, sort: Sort, usual: bool | None
) -> tuple[bool | None, BadCell | None]:
    """Fill `values` in by the convention that most words allow, or else by the `usual` one.

    Gives whether that was the first of the two, if anything shows it.
    """
    is_word = sorts == sort
    lead = (is_word & np.isnan(second)).sum() - (is_word & np.isnan(first)).sum()
    takes_first = bool(lead > 0) if lead else usual
    chosen = second if takes_first is False else first
    np.copyto(values, chosen, where=is_word & np.isfinite(chosen))
    faults: dict[str, Bools] = {
        "not_finite": np.isinf(chosen),
        "stray_text": ~is_word & (sorts != Sort.MISSING),
        "mixed_spellings": is_word & np.isnan(chosen),
        f"ambiguous_{sort.name.lower()}": is_word & (first != second) & (takes_first is None),
    }
    found = (_fault(code, int(rows.argmax()), sort) for code, rows in faults.items() if rows.any())
    return takes_first, next(found, None)


def _fault(code: str, row: int, sort: Sort) -> BadCell:
    what, example = ("date", "2024-01-31") if sort == Sort.DATE else ("number", "1234.5")
    return BadCell(code, row, _PROBLEMS[code].format(what=what, example=example))
