"""CSV and TSV files: their first lines show the separator, the header and the decimal mark."""

from collections import Counter
from contextlib import suppress
from itertools import islice

import charset_normalizer
import numpy as np

from foldwise.errors import UnsupportedFormatError
from foldwise.fields import notice
from foldwise.ingest.cells import Cells, Numbering
from foldwise.ingest.csv_rows import Layout, lines_of, own_csv, read_rows
from foldwise.ingest.layout import HEAD_ROWS, decimal_mark, empty_row_notices, find_header
from foldwise.limits import Limits

_SEPARATORS = "\t;|,"  # Ties go to the first: commas also turn up inside numbers and text.
_HEAD_CHARACTERS = 2**15


def as_utf8(content: bytes, pointer: str) -> bytes:
    # A table is not prose, and judged as prose "5 €" is misread. So the sample is next to nothing.
    text = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        detail = "The file is not Parquet, xlsx, or text in a known encoding. Save it as UTF-8 CSV."
        raise UnsupportedFormatError("unsupported_file", detail, pointer)
    return text.output()


def read_delimited(content: bytes, limits: Limits, pointer: str) -> Cells:
    text = as_utf8(content, pointer)
    lines = _head_lines(text, limits, pointer)
    separator, head, line_counts = _split_head(lines)
    header, notices = find_header(head, pointer)
    names, rows = head[header], [row for row in head[header + 1 :] if any(row)]
    while not names[-1]:
        names.pop()
    mark = decimal_mark(rows) or ("." if separator == "," else None)
    if mark == separator:
        message = "Commas inside quoted numbers were read as decimal marks: 1,5 is 1.5."
        notices.append(notice("decimal_comma", message))

    above = lines[: line_counts[header]]
    widths = len(names), max(_usual_width(rows), len(names))
    layout = Layout(separator, mark, *widths, len(above), len("".join(above).encode()))
    values, spellings = read_rows(text, layout, words := Numbering(), limits, pointer)
    suspects = np.flatnonzero(np.isnan(values[:, 0]) & (spellings[:, 0] == 0))
    empty = suspects[np.isnan(values[suspects]).all(axis=1) & ~spellings[suspects].any(axis=1)]
    if len(empty) and len(names) > 1:  # pandas writes "" for a missing cell alone in its row.
        values, spellings = np.delete(values, empty, axis=0), np.delete(spellings, empty, axis=0)
        notices += empty_row_notices(len(empty))
    return Cells(names, values, spellings, list(words), "text_file", mark, notices=notices)


def _head_lines(text: bytes, limits: Limits, pointer: str) -> list[str]:
    """Enough lines to show the layout, however wide they are."""
    lines, size = [], 0
    for line in islice(lines_of(text, limits, pointer), 10 * HEAD_ROWS):
        if "\0" in line:
            detail = (
                "The file holds NUL bytes, so it is not CSV or TSV; nor is it Parquet or xlsx. "
                "If it is UTF-16 text without a byte-order mark, save it as UTF-8."
            )
            raise UnsupportedFormatError("unsupported_file", detail, pointer)
        lines.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS and len(lines) > 7:
            break
    return lines


def _split_head(lines: list[str]) -> tuple[str, list[list[str]], list[int]]:
    """The separator that gives the most rows of one width; those rows; the line each ends on."""
    splits = []
    for separator in _SEPARATORS:
        if separator != "," and not any(separator in line for line in lines):
            continue
        rows, line_counts = [], []
        reader = own_csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with suppress(own_csv.Error):  # A cell too long for it ends the sample.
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
