"""Find the table on a page that people laid out: under titles and beside an index."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from foldwise import memory
from foldwise.data.table import Mark
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.ingest.bounds import CELL_BYTES
from foldwise.ingest.cells import Cells
from foldwise.ingest.spellings import Sort, read_number, read_word
from foldwise.wording import counted

HEAD_ROWS = 100  # As many as `find_header` needs to see.

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_MOST_CELLS_TO_JUDGE = 200
_CLEAR_LEAD = 50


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

    is_like_data = _is_like_data(head[header], [head[index] for index in used if index > header])
    if is_like_data and header > used[0]:  # Then the line above is a header that lacks some names.
        above = used[used.index(header) - 1]
        if len(head[above]) == len(head[header]):
            header, is_like_data = above, False

    notices = []
    if header > used[0]:
        if Sort.TEXT not in _sorts(head[header]):
            detail = (
                f"Line {header + 1} has more cells than the header above it. Name every column, "
                "and put quotes around cells that hold the separator."
            )
            raise UnusableError("ragged_row", detail, pointer)
        message = f"Line {header + 1} was taken as the header, and what is above it left out."
        notices.append(notice("title_rows_skipped", message))
    elif _sorts(head[header]) == {Sort.NUMBER}:
        message = "The first row was taken as the column names. If it is data, add a header."
        notices.append(notice("numeric_header", message))
    elif is_like_data:
        message = (
            f"The first row, {quoted(', '.join(head[header]))}, was taken as the column names, "
            "though it is like the rows below it. If it is data, add a header."
        )
        notices.append(notice("header_like_data", message))
    return header, notices


def _sorts(row: Sequence[str]) -> set[Sort]:
    return {_sort(cell) for cell in row[:_MOST_CELLS_TO_JUDGE] if cell}


def _sort(cell: str) -> Sort:
    return min(read_word(cell).sort, Sort.TEXT)  # "10 mg" is as good a name as any.


def _is_like_data(row: Sequence[str], below: list[Sequence[str]]) -> bool:
    """Whether each cell is of its column's sort, and they are not names: most words recur below,
    or the numbers do not ascend as years and wavelengths do."""
    numbers, recurs = [], []
    for at, cell in enumerate(row[:_MOST_CELLS_TO_JUDGE] if below else ()):
        column = [other[at] for other in below if at < len(other) and other[at]]
        if (sort := _sort(cell)) == Sort.TEXT:
            recurs.append(cell in column)
        elif sort != Sort.MISSING:
            numbers.append(read_word(cell).first)
        if sort != Sort.MISSING and sort not in _sorts(column[:5]):
            return False
    are_steps = len(numbers) > 2 or all(number % 1 == 0 for number in numbers)
    return 2 * sum(recurs) > len(recurs) or not (are_steps and (np.diff(numbers) > 0).all())


def decimal_mark(rows: Iterable[Iterable[str]]) -> Mark | None:
    """The mark shown by most of the first numbers that can be read only one way."""
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    readings = filter(None, map(read_number, islice(marked, 200)))
    lead = 0
    for reading in readings:
        if abs(lead := lead + math.isnan(reading.second) - math.isnan(reading.first)) > _CLEAR_LEAD:
            break
    return None if lead == 0 else "." if lead > 0 else ","


def with_empty_rows_marked(cells: Cells) -> Cells:
    """Those after the last filled row are cut off. The rest keep their place."""
    values, spellings = cells.values, cells.spellings
    suspects = np.flatnonzero(np.isnan(values[:, 0]) & (spellings[:, 0] == 0))
    memory.need(CELL_BYTES * len(suspects) * values.shape[1])
    empty = suspects[np.isnan(values[suspects]).all(axis=1) & ~spellings[suspects].any(axis=1)]
    if not len(empty) or len(cells.names) == 1:  # Alone in its row, it is just a missing cell.
        return cells
    inner = empty[empty != np.arange(len(values) - len(empty), len(values))]
    height = len(values) - len(empty) + len(inner)
    message = (
        f"Every cell is empty in {counted(len(empty), 'row')}, from row {empty[0] + 1} below the "
        "header. No model is fitted to such a row. Predictions give a result for any above the "
        "last filled row, so that results line up."
    )
    return replace(
        cells,
        values=values[:height],
        spellings=spellings[:height],
        empty_rows=tuple(inner.tolist()),
        notices=[*cells.notices, notice("empty_rows_skipped", message)],
    )


def without_margins(cells: Cells, pointer: str) -> Cells:
    """Leave out empty columns with no name, and an unnamed index."""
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
        memory.need(CELL_BYTES * cells.values.size)
        cells = replace(
            cells,
            names=[cells.names[at] for at in kept],
            values=cells.values.take(kept, axis=1),
            spellings=cells.spellings.take(kept, axis=1),
        )
    return cells
