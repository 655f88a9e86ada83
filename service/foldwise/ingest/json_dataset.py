"""The table, records and matrix forms, read straight into arrays on every core."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Raw
from numpy.typing import NDArray

from foldwise.data.arrays import Floats
from foldwise.data.table import Label, Spellings, Table
from foldwise.errors import UnparseableError, UnusableError
from foldwise.ingest.bounds import check_depth, check_shape
from foldwise.ingest.cells import Cells, typed_table
from foldwise.ingest.json_text import (
    DATASET_FORMS,
    DATASET_KEYS,
    Members,
    as_array,
    escaped,
    split_object,
)
from foldwise.ingest.scan.json_rows import OPEN_ARRAY, OPEN_OBJECT, outline_json, scan_json_rows
from foldwise.ingest.scan.tokens import Tokens, as_arrow, number_words
from foldwise.limits import Limits
from foldwise.parallel import parallel_map

_PIECE_BYTES = 2**20
_LEVELS_ABOVE_ROWS = 2


def table_from(dataset: dict[str, Any]) -> Table:
    """A table from Python objects in any of the three forms, for use without a server."""
    limits, pointer = Limits(), "/dataset"
    members = split_object(msgspec.json.encode(dataset), DATASET_KEYS, limits, pointer)
    return read_json_dataset(members, limits, pointer)


def read_json_dataset(members: Members, limits: Limits, pointer: str) -> Table:
    given = {key for key, text in members.items() if not is_null(text)} - {"index"}
    if given == {"columns", "data"}:
        names = _names(members["columns"], limits, f"{pointer}/columns")
        rows = scan_rows(members["data"], OPEN_ARRAY, limits, f"{pointer}/data")
        cells = Cells(names, *rows.grid(len(names), "'columns' names"), rows.words, "table")
    elif given == {"records"}:
        cells = _records(members["records"], limits, f"{pointer}/records")
    elif given in ({"X"}, {"X", "y"}):
        cells = _matrix(members["X"], members["y"] if "y" in given else None, limits, pointer)
    else:
        raise UnusableError("invalid_dataset", DATASET_FORMS, pointer)
    return typed_table(cells, pointer)


def is_null(text: Raw) -> bool:
    return len(text) == 4 and bytes(text) == b"null"


@dataclass(frozen=True)
class Rows:
    """The cells of a JSON array of rows, one after another."""

    values: Floats
    spellings: Spellings
    widths: NDArray[np.int32]
    words: list[Label]
    keys: list[tuple[Tokens, Spellings]]  # Of records, a piece at a time, with each cell's.
    pointer: str

    def grid(self, width: int, authority: str) -> tuple[Floats, Spellings]:
        if (is_ragged := self.widths != width).any():
            row = is_ragged.argmax()
            detail = (
                f"Row {row} (counting from 0) has {self.widths[row]} cells, but {authority} "
                f"{width}. Give every row the same length, with null for a missing cell."
            )
            raise UnusableError("ragged_row", detail, f"{self.pointer}/{row}")
        shape = len(self.widths), width
        return self.values.reshape(shape), self.spellings.reshape(shape)


def scan_rows(
    raw: Raw | bytes,
    opener: int,
    limits: Limits,
    pointer: str,
    *,
    is_column: bool = False,
    mark: str = ".",
) -> Rows:
    """Read valid JSON as rows that each start with `opener`, or as one list of cells.

    `mark` is the decimal mark of numbers written as strings.
    """
    if memoryview(raw)[0] != OPEN_ARRAY:
        raise UnusableError("invalid_dataset", f"{pointer} must be an array.", pointer)
    text = as_array(b"".join([b"[", raw, b"]"]) if is_column else raw)
    pieces, widest, depth, _ = outline_json(text, _PIECE_BYTES)
    _, row_count, cell_count = pieces[-1].tolist()
    check_depth(depth + _LEVELS_ABOVE_ROWS, limits, pointer)
    check_shape(widest if is_column else row_count, 1 if is_column else widest, limits, pointer)
    values, spellings = np.empty(cell_count), np.zeros(cell_count, np.int32)
    key_numbers = np.empty(cell_count * (opener == OPEN_OBJECT), np.int32)
    widths = np.empty(row_count, np.int32)

    def place(row: int, column: int, keys: Tokens, key: int) -> str:
        step = _names_in(keys, pointer)[key - 1] if key else column
        steps = [step] if is_column else [row] if column < 0 else [row, step]
        return "/".join([pointer, *map(escaped, steps)])

    def scan(bounds: tuple[list[int], list[int]]) -> tuple[tuple[Tokens, Spellings], ...]:
        byte_span, rows, cells = map(slice, *bounds)
        outputs = values[cells], spellings[cells], key_numbers[cells], widths[rows]
        row, column, key, words, keys = scan_json_rows(text[byte_span], opener, ord(mark), *outputs)
        if row >= 0:
            shape = "an array of cells" if opener == OPEN_ARRAY else "an object"
            wanted = shape if column < 0 else "a number, a string, true, false or null"
            where = place(rows.start + row, column, keys, key)
            raise UnusableError("invalid_dataset", f"{where} must be {wanted}.", where)
        if len(keys[1]) > 1:
            check_shape(row_count, len(as_arrow(keys).unique()), limits, pointer)
        return (words, spellings[cells]), (keys, key_numbers[cells])

    word_pieces, key_pieces = zip(*parallel_map(scan, list(pairwise(pieces.tolist()))), strict=True)
    words = list(_each_decoded(number_words(word_pieces)))
    if None in words:
        cell = int((spellings == words.index(None) + 1).argmax())
        row = int(np.searchsorted(widths.cumsum(), cell, side="right"))
        keys, _ = key_pieces[np.searchsorted(pieces[:, 2], cell, side="right") - 1]
        key = key_numbers[cell] if len(key_numbers) else 0
        where = place(row, cell - int(widths[:row].sum()), keys, key)
        detail = f"{where} is neither UTF-8 text nor a number that a 64-bit float can hold."
        raise UnusableError("invalid_cell", f"{detail} If it is missing, send null.", where)
    return Rows(values, spellings, widths, words, list(key_pieces), pointer)


def _each_decoded(tokens: pa.Array) -> Iterator[Any]:
    """None for a number out of range, or for text that is not UTF-8."""
    for token in tokens.to_pylist():
        try:
            yield msgspec.json.decode(token)
        except (msgspec.DecodeError, UnicodeDecodeError):
            yield None


def _names_in(keys: Tokens, pointer: str) -> list[str]:
    names = list(_each_decoded(as_arrow(keys)))
    if None in names:
        detail = "A column's name is not UTF-8 text. Encode the JSON as UTF-8."
        raise UnparseableError("invalid_json", detail, pointer)
    return names


def _names(raw: Raw, limits: Limits, pointer: str) -> list[str]:
    check_shape(0, outline_json(as_array(raw), len(raw))[3], limits, pointer)
    try:  # pandas numbers the columns that nobody named.
        return [str(name) for name in msgspec.json.decode(raw, type=list[str | int])]
    except (msgspec.DecodeError, UnicodeDecodeError):
        detail = "'columns' must be an array of names, as UTF-8 strings."
        raise UnusableError("invalid_dataset", detail, pointer) from None


def _records(raw: Raw, limits: Limits, pointer: str) -> Cells:
    rows = scan_rows(raw, OPEN_OBJECT, limits, pointer)
    positions: dict[str, int] = {}
    pieces = [np.empty(0, np.int32)]
    for keys, numbers in rows.keys:
        names = _names_in(keys, pointer)
        known = [positions.setdefault(name, len(positions)) for name in names]
        check_shape(len(rows.widths), len(positions), limits, pointer)
        pieces.append(np.array(known, np.int32).take(numbers - 1))
    columns = np.concatenate(pieces)
    height, width = shape = len(rows.widths), len(positions)
    if len(columns) == height * width and (columns.reshape(shape) == np.arange(width)).all():
        return Cells(list(positions), *rows.grid(width, "others have"), rows.words, "records")

    places = np.repeat(np.arange(height) * width, rows.widths) + columns
    is_given = np.zeros(shape, np.bool_)
    is_given.put(places, True)
    if (repeats := is_given.sum(axis=1) < rows.widths).any():
        detail = f"Record {repeats.argmax()} (counting from 0) repeats a key. Give each key once."
        raise UnusableError("duplicate_column", detail, f"{pointer}/{repeats.argmax()}")
    values, spellings = np.full(shape, np.nan), np.zeros(shape, np.int32)
    values.put(places, rows.values)
    spellings.put(places, rows.spellings)
    return Cells(list(positions), values, spellings, rows.words, "records")


def _matrix(x: Raw, y: Raw | None, limits: Limits, pointer: str) -> Cells:
    rows = scan_rows(x, OPEN_ARRAY, limits, f"{pointer}/X")
    width = int(rows.widths[0]) if len(rows.widths) else 0
    values, spellings = rows.grid(width, "the first has")
    names = [f"x{position}" for position in range(width)]
    if y is None:
        return Cells(names, values, spellings, rows.words, "matrix")

    check_shape(len(values), width + 1, limits, pointer)
    target = scan_rows(y, OPEN_ARRAY, limits, f"{pointer}/y", is_column=True)
    if len(target.values) != len(values):
        detail = f"'X' has {len(values)} rows but 'y' has {len(target.values)}. Send one for each."
        raise UnusableError("ragged_row", detail, f"{pointer}/y")
    joined = np.zeros((len(values), width + 1), np.int32)
    if spellings.any() or target.spellings.any():
        joined[:, :-1] = spellings
        joined[:, -1] = target.spellings + len(rows.words) * (target.spellings > 0)
    values = np.column_stack([values, target.values])
    return Cells([*names, "y"], values, joined, rows.words + target.words, "matrix", None, "y")
