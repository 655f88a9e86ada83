"""Rows of totals, known by their arithmetic, since their label may be any word or none."""

import re
from dataclasses import replace

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.table import Table
from foldwise.errors import quoted
from foldwise.fields import notice
from foldwise.ingest.rereading import retyped

_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)
_FOOTER_ROWS = 4  # Beside the totals there may be means, or a note.
_LEAST_TERMS = 5  # 10, 20, 30, 60 may well be data.
_MANY_TERMS = 15
_STANDS_OUT = 3  # Times the largest term. A column that doubles reaches 2.
_ROUNDING = 0.005  # A sheet sums its cells before it rounds them for show.
_SMALL_TABLE = 300  # In a longer one, even a sum of both signs stands out.


def without_totals(table: Table) -> Table:
    """Totals at a file's end are cut off. Others stay as filler, so that no row moves."""
    rows, is_file = table.data_rows, table.form in ("text_file", "typed_file")
    if is_file and _is_headed_total(table):
        totals = rows[-1:].tolist()
    elif not (totals := rows[_summary_rows(table.values, rows)].tolist()):
        return table
    cells = (str(table.cell(totals[0], column.name)) for column in table.columns[:4])
    message = (
        f"Row {totals[0] + 1} below the header, {quoted(', '.join(filter(None, cells)))}, holds "
        f"totals, so it is not used as data{', nor are those after it' * (len(totals) > 1)}. If "
        "it is data, move it among the other rows."
    )
    notices = (*table.notices, notice("total_row_dropped", message))
    table = replace(table, notices=notices, filler_rows=(*table.filler_rows, *totals))
    # Its label may have been the fault of a column of numbers or dates.
    typed = (column for column in table.columns if column.kind != "categorical")
    table = retyped(table, {c.name: totals for c in typed if c.fault and c.fault.row in totals})
    return _first_rows(table, int(table.data_rows[-1]) + 1) if is_file else table


def _is_headed_total(table: Table) -> bool:
    spellings = table.columns[0].spellings
    if table.row_count < 3 or spellings is None or (word := spellings[-1]) <= 0:
        return False
    is_total = _TOTAL.fullmatch(str(table.words[word - 1]))
    return bool(is_total) and word not in spellings[:-1] and len(table.data_rows) > 1


@np.errstate(all="ignore")
def _summary_rows(values: Floats, rows: Ints) -> slice:
    """The last few rows, if one of them sums those before; or the first, if it sums the rest."""
    if len(rows) > _LEAST_TERMS:
        # Summing every column of a large table would cost a tenth of reading it.
        some = rows[1 : -_FOOTER_ROWS : 1 + len(rows) // 50]
        usual = np.fmax.reduce(abs(values[some]), initial=0)
        ends = np.fmax.reduce(abs(values[[rows[0], *rows[-_FOOTER_ROWS:]]]))
        is_suspect = ends > _STANDS_OUT * usual
        is_suspect[:20] |= len(rows) <= _SMALL_TABLE
        if len(suspects := np.flatnonzero(is_suspect)[:100]):
            memory.need(3 * values.itemsize * len(rows) * len(suspects))
            cells = np.nan_to_num(values.take(suspects, axis=1)[rows])
            for count in range(1, _FOOTER_ROWS + 1):
                if _has_a_large_sum(cells[-count:], cells[:-count]):
                    return slice(-count, None)
            if _is_mostly_exact_sums(cells[-1], cells[:-1]):
                return slice(-1, None)
            if _has_a_large_sum(cells[:1], cells[1:]):
                return slice(1)
    return slice(0)


def _are_sums(rows: Floats, terms: Floats, tolerance: float) -> Bools:
    is_near = abs(rows - terms.sum(axis=0)) < tolerance * abs(rows)
    return np.asarray(is_near & (np.count_nonzero(terms, axis=0) >= _LEAST_TERMS))


def _has_a_large_sum(rows: Floats, terms: Floats) -> bool:
    """One sum is proof if it dwarfs its terms, or is exactly that of many positive ones."""
    stands_out = abs(rows) > _STANDS_OUT * abs(terms).max(axis=0)
    are_many = ((terms > 0).sum(axis=0) >= _MANY_TERMS) & (terms >= 0).all(axis=0)
    is_exact = are_many & _are_sums(rows, terms, 1e-12)
    return bool((is_exact | stands_out & _are_sums(rows, terms, _ROUNDING)).any())


def _is_mostly_exact_sums(row: Floats, terms: Floats) -> bool:
    # Small counts meet by chance.
    is_unlikely = (abs(row) > abs(terms).max(axis=0)) | (row % 1 > 0)
    exact = np.count_nonzero(is_unlikely & _are_sums(row, terms, 1e-6))
    return bool(exact > max(np.count_nonzero(row) * 2 / 3, 1))


def _first_rows(table: Table, count: int) -> Table:
    columns = tuple(
        own if own.spellings is None else replace(own, spellings=own.spellings[:count])
        for own in table.columns
    )
    filler = tuple(row for row in table.filler_rows if row < count)
    return replace(table, columns=columns, values=table.values[:count], filler_rows=filler)
