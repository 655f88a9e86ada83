"""CSV and TSV files. The `csv` module works out the layout, and a compiled loop reads the rows.

The loop reads each number as it finds the cell's end, and notes how it was spelled. A general CSV
library does one or the other: reading every cell as text first would take a second pass.
"""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from bs4.dammit import UnicodeDammit

from foldwise.data.arrays import Floats
from foldwise.data.table import Label, Spellings
from foldwise.errors import FoldwiseError, UnparseableError, UnsupportedFormatError, UnusableError
from foldwise.ingest.bounds import check_shape
from foldwise.ingest.cells import Cells
from foldwise.ingest.json_text import as_array
from foldwise.ingest.layout import HEAD_ROWS, decimal_mark, empty_row_notices, find_header
from foldwise.ingest.scan.basics import Bytes
from foldwise.ingest.scan.delimited_rows import (
    OPEN_QUOTE,
    RAGGED,
    count_line_ends,
    scan_delimited_rows,
)
from foldwise.ingest.scan.tokens import Tokens, as_arrow, number_words
from foldwise.limits import Limits
from foldwise.parallel import parallel_map

_SEPARATORS = "\t;|,"  # Ties go to the first: commas also turn up inside numbers and text.
_PIECE_BYTES = 2**20
_HEAD_BYTES = 2**15
_LONGEST_LINE = 2**24
_LINE_END = re.compile(rb"\r\n?|\n")
_NO_MARK = -1


@dataclass(frozen=True)
class _Dialect:
    separator: str
    decimal_mark: str | None
    width: int
    padded_width: int  # With any empty cells that rows end in.


class _Piece(NamedTuple):
    rows: int
    empty_rows: int
    fault: int
    last_row_start: int
    last_row_width: int
    words: Tokens
    spellings: Spellings


def read_delimited(content: memoryview, limits: Limits, pointer: str) -> Cells:
    text = _as_utf8(content)
    lines = _head_lines(text, limits, pointer)
    separator, head, line_counts = _split_head(lines)
    header, notices = find_header(head, pointer)
    names, rows = head[header], [row for row in head[header + 1 :] if any(row)]
    while not names[-1]:
        names.pop()
    mark = decimal_mark(rows) or ("." if separator == "," else None)
    if mark == separator:
        message = "Commas inside quoted numbers were read as decimal marks: 1,5 is 1.5."
        notices.append(("decimal_comma", message))
    dialect = _Dialect(separator, mark, len(names), max(_usual_width(rows), len(names)))
    start = sum(len(line.encode()) for line in lines[: line_counts[header]])
    values, spellings, words, empty_rows = _scan(text, start, dialect, limits, pointer)
    notices += empty_row_notices(empty_rows)
    return Cells(names, values, spellings, words, "text_file", mark, notices=notices)


def _as_utf8(content: memoryview) -> Bytes:
    text = as_array(content)
    with suppress(pa.ArrowInvalid):  # Decoding what is UTF-8 already would double the time taken.
        as_arrow((text, np.array([0, len(text)]))).cast(pa.large_string())
        return text[len(BOM_UTF8) :] if bytes(content[:3]) == BOM_UTF8 else text
    decoded = UnicodeDammit(bytes(content), user_encodings=["windows-1252"]).unicode_markup
    return as_array((decoded or "").encode())


