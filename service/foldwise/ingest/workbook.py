"""Excel workbooks, read by calamine once it is known that their contents fit the limits."""

import io
import re
import zipfile
import zlib
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise.data.arrays import Ints
from foldwise.data.table import level_key
from foldwise.errors import UnparseableError, UnsupportedFormatError, quoted
from foldwise.ingest.bounds import check_bytes, check_shape
from foldwise.ingest.cells import Cells
from foldwise.ingest.json_dataset import scan_rows
from foldwise.ingest.layout import HEAD_ROWS, Notices, find_header
from foldwise.ingest.scan.json_rows import OPEN_ARRAY
from foldwise.limits import Limits

_DAMAGE = (zipfile.BadZipFile, zlib.error, CalamineError, EOFError, RuntimeError, ValueError)
# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\b(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]+)(\d+))?+[^<>]*+(?<!/)>"""
)
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr\s*=\s*["'](\d{1,12}))?""")
_CELL = re.compile(rb"<(?:\w+:)?c\b")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_USE = re.compile(rb"""t\s*=\s*["']s["'][^<]*<(?:\w+:)?v[^>]*>\s*(\d{1,9})""")
_XML_BLOCK = 2**22


def read_workbook(content: memoryview, limits: Limits, pointer: str) -> Cells:
    file = io.BytesIO(content)
    try:
        with zipfile.ZipFile(file) as archive:
            _check_contents(archive, limits, pointer)
        file.seek(0)
        rows, notices = _first_sheet(CalamineWorkbook.from_filelike(file))
    except _DAMAGE:
        detail = "The workbook is damaged or encrypted. Save it again as xlsx, or as CSV."
        raise UnparseableError("invalid_file", detail, pointer) from None

    head = [[level_key(cell, as_written=True) for cell in row] for row in rows[:HEAD_ROWS]]
    header, more_notices = find_header(head, pointer)
    names = [
        cell.strip() if isinstance(cell, str) else name
        for cell, name in zip(rows[header], head[header], strict=True)
    ]
    data = [row for row in rows[header + 1 :] if row.count("") < len(row)]
    scanned = scan_rows(msgspec.json.encode(data), OPEN_ARRAY, limits, pointer)
    values, spellings = scanned.grid(len(names), "the header has")
    return Cells(
        names, values, spellings, scanned.words, "typed_file", notices=notices + more_notices
    )


def _first_sheet(workbook: CalamineWorkbook) -> tuple[list[list[Any]], Notices]:
    """The rows of the first visible sheet that has any."""
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if rows := sheet.to_python(skip_empty_area=False):
            message = f"Only the sheet {quoted(name)} was read. To use another, move it first."
            return rows, [("other_sheets_ignored", message)] * (name != names[-1])
    return [], []


def _check_contents(archive: zipfile.ZipFile, limits: Limits, pointer: str) -> None:
    """calamine fills the rectangle that a sheet's cells span, and copies each shared string."""
    parts = archive.infolist()
    if not any(part.filename == "xl/workbook.xml" for part in parts):
        detail = "The file is a zip archive but not xlsx. Send CSV, TSV, Parquet, xlsx or gzip."
        raise UnsupportedFormatError("unsupported_file", detail, pointer)
    size = sum(part.file_size for part in parts)
    check_bytes(size, "The workbook", limits, pointer)

    # Reading a part also checks that it is no longer than it claims.
    texts = [_read(archive, part) for part in parts]
    lengths = np.zeros(1, np.int64)
    for part, text in zip(parts, texts, strict=True):
        if part.filename.lower().endswith("sharedstrings.xml"):
            starts = np.fromiter((at.start() for at in _SHARED_STRING.finditer(text)), np.int64)
            lengths = np.diff(starts, append=[len(text), len(text)])
    for text in texts:
        if b"sheetData" in text:
            _check_sheet(text, lengths, limits, pointer)


def _check_sheet(text: bytes, shared_lengths: Ints, limits: Limits, pointer: str) -> None:
    rows = columns = copied = 0
    has_unplaced_cells = False
    # A block at a time, from the end, where a far cell is.
    cuts = [text.rfind(b"<row", 0, at) + 1 for at in range(0, len(text), _XML_BLOCK)]
    for end, start in pairwise([len(text), *reversed(cuts)]):
        places = _FILLED_CELL.findall(text, start, end)
        letters, numbers = map(set, zip(*places, strict=True)) if places else (set(), set())
        has_unplaced_cells |= b"" in letters
        rows = max([rows, *(int(number[:12] or 0) for number in numbers)])
        columns = max([columns, *map(_column_number, letters)])
        check_shape(rows - 1, columns, limits, pointer)
        uses = np.array(_SHARED_USE.findall(text, start, end), "S9").astype(np.int64)
        copied += int(shared_lengths.take(uses, mode="clip").sum())
        check_bytes(copied, "The workbook's text", limits, pointer)
    if has_unplaced_cells:  # Each follows the one before it, as does a row without a number.
        pieces = _ROW.split(text)
        for number in pieces[1::2]:
            rows = max(rows, int(number)) if number else rows + 1
        columns += max(len(_CELL.findall(row)) for row in pieces[::2])
        check_shape(rows - 1, columns, limits, pointer)


def _read(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    with archive.open(part) as file:
        return file.read(part.file_size + 1)


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters.upper()[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number
