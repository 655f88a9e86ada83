"""Parquet files, read by Arrow once it is known that their contents fit the limits."""

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise import memory
from foldwise.errors import UnparseableError
from foldwise.ingest.arrow import as_cells, holds_cells
from foldwise.ingest.bounds import check_bytes, check_shape
from foldwise.ingest.cells import Cells
from foldwise.limits import Limits
from foldwise.parallel import core_count

_BYTES_A_COLUMN, _BYTES_A_ROW = 12 * 2**10, 80


def read_parquet(content: bytes, limits: Limits, pointer: str) -> Cells:
    try:
        return as_cells(*_read(pa.py_buffer(content), limits, pointer))
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        detail = "The Parquet file is damaged, cut short or encrypted. Write it again."
        raise UnparseableError("invalid_file", detail, pointer) from None


def _read(buffer: pa.Buffer, limits: Limits, pointer: str) -> tuple[pa.Table, list[str]]:
    """The columns that hold cells, and the names of the others."""
    metadata = pq.read_metadata(pa.BufferReader(buffer))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
    check_shape(rows, metadata.num_columns, limits, pointer)
    check_bytes(encoded := sum(g.total_byte_size for g in groups), "The file", limits, pointer)
    schema = metadata.schema.to_arrow_schema()
    kept = [field for field in schema if holds_cells(field.type)]
    widths = (field.type.bit_width for field in kept if pa.types.is_primitive(field.type))
    check_bytes(fixed := rows * sum(widths) // 8, "The file", limits, pointer)

    # Text stays a dictionary, however often it repeats. Text stored as differences cannot, and
    # may grow without bound, so it is read in smaller batches.
    texts = [
        at for at, column in enumerate(metadata.schema) if column.physical_type == "BYTE_ARRAY"
    ]
    chunks = [(at, group.column(at)) for group in groups for at in texts]
    growing = [(at, c) for at, c in chunks if any("DELTA" in name for name in c.encodings)]
    longest = sum(chunk.total_uncompressed_size for _, chunk in growing) or 1
    batch_rows = max(16, limits.max_body_bytes // longest if growing else rows)
    as_dictionary = list(set(texts) - {at for at, _ in growing})
    in_text = sum(chunk.total_uncompressed_size for _, chunk in chunks)
    others = len(kept) - sum(pa.types.is_primitive(field.type) for field in kept)
    memory.hold(fixed + 4 * rows * others + 2 * in_text + _BYTES_A_COLUMN * len(kept))
    memory.need(len(buffer) + encoded + 2 * in_text + _BYTES_A_ROW * rows)
    file = pq.ParquetFile(
        pa.BufferReader(buffer),
        metadata=metadata,
        read_dictionary=as_dictionary,
        coerce_int96_timestamp_unit="us",  # As nanoseconds, years past 2262 wrap around.
    )

    names = None if len(kept) == len(schema) else [field.name for field in kept]
    batches, size = [], 0
    for batch in file.iter_batches(
        min(batch_rows, rows + 1), columns=names, use_threads=core_count() > 1
    ):
        size += batch.get_total_buffer_size() if growing else 0
        check_bytes(size, "The file", limits, pointer)
        memory.hold(batch.get_total_buffer_size() if growing else 0)
        batches.append(batch)
    table = pa.Table.from_batches(batches) if batches else pa.table({})
    return table, [field.name for field in schema if not holds_cells(field.type)]
