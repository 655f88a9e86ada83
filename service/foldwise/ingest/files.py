"""An uploaded file, told by its first bytes and not by its name."""

import gzip
import io
import re
import zlib

from foldwise.data.table import Table
from foldwise.errors import UnparseableError, UnsupportedFormatError
from foldwise.ingest.bounds import check_bytes
from foldwise.ingest.cells import typed_table
from foldwise.ingest.delimited import read_delimited
from foldwise.ingest.json_text import DATASET_KEYS, Buffer, Members, split_object
from foldwise.ingest.layout import without_margins
from foldwise.ingest.parquet import read_parquet
from foldwise.ingest.workbook import read_workbook
from foldwise.limits import Limits

_GZIP_BLOCK = 2**22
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


def read_file(content: Buffer, limits: Limits, pointer: str) -> Table | Members:
    """The file's table, or its members if it holds one of the JSON forms."""
    view = memoryview(content)
    if bytes(view[:2]) == b"\x1f\x8b":
        view = memoryview(gunzip(view, limits, pointer))
    start = bytes(view[:512])
    if _JSON_OBJECT.match(start):
        return split_object(view, DATASET_KEYS, limits, pointer)
    for pattern, detail in _REFUSALS.items():
        if re.match(pattern, start):
            raise UnsupportedFormatError("unsupported_file", detail, pointer)
    cells = _READERS.get(start[:4], read_delimited)(view, limits, pointer)
    return typed_table(without_margins(cells, pointer), pointer)


def gunzip(content: Buffer, limits: Limits, pointer: str | None) -> Buffer:
    """Stops at the limit, whatever size the data claims."""
    decoded = bytearray()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            while block := file.read(_GZIP_BLOCK):
                check_bytes(len(decoded) + len(block), "The gzip data", limits, pointer)
                decoded += block
    except (OSError, EOFError, zlib.error):
        detail = "The gzip data is damaged or cut short. Compress it again, or send it plain."
        raise UnparseableError("invalid_gzip", detail, pointer) from None
    return decoded
