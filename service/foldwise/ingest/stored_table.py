"""A table as bytes that open without parsing a cell or copying an array.

Version 2, little-endian: "FWTABLE\\0"; the version and the header's length, as uint64; a JSON
header, padded with spaces to a multiple of 64 bytes from the start; `values` as row-major float64;
then the spellings of each column that has them, as int32; then any words in bulk, which come before
the header's own: padding to 8 bytes, their offsets as int64, and their UTF-8 text. Version 1 lacks
the end of the header.
"""

import hashlib
import re
import struct
from dataclasses import replace
from mmap import mmap
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise import memory
from foldwise.data.table import BARE, BadCell, Column, Form, Kind, Label, Mark, Notation, Table
from foldwise.fields import notice
from foldwise.ingest.bounds import table_bytes
from foldwise.ingest.words import Words

_MAGIC, _VERSION, _ALIGNMENT = b"FWTABLE\0", 2, 64
_PREFIX = struct.Struct("<8sQQ")
_BYTES_A_HEADER_BYTE = 8  # As Python objects.
_UNKNOWN = Notation(unit=None)


class _Header(msgspec.Struct):
    rows: int
    columns: list[tuple[str, Kind, bool, BadCell | None]]  # The flag: whether it has spellings.
    words: list[Label]
    form: Form
    default_target: str | None
    notices: tuple[tuple[str, str], ...]
    notations: dict[str, Notation] = {}  # Of the columns that are not bare numbers.
    decimal_mark: Mark | None = None
    index_names: tuple[str, ...] = ()
    filler_rows: tuple[int, ...] = ()
    bulk: tuple[int, int] = (0, 0)  # How many words are in bulk, and the bytes of their text.
    file_name: str | None = None


def make_room_to_dump(table: Table) -> None:
    spelled = sum(column.spellings is not None for column in table.columns)
    memory.need(table_bytes(table) + 4 * table.row_count * spelled)


def dump_table(table: Table) -> bytes:
    columns = [(c.name, c.kind, c.spellings is not None, c.fault) for c in table.columns]
    spelled = [column.spellings for column in table.columns if column.spellings is not None]
    make_room_to_dump(table)
    words = Words.of(table.words)
    offsets, text = _bulk_parts(words.bulk)
    header = msgspec.json.encode(
        _Header(
            table.row_count,
            columns,
            words.others,
            table.form,
            table.default_target,
            tuple((own.code, own.message) for own in table.notices),
            {c.name: c.notation for c in table.columns if c.notation != BARE},
            table.decimal_mark,
            table.index_names,
            table.filler_rows,
            (len(words.bulk), len(text)),
            table.file_name,
        )
    )
    header += b" " * (-(_PREFIX.size + len(header)) % _ALIGNMENT)
    arrays = [np.ascontiguousarray(table.values, "<f8")]
    arrays += [np.ascontiguousarray(spellings, "<i4") for spellings in spelled]
    if len(words.bulk):
        arrays += [np.zeros(table.row_count * len(spelled) % 2, "<i4"), offsets, text]
    return b"".join(
        [_PREFIX.pack(_MAGIC, _VERSION, len(header)), header, *(a.data for a in arrays)]
    )


def _bulk_parts(bulk: pa.LargeStringArray) -> tuple[NDArray[Any], NDArray[Any]]:
    _, offsets, text = bulk.buffers()
    ends = np.frombuffer(offsets, "<i8", len(bulk) + 1)
    return ends, np.frombuffer(text, np.uint8, ends[-1])


def _words(header: _Header, rest: memoryview) -> Words:
    """`rest` is what follows the spellings."""
    count, size = header.bulk
    if len(rest) - (count and 8 * (count + 1) + size) not in (0, 4 * bool(count)):
        raise ValueError("Its length is not the header's.")
    if not count:
        return Words(header.words)
    parts = rest[-size - 8 * (count + 1) : -size], rest[-size:]
    return Words(header.words, pa.LargeStringArray.from_buffers(count, *map(pa.py_buffer, parts)))


def load_table(buffer: bytes | memoryview | mmap) -> Table:
    """The table's arrays are read-only views of `buffer`. Raises ValueError if it is damaged."""
    view = memoryview(buffer).toreadonly()
    if len(view) < _PREFIX.size or view[: len(_MAGIC)] != _MAGIC:
        raise ValueError("These bytes are not a stored table.")
    _, version, length = _PREFIX.unpack_from(view)
    if version not in (1, _VERSION):
        raise ValueError(f"This table has format version {version}: it needs a later Foldwise.")
    start = _PREFIX.size + length
    memory.hold(len(view) + _BYTES_A_HEADER_BYTE * min(length, len(view)))
    try:
        header = msgspec.json.decode(view[_PREFIX.size : start], type=_Header)
        values = np.frombuffer(view, "<f8", header.rows * len(header.columns), start)
        spelled_count = sum(is_spelled for _, _, is_spelled, _ in header.columns)
        spelled = np.frombuffer(view, "<i4", spelled_count * header.rows, start + values.nbytes)
        spellings = iter(spelled.reshape(spelled_count, header.rows))
        words = _words(header, view[start + values.nbytes + spelled.nbytes :])
    except ValueError as error:
        raise ValueError("The stored table is damaged or cut short.") from error
    columns = []
    for name, kind, is_spelled, saved in header.columns:
        # Version 1 ended with advice that suits only selections.
        fault = saved and replace(saved, problem=re.sub(", or list the .*", ".", saved.problem))
        notation = header.notations.get(name, _UNKNOWN if version == 1 else BARE)
        columns.append(Column(name, kind, next(spellings) if is_spelled else None, fault, notation))
    return Table(
        tuple(columns),
        values.reshape(header.rows, len(header.columns)),
        default_target=header.default_target,
        words=words,
        form=header.form,
        stored=True,
        notices=tuple(notice(*pair) for pair in header.notices),
        decimal_mark=header.decimal_mark,
        index_names=header.index_names,
        filler_rows=header.filler_rows,
        file_name=header.file_name,
    )


def digest(dumped: bytes) -> str:
    """Of what a dumped table holds, whatever its file was called."""
    start = _PREFIX.size + _PREFIX.unpack_from(dumped)[2]
    header = msgspec.json.decode(dumped[_PREFIX.size : start], type=_Header)
    header.file_name = None
    hashed = hashlib.sha256(msgspec.json.encode(header))
    hashed.update(memoryview(dumped)[start:])
    return hashed.hexdigest()
