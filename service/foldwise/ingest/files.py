"""An uploaded file, told by its first bytes and not by its name."""

import gzip
import io
import re
import zlib

import pyarrow as pa

from foldwise.data.table import Table
from foldwise.errors import UnparseableError, UnsupportedFormatError
from foldwise.ingest.bounds import check_bytes
from foldwise.ingest.delimited import read_delimited
from foldwise.ingest.json_text import DATASET_KEYS, Buffer, Members, split_object
from foldwise.ingest.kinds import typed_table
from foldwise.ingest.layout import without_margins
from foldwise.ingest.parquet import read_arrow, read_parquet
from foldwise.ingest.workbook import read_workbook
from foldwise.limits import Limits

_MOST_GZIP_RATIO = 1032
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_READERS = {b"PAR1": read_parquet, b"PK\x03\x04": read_workbook}
_REFUSALS = {
    rb"\xd0\xcf\x11\xe0": "The file is an old or encrypted Excel workbook. Save it as xlsx or CSV.",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|(?i:\s*<(!doctype|html|\?xml))": "The file is a document or "
    "an image. Send the table as CSV, TSV, Parquet or xlsx.",
    rb"\s*\[\s*[\[{]": 'The file is a JSON array. Wrap it as {"records": […]} or {"X": […]}.',
    rb"@[^\r\n]*\Z|[^\r\n,;\t]*\.(csv|tsv|txt|xlsx|parquet|gz)\Z": "The field holds a file's "
    "name, not its contents. With curl, write -F dataset=@data.csv.",
}


def read_file(content: Buffer | pa.Table, limits: Limits, pointer: str) -> Table | Members:
    """The file's table, or its members if it holds one of the JSON forms."""
    if isinstance(content, pa.Table):
        return typed_table(without_margins(read_arrow(content, limits, pointer), pointer), pointer)
    content = bytes(content)
    if content.startswith(b"\x1f\x8b"):
        content = gunzip(content, limits, pointer)
    start = content[:512]
    if _JSON_OBJECT.match(start):
        return split_object(content, DATASET_KEYS, limits, pointer)
    for pattern, detail in _REFUSALS.items():
        if re.match(pattern, start):
            raise UnsupportedFormatError("unsupported_file", detail, pointer)
    cells = _READERS.get(start[:4], read_delimited)(content, limits, pointer)
    return typed_table(without_margins(cells, pointer), pointer)


def gunzip(content: Buffer, limits: Limits, pointer: str | None) -> bytes:
    """Stops at the limit, whatever size the data claims."""
    most = min(limits.max_body_bytes, _MOST_GZIP_RATIO * len(content))
    try:
        decoded = gzip.GzipFile(fileobj=io.BytesIO(content)).read(most + 1)
    except (OSError, EOFError, zlib.error):
        detail = "The gzip data is damaged or cut short. Compress it again, or send it plain."
        raise UnparseableError("invalid_gzip", detail, pointer) from None
    check_bytes(len(decoded), "The gzip data", limits, pointer)
    return decoded
