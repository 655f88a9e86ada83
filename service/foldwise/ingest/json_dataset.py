"""The table, records and matrix forms."""

from itertools import chain
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from foldwise import memory
from foldwise.data.arrays import Floats
from foldwise.data.table import Label, Spellings, Table
from foldwise.errors import UnusableError
from foldwise.ingest.bounds import CELL_BYTES, check_shape, count_of
from foldwise.ingest.cells import Cells, read_scalars
from foldwise.ingest.json_rows import ARRAYS, RECORDS, first_fault, read_pieces
from foldwise.ingest.json_text import DATASET_FORMS, DATASET_KEYS, UNREADABLE, Members, split_object
from foldwise.ingest.kinds import typed_table
from foldwise.ingest.totals import without_totals
from foldwise.ingest.words import Numbering, Speller
from foldwise.limits import Limits, check_cells
from foldwise.wording import counted

_BYTES_A_TARGET = 120  # Targets are all decoded at once.


def table_from(dataset: dict[str, Any]) -> Table:
    """A table from Python objects in any of the three forms, for use without a server."""
    limits, pointer = Limits(), "/dataset"
    members = split_object(msgspec.json.encode(dataset), DATASET_KEYS, limits, pointer)
    return read_json_dataset(members, limits, pointer)


def read_json_dataset(members: Members, limits: Limits, pointer: str) -> Table:
    given = {key for key, text in members.items() if not is_null(text)} - {"index"}
    if given == {"columns", "data"}:
        names, words = _names(members["columns"], limits, f"{pointer}/columns"), Speller()
        values, spellings = _grid(members["data"], len(names), words, limits, f"{pointer}/data")
        cells = Cells(names, values, spellings, words.finish(spellings), "table")
    elif given == {"records"}:
        cells = _records(members["records"], limits, f"{pointer}/records")
    elif given in ({"X"}, {"X", "y"}):
        cells = _matrix(members["X"], members["y"] if "y" in given else None, limits, pointer)
    else:
        raise UnusableError("invalid_dataset", DATASET_FORMS, pointer)
    return without_totals(typed_table(cells, pointer))


def is_null(text: Raw) -> bool:
    return len(text) == 4 and bytes(text) == b"null"


def _most_cells(array: Raw, limits: Limits, pointer: str) -> int:
    """A bound that costs no decoding, and is exact unless strings hold commas."""
    if memoryview(array)[0] != ord("["):
        raise UnusableError("invalid_dataset", f"{pointer} must be an array.", pointer)
    check_cells(1, count := count_of(ord(","), array) + 1, "values", limits, pointer)
    return count


def _names(array: Raw, limits: Limits, pointer: str) -> list[str]:
    check_shape(0, count_of(ord(","), array) + 1, limits, pointer)
    try:  # pandas numbers the columns that nobody named.
        return [str(name) for name in msgspec.json.decode(array, type=list[str | int])]
    except UNREADABLE:
        detail = "'columns' must be an array of names, as UTF-8 strings."
        raise UnusableError("invalid_dataset", detail, pointer) from None


def _grid(
    array: Raw, width: int | None, words: Speller, limits: Limits, pointer: str
) -> tuple[Floats, Spellings]:
    """Rows of one width: the first row's, if none is given."""
    room = _most_cells(array, limits, pointer)
    memory.hold(CELL_BYTES * room)
    values, spellings = np.empty(room), np.zeros(room, np.int32)
    authority = "the first has" if width is None else "'columns' names"
    height = size = 0
    for piece in read_pieces(array, ARRAYS, words, limits, pointer):
        width = int(piece.widths[:1].sum()) if width is None else width
        for ragged in np.flatnonzero(piece.widths != width)[:1]:
            cells = counted(int(piece.widths[ragged]), "cell")
            detail = (
                f"Row {height + ragged} (counting from 0) has {cells}, but "
                f"{authority} {width}. Give every row the same length, with null if missing."
            )
            raise UnusableError("ragged_row", detail, f"{pointer}/{height + ragged}")
        place = slice(size, size := size + len(piece.values))
        values[place], height = piece.values, height + len(piece.rows)
        if piece.spellings is not None:
            spellings[place] = piece.spellings
    shape = height, width or 0
    return values[:size].reshape(shape), spellings[:size].reshape(shape)


def _records(array: Raw, limits: Limits, pointer: str) -> Cells:
    memory.hold((CELL_BYTES + 8) * _most_cells(array, limits, pointer))
    names, words, height, found = Numbering(), Speller(), 0, []
    for piece in read_pieces(array, RECORDS, words, limits, pointer):
        columns = names.of(chain.from_iterable(piece.rows)) - 1
        found.append((height, piece.widths, columns, piece.values, piece.spellings))
        check_shape(height := height + len(piece.rows), len(names), limits, pointer)

    shape = height, len(names)
    memory.hold(CELL_BYTES * height * len(names))
    values, spellings = np.full(shape, np.nan), np.zeros(shape, np.int32)
    for top, widths, columns, numbers, own in found:
        places = np.repeat((top + np.arange(len(widths))) * len(names), widths) + columns
        values.put(places, numbers)
        if own is not None:
            spellings.put(places, own)
    return Cells(list(names), values, spellings, words.finish(spellings), "records")


def _matrix(x: Raw, y: Raw | None, limits: Limits, pointer: str) -> Cells:
    values, spellings = _grid(x, None, words := Speller(), limits, f"{pointer}/X")
    names = [f"x{position}" for position in range(values.shape[1])]
    if y is None:
        return Cells(names, values, spellings, words.finish(spellings), "matrix")

    check_shape(len(values), len(names) + 1, limits, pointer)
    count = _most_cells(y, limits, f"{pointer}/y")
    memory.need(CELL_BYTES * values.size + _BYTES_A_TARGET * count + 4 * len(y))
    try:
        target, own = read_scalars(msgspec.json.decode(y, type=list[Label | None]), words)
    except UNREADABLE:
        raise first_fault(y, None, f"{pointer}/y") from None
    if len(target) != len(values):
        rows = counted(len(values), "row")
        detail = f"'X' has {rows} but 'y' has {len(target):,}. Send one for each."
        raise UnusableError("ragged_row", detail, f"{pointer}/y")
    values, spellings = np.column_stack([values, target]), np.column_stack([spellings, own])
    found = words.finish(spellings)
    return Cells([*names, "y"], values, spellings, found, "matrix", default_target="y")
