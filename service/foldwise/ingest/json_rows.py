"""A JSON array of rows or of records, decoded by msgspec a piece at a time.

Only one piece's cells are ever Python objects, which take four times the room of an array. On
50,000 × 101 numbers, decoding the array whole takes twice as long, and having msgspec find the
rows, rather than cutting at a bracket, a quarter longer.
"""

import json
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import decode

from foldwise import memory
from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Label, Spellings, escaped
from foldwise.errors import UnusableError
from foldwise.ingest.bounds import check_shape, count_of
from foldwise.ingest.cells import read_scalars
from foldwise.ingest.json_text import UNREADABLE
from foldwise.ingest.numerals import EXACT_INTEGERS
from foldwise.ingest.words import Speller
from foldwise.limits import Limits

_PIECE_BYTES = 2**18
_OBJECTS_A_BYTE, _COPIES_OF_TEXT, _BYTES_A_ROW = 30, 10, 72
_REST_OF_STRING = rb'(?:[^"\\]++|\\.)*+"'


class RowForm(NamedTuple):
    closer: bytes
    numbers: Any  # The type of rows that hold nothing else.
    cells: Any


ARRAYS = RowForm(rb"\]", list[list[float | None]], list[list[Label | None]])
RECORDS = RowForm(rb"\}", list[dict[str, float | None]], list[dict[str, Label | None]])


class Piece(NamedTuple):
    rows: list[Any]
    widths: Ints
    values: Floats  # One row after another.
    spellings: Spellings | None  # None if all are 0.


def read_pieces(
    array: Raw, form: RowForm, words: Speller, limits: Limits, pointer: str
) -> Iterator[Piece]:
    """`array` is known to be valid JSON."""
    text, done = memoryview(array)[1:-1], 0
    while text:
        for end in _possible_ends(text, form.closer):
            check_shape(0, count_of(ord(","), text[_PIECE_BYTES:end]), limits, pointer)
            memory.need(_OBJECTS_A_BYTE * min(end, _PIECE_BYTES) + _COPIES_OF_TEXT * end)
            try:
                piece = _piece(part := b"".join([b"[", text[:end], b"]"]), form, words)
                break
            except (ValidationError, UnicodeDecodeError):
                raise first_fault(array, form, pointer, done) from None
            except DecodeError:
                continue
        else:
            raise first_fault(array, form, pointer, done)
        check_shape(0, int(piece.widths.max(initial=0)), limits, pointer)
        if form is RECORDS:
            _check_keys(part, piece.widths, done, pointer)
        yield piece
        comma = re.compile(b",|$").search(text, end)
        text, done = text[comma.end() if comma else end :], done + len(piece.rows)


def _possible_ends(text: memoryview, closer: bytes) -> Iterator[int]:
    """A closing bracket some way in; then, in case that was in a string, the next that is not."""
    found = re.compile(closer).search(text, _PIECE_BYTES)
    yield (end := found.end() if found else len(text))
    to_row_end = rb'%b(?:[^"%b]++|"%b)*+.' % (_REST_OF_STRING, closer, _REST_OF_STRING)
    if found := re.compile(to_row_end).match(text, end):
        yield found.end()


def _piece(text: bytes, form: RowForm, words: Speller) -> Piece:
    def decoded(kind: Any) -> tuple[list[Any], Ints, list[Any]]:
        rows = decode(text, type=kind)
        cells: list[Any] = reduce(iadd, map(dict.values, rows) if form is RECORDS else rows, [])
        return rows, np.fromiter(map(len, rows), np.int64, len(rows)), cells

    with suppress(ValidationError):
        rows, widths, cells = decoded(form.numbers)
        # Packing saves a tenth of the time, but takes no None.
        if ord("n") in text:  # Perhaps a null.
            values = np.fromiter(cells, np.float64, len(cells))
        else:
            values = np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells))
        if not (abs(values) >= EXACT_INTEGERS).any():
            return Piece(rows, widths, values, None)
    rows, widths, cells = decoded(form.cells)
    return Piece(rows, widths, *read_scalars(cells, words))


def _check_keys(text: bytes, widths: Ints, done: int, pointer: str) -> None:
    """msgspec keeps the last of a repeated key. Then there are more colons and commas than keys."""
    keys = widths.sum()
    if keys != count_of(ord(":"), text) and widths.clip(1).sum() != count_of(ord(","), text) + 1:
        for row in done + np.flatnonzero(json.loads(text, object_pairs_hook=len) != widths):
            detail = f"Record {row} (counting from 0) repeats a key. Give each key once."
            raise UnusableError("duplicate_column", detail, f"{pointer}/{row}")


def first_fault(array: Raw, form: RowForm | None, pointer: str, start: int = 0) -> UnusableError:
    """Why an array of rows, or with no `form` of cells, cannot be decoded."""
    memory.need(_BYTES_A_ROW * count_of(form.closer[-1] if form else ord(","), array))
    for index, row in enumerate(decode(array, type=list[Raw])[start:], start):
        place = f"{pointer}/{index}"
        cells: Any = {None: row}
        try:
            if form:
                found: Any = decode(row, type=dict[str, Raw] if form is RECORDS else list[Raw])
                cells = found if form is RECORDS else dict(enumerate(found))
        except UNREADABLE:
            shape = "an object with UTF-8 keys" if form is RECORDS else "an array of cells"
            return UnusableError("invalid_dataset", f"{place} must be {shape}.", place)
        for key, cell in cells.items():
            try:
                decode(cell, type=Label | None)
            except UNREADABLE:
                place += "" if key is None else f"/{escaped(key)}"
                code = "invalid_dataset" if memoryview(cell)[0] in b"[{" else "invalid_cell"
                allowed = "a number that a 64-bit float can hold, UTF-8 text, true, false or null"
                return UnusableError(code, f"{place} must be {allowed}.", place)
    detail = "A record repeats a key. Give each key once."  # And its last value hid the fault.
    return UnusableError("duplicate_column", detail, pointer)
