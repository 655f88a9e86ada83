"""Whether a workbook's contents fit the limits, judged from its XML before any cell is read."""

import re
import zipfile
from itertools import pairwise

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Ints
from foldwise.errors import UnsupportedFormatError
from foldwise.ingest.bounds import check_bytes, check_shape
from foldwise.limits import Limits

# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\b(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]+)(\d+))?+[^<>]*+(?<!/)>"""
)
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr\s*=\s*["'](\d{1,12}))?""")
_CELL = re.compile(rb"<(?:\w+:)?c\b")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_USE = re.compile(rb"""t\s*=\s*["']s["'][^<]*<(?:\w+:)?v[^>]*>\s*(\d{1,9})""")
_XML_BLOCK = 2**22
_COPIES, _BYTES_A_CELL = 4, 130  # In calamine and in Python.


def checked_parts(archive: zipfile.ZipFile, limits: Limits, pointer: str) -> dict[str, bytes]:
    """Each part by its name, if all are within the limits."""
    parts = archive.infolist()
    if not any(part.filename == "xl/workbook.xml" for part in parts):
        detail = "The file is a zip archive but not xlsx. Send CSV, TSV, Parquet, xlsx or gzip."
        raise UnsupportedFormatError("unsupported_file", detail, pointer)
    size = sum(part.file_size for part in parts)
    check_bytes(size, "The workbook", limits, pointer)
    memory.hold(_COPIES * size)

    # Reading a part also checks that it is no longer than it claims.
    texts = [_read(archive, part) for part in parts]
    lengths = np.zeros(1, np.int64)
    for part, text in zip(parts, texts, strict=True):
        if part.filename.lower().endswith("sharedstrings.xml"):
            starts = np.fromiter((at.start() for at in _SHARED_STRING.finditer(text)), np.int64)
            lengths = np.diff(starts, append=[len(text), len(text)])
    sheets = [_sheet_bytes(t, lengths, limits, pointer) for t in texts if b"sheetData" in t]
    memory.hold(max(sheets, default=0))
    return {part.filename: text for part, text in zip(parts, texts, strict=True)}


def _sheet_bytes(text: bytes, shared_lengths: Ints, limits: Limits, pointer: str) -> int:
    """Once read. calamine fills the rectangle that the cells span, and copies shared strings."""
    rows = columns = copied = 0
    has_unplaced_cells = False
    # A block at a time, from the end, where a far cell is.
    cuts = [text.rfind(b"<row", 0, at) + 1 for at in range(0, len(text), _XML_BLOCK)]
    for end, start in pairwise([len(text), *reversed(cuts)]):
        places = _FILLED_CELL.findall(text, start, end)
        letters, numbers = map(set, zip(*places, strict=True)) if places else (set(), set())
        has_unplaced_cells |= b"" in letters
        rows = max([rows, *(int(number[:12] or 0) for number in numbers)])
        columns = max([columns, *map(column_number, letters)])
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
    formulas = text.count(b"<f")
    return (rows * (columns + 1) + 2 * formulas) * _BYTES_A_CELL + _COPIES * copied


def _read(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    with archive.open(part) as file:
        return file.read(part.file_size + 1)


def column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters.upper()[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number
