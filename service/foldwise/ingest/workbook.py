"""Excel workbooks, read by calamine once it is known that their contents fit the limits."""

import io
import re
import zipfile
import zlib
from itertools import chain, pairwise
from typing import Any

import msgspec
import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise.data.arrays import Ints
from foldwise.data.table import level_key
from foldwise.errors import UnparseableError, UnsupportedFormatError, quoted
from foldwise.fields import Notice, notice
from foldwise.ingest.bounds import check_bytes, check_shape
from foldwise.ingest.cells import Cells, Numbering, read_scalars
from foldwise.ingest.layout import HEAD_ROWS, decimal_mark, empty_row_notices, find_header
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


def read_workbook(content: bytes, limits: Limits, pointer: str) -> Cells:
    file = io.BytesIO(content)
    try:
        with zipfile.ZipFile(file) as archive:
            has_errors = any(b' t="e"' in sheet for sheet in _sheets(archive, limits, pointer))
        file.seek(0)
        rows, notices = _first_table(CalamineWorkbook.from_filelike(file))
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
    mark = decimal_mark([cell for cell in row if isinstance(cell, str)] for row in data[:HEAD_ROWS])
    scalars = chain.from_iterable(msgspec.json.decode(msgspec.json.encode(data)))  # Dates as text.
    values, spellings = read_scalars(scalars, words := Numbering(), mark or ".")
    values, spellings = values.reshape(-1, len(names)), spellings.reshape(-1, len(names))
    notices += more_notices + empty_row_notices(len(rows) - header - 1 - len(data))
    if has_errors:
        message = "The workbook has cells with errors such as #DIV/0!. They count as missing."
        notices.append(notice("error_cells", message))
    return Cells(names, values, spellings, list(words), "typed_file", mark, notices=notices)


def _first_table(workbook: CalamineWorkbook) -> tuple[list[list[Any]], list[Notice]]:
    """The rows of the first visible sheet, passing over any that holds just a note."""
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        is_table = min(sheet.height, sheet.width) > 1
        if is_table or chosen is None or sheet.height > chosen.height:
            chosen = sheet
        if is_table:
            break
    if chosen is None:
        return [], []
    message = f"Only the sheet {quoted(chosen.name)} was read. To use another, move it first."
    notices = [notice("other_sheets_ignored", message)] if len(names) > 1 else []
    return chosen.to_python(skip_empty_area=False), notices


def _sheets(archive: zipfile.ZipFile, limits: Limits, pointer: str) -> list[bytes]:
    """The XML of each sheet, if all are within the limits."""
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
    sheets = [text for text in texts if b"sheetData" in text]
    for sheet in sheets:
        _check_sheet(sheet, lengths, limits, pointer)
    return sheets


def _check_sheet(text: bytes, shared_lengths: Ints, limits: Limits, pointer: str) -> None:
    """calamine fills the rectangle that a sheet's cells span, and copies each shared string."""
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
