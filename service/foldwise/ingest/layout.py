"""Find the table on a page that people laid out: under titles, beside an index, above a total."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from foldwise.data.table import level_key
from foldwise.errors import UnusableError
from foldwise.fields import Notice, notice
from foldwise.ingest.cells import Cells
from foldwise.ingest.spellings import Sort, read_number, read_word

HEAD_ROWS = 100  # As many as `find_header` needs to see.

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_MOST_CELLS_TO_JUDGE = 200


def find_header(head: Sequence[Sequence[str]], pointer: str) -> tuple[int, list[Notice]]:
    """Which of a file's first rows, their cells stripped, names the columns."""
    filled = [sum(map(bool, row)) + (len(row) > 1 and not row[0] and all(row[1:])) for row in head]
    used = [index for index, count in enumerate(filled) if count]
    if not used:
        raise UnusableError("empty_dataset", "The file is empty. Send one with rows.", pointer)
    width = np.median([filled[index] for index in used[len(used) // 2 :]])
    header, *below = [index for index in used if 2 * filled[index] > width]
    # A title may have several cells. Then the header is fuller, and the last row of mere text.
    for index, following in pairwise(below[:10]):
        is_fuller = filled[index] > max(filled[:index])
        if is_fuller and _sorts(head[index]) == {Sort.TEXT} != _sorts(head[following]):
            header = index
            break

    notices = []
    if header > used[0]:
        if Sort.TEXT not in _sorts(head[header]):
            detail = (
                f"Line {header + 1} has more cells than the header above it. Name every column, "
                "and put quotes around cells that hold the separator."
            )
            raise UnusableError("ragged_row", detail, pointer)
        message = f"Line {header + 1} was taken as the header, and the lines above it left out."
        notices.append(notice("title_rows_skipped", message))
    elif _sorts(head[header]) == {Sort.NUMBER}:
        message = "The first row was taken as the column names. If it is data, add a header."
        notices.append(notice("numeric_header", message))
    return header, notices


def _sorts(row: Sequence[str]) -> set[Sort]:
    return {read_word(cell).sort for cell in row[:_MOST_CELLS_TO_JUDGE] if cell}


def decimal_mark(rows: Iterable[Iterable[str]]) -> str | None:
    """The mark shown by most of the first numbers that can be read only one way."""
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    readings = filter(None, map(read_number, islice(marked, 200)))
    lead = sum(math.isnan(reading.second) - math.isnan(reading.first) for reading in readings)
    return None if lead == 0 else "." if lead > 0 else ","


def empty_row_notices(count: int) -> list[Notice]:
    message = f"Rows with every cell empty were left out ({count:,}), and have no row number."
    return [notice("empty_rows_skipped", message)] if count else []


def without_margins(cells: Cells, pointer: str) -> Cells:
    """Leave out empty columns with no name, an unnamed index, and a last row of totals."""
    unnamed = [at for at, name in enumerate(cells.names) if _UNNAMED.fullmatch(name)]
    if unnamed:
        kept = np.delete(np.arange(len(cells.names)), unnamed)
        is_used = ~np.isnan(cells.values[:, unnamed]) | (cells.spellings[:, unnamed] > 0)
        used = np.array(unnamed)[is_used.any(axis=0)].tolist()
        for at in used:
            if not cells.names[at] and len(kept) and at > kept[0]:
                detail = f"Column {at + 1} has cells but no name in the header line. Name it."
                raise UnusableError("unnamed_column", detail, pointer)
        if used:
            message = "An unnamed column was taken as row labels and left out. To use it, name it."
            cells.notices.append(notice("index_column_dropped", message))
        cells = replace(
            cells,
            names=[cells.names[at] for at in kept],
            values=cells.values.take(kept, axis=1),
            spellings=cells.spellings.take(kept, axis=1),
        )
    if _ends_in_totals(cells):
        message = "The last row is headed 'Total', and was left out. To use it, rename it."
        cells.notices.append(notice("total_row_dropped", message))
        cells = replace(cells, values=cells.values[:-1], spellings=cells.spellings[:-1])
    return cells


def _ends_in_totals(cells: Cells) -> bool:
    if cells.values.size == 0 or len(cells.values) < 3:
        return False
    first_column = cells.spellings[:, 0]
    word = first_column[-1]
    if word <= 0 or word in first_column[:-1]:
        return False
    return bool(_TOTAL.fullmatch(level_key(cells.words[word - 1], as_written=False)))
