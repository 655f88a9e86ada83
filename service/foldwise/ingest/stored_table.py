"""A table as bytes that open without parsing a cell or copying an array.

Version 2, little-endian: "FWTABLE\\0"; the version and the header's length, as uint64; a JSON
header, padded with spaces to a multiple of 64 bytes from the start; `values` as row-major float64;
then the spellings of each column that has them, as int32. Version 1 lacks the end of the header.
"""

import hashlib
import re
import struct
from dataclasses import replace
from mmap import mmap

import msgspec
import numpy as np

from foldwise.data.table import BARE, BadCell, Column, Form, Kind, Label, Mark, Notation, Table
from foldwise.fields import notice

_MAGIC, _VERSION, _ALIGNMENT = b"FWTABLE\0", 2, 64
_PREFIX = struct.Struct("<8sQQ")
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
    file_name: str | None = None


def dump_table(table: Table) -> bytes:
    columns = [(c.name, c.kind, c.spellings is not None, c.fault) for c in table.columns]
    header = msgspec.json.encode(
        _Header(
            table.row_count,
            columns,
            list(table.words),
            table.form,
            table.default_target,
            tuple((own.code, own.message) for own in table.notices),
            {c.name: c.notation for c in table.columns if c.notation != BARE},
            table.decimal_mark,
            table.index_names,
            table.filler_rows,
            table.file_name,
        )
    )
    header += b" " * (-(_PREFIX.size + len(header)) % _ALIGNMENT)
    arrays = [np.ascontiguousarray(table.values, "<f8")] + [
        np.ascontiguousarray(column.spellings, "<i4")
        for column in table.columns
        if column.spellings is not None
    ]
    return b"".join(
        [_PREFIX.pack(_MAGIC, _VERSION, len(header)), header, *(a.data for a in arrays)]
    )


def load_table(buffer: bytes | memoryview | mmap) -> Table:
    """The table's arrays are read-only views of `buffer`. Raises ValueError if it is damaged."""
    view = memoryview(buffer).toreadonly()
    if len(view) < _PREFIX.size or view[: len(_MAGIC)] != _MAGIC:
        raise ValueError("These bytes are not a stored table.")
    _, version, length = _PREFIX.unpack_from(view)
    if version not in (1, _VERSION):
        raise ValueError(f"This table has format version {version}: it needs a later Foldwise.")
    start = _PREFIX.size + length
    try:
        header = msgspec.json.decode(view[_PREFIX.size : start], type=_Header)
        values = np.frombuffer(view, "<f8", header.rows * len(header.columns), start)
        spelled_count = sum(is_spelled for _, _, is_spelled, _ in header.columns)
        rest = np.frombuffer(view[start + values.nbytes :], "<i4")
        spellings = iter(rest.reshape(spelled_count, header.rows))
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
        words=header.words,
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