def _head_lines(text: Bytes, limits: Limits, pointer: str) -> list[str]:
    """Enough whole lines to show the layout, however wide they are."""
    end = 0
    for count, found in enumerate(_LINE_END.finditer(text.data[:_LONGEST_LINE])):
        end = found.end()
        if count >= 10 * HEAD_ROWS or (end > _HEAD_BYTES and count >= 7):
            break
    else:
        end = len(text) if len(text) <= _LONGEST_LINE else end or _LONGEST_LINE
    head = text[:end].tobytes()
    if b"\0" in head:
        detail = (
            "The file holds NUL bytes, so it is not CSV or TSV; nor is it Parquet or xlsx. "
            "If it is UTF-16 text without a byte-order mark, save it as UTF-8."
        )
        raise UnsupportedFormatError("unsupported_file", detail, pointer)
    lines = io.StringIO(head.decode(errors="replace"), newline="").readlines()
    if len(head) > limits.max_columns:
        widest = max(line.count(separator) for line in lines for separator in _SEPARATORS)
        check_shape(0, widest // 2, limits, pointer)  # Half may be decimal commas, or in quotes.
    return lines


def _split_head(lines: list[str]) -> tuple[str, list[list[str]], list[int]]:
    """The separator that gives the most rows of one width; those rows; the line each ends on."""
    splits = []
    for separator in _SEPARATORS:
        if separator != "," and not any(separator in line for line in lines):
            continue
        rows, line_counts = [], []
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # A cell too long for it ends the sample.
            for row in islice(reader, HEAD_ROWS):
                rows.append([cell.strip() for cell in row])
                line_counts.append(reader.line_num)
        splits.append((separator, rows, line_counts))
    return max(splits, key=lambda split: _agreement(split[1]))


def _agreement(rows: list[list[str]]) -> int:
    width = _usual_width(rows)
    return sum(len(row) == width for row in rows) if width > 1 else 0


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _scan(
    text: Bytes, start: int, dialect: _Dialect, limits: Limits, pointer: str, *, split: bool = True
) -> tuple[Floats, Spellings, list[Label], int]:
    """The values, spellings and words below the header, and the count of rows of empty cells."""
    cuts = [start]
    while split and (found := _LINE_END.search(text.data, cuts[-1] + _PIECE_BYTES)):
        cuts.append(found.end())
    pieces = [text[first:last] for first, last in pairwise([*cuts, len(text)])]
    first_rows = np.cumsum([0, *parallel_map(count_line_ends, pieces)]).tolist()
    first_rows[-1] += int(text[-1] not in b"\r\n")
    check_shape(first_rows[-1], dialect.width, limits, pointer)
    shape = first_rows[-1], dialect.width
    values, spellings = np.empty(shape), np.zeros(shape, np.int32)
    mark = ord(dialect.decimal_mark) if dialect.decimal_mark else _NO_MARK

    def scan(index: int) -> _Piece:
        rows = slice(first_rows[index], first_rows[index + 1])
        layout = ord(dialect.separator), mark, dialect.padded_width
        found = scan_delimited_rows(pieces[index], *layout, values[rows], spellings[rows])
        return _Piece(*found, spellings[rows])

    scanned = parallel_map(scan, range(len(pieces)))
    for cut, piece in zip(cuts, scanned, strict=True):
        if piece.fault == OPEN_QUOTE and len(pieces) > 1:  # A cut may have fallen inside a cell.
            return _scan(text, start, dialect, limits, pointer, split=False)
        if piece.fault:
            line = count_line_ends(text[: cut + piece.last_row_start]) + 1
            raise _faulty_row(piece.fault, line, piece.last_row_width, dialect, pointer)
    tokens = number_words([(piece.words, piece.spellings) for piece in scanned])
    words = [word.replace('""', '"') for word in tokens.cast(pa.large_string()).to_pylist()]

    height = 0
    for first, piece in zip(first_rows, scanned, strict=False):
        if height < first:  # Close the gaps left by empty lines.
            for array in values, spellings:
                array[height : height + piece.rows] = array[first : first + piece.rows]
        height += piece.rows
    return values[:height], spellings[:height], words, sum(piece.empty_rows for piece in scanned)


def _faulty_row(
    fault: int, line: int, width: int, dialect: _Dialect, pointer: str
) -> FoldwiseError:
    if fault == RAGGED:
        detail = (
            f"Line {line} has {width} cells, but the header names {dialect.width}. Give every line "
            f"one cell for each column, with quotes around any that holds {dialect.separator!r}."
        )
        return UnusableError("ragged_row", detail, pointer)
    problem = "is never closed" if fault == OPEN_QUOTE else "closes before its cell ends"
    detail = f'A quote on line {line} {problem}. Inside a quoted cell, write a quote as "".'
    return UnparseableError("invalid_file", detail, pointer)
