"""An Arrow table as cells, whether it came from a frame or from a Parquet file."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from foldwise import memory
from foldwise.data.arrays import Floats
from foldwise.data.table import Spellings
from foldwise.errors import quoted
from foldwise.fields import notice
from foldwise.ingest.bounds import CELL_BYTES, check_shape
from foldwise.ingest.cells import Cells, read_scalars
from foldwise.ingest.numerals import EXACT_INTEGERS
from foldwise.ingest.words import Speller
from foldwise.limits import Limits

_JSON = msgspec.json.Encoder(decimal_format="number")
_TOO_LARGE_FOR_A_FLOAT = "1e999"
_AT_ONCE = 2**16  # Cells as Python objects.
_BYTES_A_ROW, _BYTES_AN_ENTRY = 80, 80  # The last, of a dictionary.
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class _PandasMetadata(msgspec.Struct):
    index_columns: list[Any]


def read_arrow(table: pa.Table, limits: Limits, pointer: str) -> Cells:
    """A table in memory, read as it would be from a Parquet file."""
    check_shape(table.num_rows, table.num_columns, limits, pointer)
    kept = [at for at, field in enumerate(table.schema) if holds_cells(field.type)]
    left_out = [field.name for field in table.schema if not holds_cells(field.type)]
    return as_cells(table.select(kept), left_out)


def holds_cells(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return holds_cells(kind.value_type)
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view(), pa.uuid())
    return is_text or pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind == pa.null()


def as_cells(table: pa.Table, left_out: list[str]) -> Cells:
    """`left_out` names the columns that held no cells."""
    # Arrow lends its floats; other columns are converted, and then all are laid out by rows.
    converted = sum(
        c.type != pa.float64() or c.null_count > 0 or c.num_chunks > 1 for c in table.columns
    )
    rows, width = table.shape
    memory.hold(rows * (CELL_BYTES * width + 8 * converted + _BYTES_A_ROW))
    spellings, words, columns = np.zeros(table.shape, np.int32), Speller(), []
    for position, column in enumerate(table.columns):
        numbers, own = _column_cells(column, words)
        columns.append(numbers)
        if own is not None:
            spellings[:, position] = own
    names, values = [name.strip() for name in table.column_names], np.empty(table.shape)
    if values.size:
        values = np.asarray(pa.record_batch(columns, names).to_tensor())
    kinds = zip(names, table.schema.types, strict=True)
    ticks = {name: _TICKS[kind.unit] for name, kind in kinds if pa.types.is_duration(kind)}
    cells = Cells(names, values, spellings, words.finish(spellings), "typed_file")
    cells.ticks, cells.index_names = ticks, _index_names(table.schema)
    if left_out:
        some = ", ".join(map(quoted, left_out[:5]))
        message = f"Columns of lists, structures or bytes were left out, among them {some}."
        cells.notices.append(notice("column_dropped", message))
    return cells


def _index_names(schema: pa.Schema) -> tuple[str, ...]:
    """From pandas' metadata, where a range of numbers is an object and has no column."""
    try:
        pandas = msgspec.json.decode((schema.metadata or {})[b"pandas"], type=_PandasMetadata)
    except (KeyError, ValueError, RecursionError):
        return ()
    return tuple(name for name in pandas.index_columns if isinstance(name, str))


def _column_cells(column: pa.ChunkedArray, words: Speller) -> tuple[Floats, Spellings | None]:
    kind = column.type
    if pa.types.is_floating(kind):
        numbers = column.to_numpy().astype(np.float64, copy=False)
        if not (is_infinite := np.isinf(numbers)).any():
            return numbers, None
        word = words.of([_TOO_LARGE_FOR_A_FLOAT])[0]
        return np.where(is_infinite, np.nan, numbers), is_infinite * word
    if pa.types.is_duration(kind):
        return column.cast(pa.int64()).to_numpy() / _TICKS[kind.unit], None
    if pa.types.is_decimal(kind) and kind.bit_width < 128:  # Arrow cannot yet hash these.
        column = column.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_integer(kind):
        numbers = column.to_numpy().astype(np.float64)
        if not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return numbers, None

    # Anything else is read as JSON would carry it, once for each distinct cell.
    step = len(column) + 1 if pa.types.is_dictionary(kind) else _AT_ONCE
    parts = (column.slice(start, step) for start in range(0, max(len(column), 1), step))
    values, spellings = zip(*(_as_json_would(part, words) for part in parts), strict=True)
    return np.concatenate(values), np.concatenate(spellings)


def _as_json_would(column: pa.ChunkedArray, words: Speller) -> tuple[Floats, Spellings]:
    distinct, indices = _distinct(column)
    values, spellings = np.full(len(distinct) + 1, np.nan), np.zeros(len(distinct) + 1, np.int32)
    for start in range(0, len(distinct), _AT_ONCE):
        scalars = msgspec.json.decode(_JSON.encode(distinct.slice(start, _AT_ONCE).to_pylist()))
        place = slice(start, start + len(scalars))
        values[place], spellings[place] = read_scalars(scalars, words)
    return values[indices], spellings[indices]


def _distinct(column: pa.ChunkedArray) -> tuple[pa.Array, Any]:
    """The distinct cells, and each row's index among them: -1 where it is null."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # In UTC.
    if pa.types.is_temporal(column.type) or column.type == pa.null():
        column = column.cast(pa.large_string())
    if column.type == pa.uuid() or not len(column):
        return column.combine_chunks(), np.arange(len(column))
    encoded = column.dictionary_encode()
    entries = min(sum(len(chunk.dictionary) for chunk in encoded.chunks), len(column))
    memory.need(_BYTES_AN_ENTRY * entries + 2 * encoded.get_total_buffer_size())
    encoded = encoded.unify_dictionaries().combine_chunks()
    encoded.validate(full=True)
    return encoded.dictionary, encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
