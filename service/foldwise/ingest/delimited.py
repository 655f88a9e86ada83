"""CSV and TSV files: their first lines show the separator, the header and the decimal mark."""

from collections import Counter
from contextlib import suppress
from itertools import islice

from foldwise import memory
from foldwise.errors import UnsupportedFormatError
from foldwise.fields import notice
from foldwise.ingest.cells import Cells
from foldwise.ingest.charsets import as_utf8
from foldwise.ingest.csv_rows import Layout, lines_of, own_csv, read_rows
from foldwise.ingest.layout import HEAD_ROWS, decimal_mark, find_header, with_empty_rows_marked
from foldwise.ingest.words import Speller
from foldwise.limits import Limits

_SEPARATORS = "\t;|,"  # Ties go to the first: commas also turn up inside numbers and text.
_HEAD_CHARACTERS = 2**15


def read_delimited(content: bytes, encoding: str | None, limits: Limits, pointer: str) -> Cells:
    text, notices = as_utf8(content, encoding, pointer)
    memory.hold(len(text) * (text is not content))
    lines = _head_lines(text, limits, pointer)
    separator, head, line_counts = _split_head(lines)
    header, of_header = find_header(head, pointer)
    names, rows = head[header], [row for row in head[header + 1 :] if any(row)]
    while not names[-1] and 2 * sum(any(row[len(names) - 1 :]) for row in rows) <= len(rows):
        names.pop()
    shown = decimal_mark(rows)
    mark = shown or ("." if separator == "," else None)
    if mark == separator:
        message = "Commas inside quoted numbers were read as decimal marks: 1,5 is 1.5."
        notices.append(notice("decimal_comma", message))

    above = lines[: line_counts[header]]
    widths = len(names), max(_usual_width(rows), len(names))
    is_spaced = _is_double_spaced(head[header:])
    layout = Layout(separator, mark, *widths, len("".join(above).encode()), is_spaced)
    values, spellings = read_rows(text, layout, words := Speller(), limits, pointer)
    cells = Cells(names, values, spellings, words.finish(spellings), "text_file", mark)
    cells.notices, cells.is_mark_assumed = notices + of_header, not shown
    return with_empty_rows_marked(cells)


def _is_double_spaced(rows: list[list[str]]) -> bool:
    """Whether a blank line follows each. In one short column, those may be missing cells."""
    is_plain = len(rows[0]) > 1 or len(rows) > 10 or not rows[-1]
    return is_plain and not any(rows[1::2])


def _head_lines(text: bytes, limits: Limits, pointer: str) -> list[str]:
    """Enough lines to show the layout, however wide they are."""
    lines, size = [], 0
    for line in islice(lines_of(text, limits, pointer), 10 * HEAD_ROWS):
        if "\0" in line:
            detail = (
                "The file holds NUL bytes, so it is not CSV or TSV; nor is it Parquet or xlsx. "
                "If it is UTF-16 text without a byte-order mark, set 'encoding' to utf-16-le."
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
