"""A JSON array of rows or of records, decoded by msgspec a piece at a time.

Only one piece's cells are ever Python objects, which take four times the room of an array.
"""

import json
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw
from msgspec.json import Decoder

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Label, Spellings
from foldwise.errors import FoldwiseError, UnparseableError, UnusableError
from foldwise.ingest.bounds import check_cells, check_shape, count_of
from foldwise.ingest.cells import EXACT_INTEGERS, Numbering, read_scalars
from foldwise.ingest.json_text import UNREADABLE, escaped
from foldwise.limits import Limits

_PIECE_BYTES = 2**18
_REST_OF_STRING = rb'(?:[^"\\]++|\\.)*+"'
_CELL: Any = Decoder(Label | None)


class RowForm:
    """How rows of one kind end, and are decoded."""

    def __init__(self, name: str, closer: bytes, row_of: Any) -> None:
        self.name = name
        self.end = re.compile(closer)
        self.end_from_string = re.compile(
            rb'%b(?:[^"%b]++|"%b)*+.' % (_REST_OF_STRING, closer, _REST_OF_STRING)
        )
        self.numbers: Any = Decoder(GenericAlias(list, row_of(float | None)))
        self.cells: Any = Decoder(GenericAlias(list, row_of(Label | None)))
        self.raw_cells: Any = Decoder(row_of(Raw))


ARRAYS = RowForm("an array of cells", rb"\]", lambda cell: GenericAlias(list, cell))
RECORDS = RowForm("an object", rb"\}", lambda cell: GenericAlias(dict, (str, cell)))


@dataclass(frozen=True)
class Piece:
    rows: list[Any]
    text: bytes
    widths: Ints
    values: Floats  # One row after another.
    spellings: Spellings | None  # None if all are 0.


def most_cells(array: Raw, limits: Limits, pointer: str) -> int:
    """A bound that costs no decoding, and is exact unless strings hold commas."""
    if memoryview(array)[0] != ord("["):
        raise UnusableError("invalid_dataset", f"{pointer} must be an array.", pointer)
    count = count_of(ord(","), array) + 1
    check_cells(count, limits, pointer)
    return count


def read_pieces(
    array: Raw, form: RowForm, words: Numbering, limits: Limits, pointer: str
) -> Iterator[Piece]:
    """`array` is known to be valid JSON."""
    text, done = memoryview(array)[1:-1], 0

    def read(end: int) -> Piece:
        check_shape(0, count_of(ord(","), text[_PIECE_BYTES:end]), limits, pointer)
        return _piece(b"".join([b"[", text[:end], b"]"]), form, words)

    while True:
        found = form.end.search(text, _PIECE_BYTES)
        end = found.end() if found else len(text)
        try:
            try:
                piece = read(end)
            except msgspec.DecodeError as error:
                if isinstance(error, msgspec.ValidationError):
                    raise
                found = form.end_from_string.match(text, end)  # That bracket was in a string.
                piece = read(end := found.end() if found else len(text))
        except UNREADABLE:
            raise _faulty_row(array, done, form, pointer) from None
        check_shape(0, int(piece.widths.max(initial=0)), limits, pointer)
        if form is RECORDS:
            _check_keys(piece, done, pointer)
        yield piece
        if not (comma := re.compile(b",").search(text, end)):
            return
        text, done = text[comma.end() :], done + len(piece.rows)


def _piece(text: bytes, form: RowForm, words: Numbering) -> Piece:
    def decoded(decoder: Decoder[Any]) -> tuple[list[Any], Ints, list[Any]]:
        rows = decoder.decode(text)
        cells: list[Any] = reduce(iadd, map(dict.values, rows) if form is RECORDS else rows, [])
        return rows, np.fromiter(map(len, rows), np.int64, len(rows)), cells

    with suppress(msgspec.ValidationError):
        rows, widths, cells = decoded(form.numbers)
        if ord("n") in text:  # Perhaps a null. Packing is faster, but takes no None.
            values = np.fromiter(cells, np.float64, len(cells))
        else:
            values = np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells))
        if not (abs(values) >= EXACT_INTEGERS).any():
            return Piece(rows, text, widths, values, None)
    rows, widths, cells = decoded(form.cells)
    return Piece(rows, text, widths, *read_scalars(cells, words))


def read_column(array: Raw, words: Numbering, pointer: str) -> tuple[Floats, Spellings]:
    try:
        return read_scalars(msgspec.json.decode(array, type=list[Label | None]), words)
    except UNREADABLE:
        cells = enumerate(msgspec.json.decode(array, type=list[Raw]))
        raise next(_faulty_cells(cells, pointer)) from None


def _check_keys(piece: Piece, done: int, pointer: str) -> None:
    """msgspec keeps the last of a repeated key. Then there are more colons and commas than keys."""
    if piece.widths.sum() == count_of(ord(":"), piece.text):
        return
    if piece.widths.clip(1).sum() == count_of(ord(","), piece.text) + 1:
        return
    repeats = np.flatnonzero(json.loads(piece.text, object_pairs_hook=len) != piece.widths)
    if len(repeats):
        detail = f"Record {done + repeats[0]} (counting from 0) repeats a key. Give each key once."
        raise UnusableError("duplicate_column", detail, f"{pointer}/{done + repeats[0]}")


def _faulty_row(array: Raw, start: int, form: RowForm, pointer: str) -> FoldwiseError:
    for index, row in enumerate(msgspec.json.decode(array, type=list[Raw])[start:], start):
        place = f"{pointer}/{index}"
        try:
            cells = form.raw_cells.decode(row)
        except msgspec.ValidationError:
            return UnusableError("invalid_dataset", f"{place} must be {form.name}.", place)
        except UNREADABLE:
            detail = "A column's name is not UTF-8 text. Encode the JSON as UTF-8."
            return UnparseableError("invalid_json", detail, pointer)
        for error in _faulty_cells(cells.items() if form is RECORDS else enumerate(cells), place):
            return error
    detail = "A record repeats a key. Give each key once."  # And its last value hid the fault.
    return UnusableError("duplicate_column", detail, pointer)


def _faulty_cells(cells: Iterable[tuple[int | str, Raw]], pointer: str) -> Iterator[FoldwiseError]:
    for key, cell in cells:
        try:
            _CELL.decode(cell)
        except UNREADABLE:
            place = f"{pointer}/{escaped(key)}"
            if memoryview(cell)[0] in b"[{":
                detail = f"{place} must be a number, a string, true, false or null."
                yield UnusableError("invalid_dataset", detail, place)
            else:
                detail = f"{place} is neither UTF-8 text nor a number that a 64-bit float can hold."
                yield UnusableError("invalid_cell", f"{detail} If it is missing, send null.", place)
