"""An uploaded file, told by its first bytes and not by its name."""

import gzip
import io
import re
import zlib
from pathlib import PureWindowsPath

import pyarrow as pa

from foldwise import memory
from foldwise.data.table import Table
from foldwise.errors import UnparseableError, UnsupportedFormatError
from foldwise.ingest.arrow import read_arrow
from foldwise.ingest.bounds import check_bytes
from foldwise.ingest.cells import Cells
from foldwise.ingest.delimited import read_delimited
from foldwise.ingest.json_text import DATASET_KEYS, Buffer, Members, split_object
from foldwise.ingest.kinds import typed_table
from foldwise.ingest.layout import without_margins
from foldwise.ingest.parquet import read_parquet
from foldwise.ingest.totals import without_totals
from foldwise.ingest.workbook import read_workbook
from foldwise.limits import Limits

_GZIP_BLOCK_BYTES = 2**20
_START_BYTES = 512
_LONGEST_NAME = 255
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')  # An object, or an array of records.
_DOCUMENT = "The file is a document or an image. Send the table as CSV, TSV, Parquet or xlsx."
# A declaration, a tag with an attribute, or nested tags. <DATE> may be a column's name.
_MARKUP = rb"(\xef\xbb\xbf)?\s*<([!?]|(?i:html|svg)\b|[\w:]+(\s+[\w:-]+\s*=|>[ \r\n]*<[^\t,;]*</))"
_REFUSALS = {
    rb"\xd0\xcf\x11\xe0": "The file is an old or encrypted Excel workbook. Save it as xlsx or CSV.",
    rb"%PDF-|%!PS|\x89PNG|\xff\xd8\xff|\{\\rtf": _DOCUMENT,
    _MARKUP: _DOCUMENT,
    rb"\s*\[\s*[\[{]": 'The file is a JSON array, but not of records. Wrap it as {"X": […]}.',
    rb"(@[^\r\n,\t]{0,255}|[^\r\n,;\t]*\.(csv|tsv|txt|xlsx|parquet|gz))\Z": "The field holds a "
    "file's name, not its contents. With curl, write -F dataset=@data.csv.",
}


def read_file(
    content: Buffer | pa.Table, encoding: str | None, limits: Limits, pointer: str
) -> Table | Members:
    """The file's table, or its members if it holds one of the JSON forms."""
    if isinstance(content, pa.Table):
        cells = read_arrow(content, limits, pointer)
    else:
        content = bytes(content)
        if content.startswith(b"\x1f\x8b"):
            content = gunzip(content, limits, pointer)
            memory.hold(len(content))
        if _JSON.match(content):
            return split_object(content, DATASET_KEYS, limits, pointer)
        cells = _read_cells(content, encoding, limits, pointer)
    return without_totals(typed_table(without_margins(cells, pointer), pointer))


def _read_cells(content: bytes, encoding: str | None, limits: Limits, pointer: str) -> Cells:
    for pattern, detail in _REFUSALS.items():
        if re.match(pattern, content[:_START_BYTES]):
            raise UnsupportedFormatError("unsupported_file", detail, pointer)
    if content.startswith(b"PAR1") and b"\0" in content:  # Text may start with PAR1 too.
        return read_parquet(content, limits, pointer)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, limits, pointer)
    return read_delimited(content, encoding, limits, pointer)


def shown_name(path: bytes) -> str | None:
    """Without its folders. With no extension it is a client's stand-in, such as "blob"."""
    name = PureWindowsPath(path[-_LONGEST_NAME:].decode(errors="replace"))  # Takes either slash.
    return name.name if name.suffix else None


def gunzip(content: Buffer, limits: Limits, pointer: str | None) -> bytes:
    """Stops at the limit, whatever size the data claims."""
    memory.need(2 * len(content))
    file, decoded = gzip.GzipFile(fileobj=io.BytesIO(content)), io.BytesIO()
    try:
        while decoded.write(file.read(_GZIP_BLOCK_BYTES)):
            check_bytes(decoded.tell(), "The gzip data", limits, pointer)
            memory.need(2 * len(content) + decoded.tell())
    except (OSError, EOFError, zlib.error):
        detail = "The gzip data is damaged or cut short. Compress it again, or send it plain."
        raise UnparseableError("invalid_gzip", detail, pointer) from None
    return decoded.getvalue()
