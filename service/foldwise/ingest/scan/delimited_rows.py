"""Rows of CSV or TSV."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.table import Spellings
from foldwise.ingest.scan.basics import WORD, Bytes, byte_at, compiled, inlined
from foldwise.ingest.scan.numbers import scan_text
from foldwise.ingest.scan.tokens import Tokens, room_for_tokens, token_number, tokens_in

QUOTE, SPACE, TAB, LINE_FEED, RETURN = b'" \t\n\r'
RAGGED, OPEN_QUOTE, STRAY_QUOTE = 1, 2, 3  # What can be wrong with a row.


@compiled
def count_line_ends(text: Bytes) -> int:
    count = 0
    for at in range(len(text) - 1):
        byte, following = text[np.uint64(at)], text[np.uint64(at + 1)]
        count += (byte == LINE_FEED) | ((byte == RETURN) & (following != LINE_FEED))
    return count + (len(text) > 0 and text[-1] in (LINE_FEED, RETURN))


@inlined
def _ends_cell(text: Bytes, at: int, separator: int) -> bool:
    if at >= len(text):
        return True
    byte = byte_at(text, at)
    return (byte == separator) | (byte == LINE_FEED) | (byte == RETURN)


@inlined
def _is_blank(byte: int, separator: int) -> bool:
    return (byte == SPACE) | ((byte == TAB) & (separator != TAB))


@inlined
def _cell_span(text: Bytes, at: int, separator: int) -> tuple[int, int, int, int]:
    """Where a delimited cell's text starts and ends, where the cell ends, and any fault."""
    while at < len(text) and _is_blank(byte_at(text, at), separator):
        at += 1
    start, fault = at, 0
    if at < len(text) and byte_at(text, at) == QUOTE:
        at += 1
        while at < len(text):
            if byte_at(text, at) == QUOTE:
                if at + 1 == len(text) or byte_at(text, at + 1) != QUOTE:
                    break
                at += 1
            at += 1
        start, end, fault = start + 1, at, OPEN_QUOTE * (at == len(text))
        at += 1
        while at < len(text) and _is_blank(byte_at(text, at), separator):
            at += 1
        if not _ends_cell(text, at, separator):
            fault = STRAY_QUOTE
    else:
        while not _ends_cell(text, at, separator):
            at += 1
        end = at
    while start < end and _is_blank(byte_at(text, start), 0):
        start += 1
    while start < end and _is_blank(byte_at(text, end - 1), 0):
        end -= 1
    return start, end, at, fault


@compiled
def scan_delimited_rows(
    text: Bytes, separator: int, mark: int, padded_width: int, values: Floats, spellings: Spellings
) -> tuple[int, int, int, int, int, Tokens]:
    """Read RFC 4180 rows, passing over empty ones. They may end in empty cells to `padded_width`.

    Gives the counts of rows read and of rows of empty cells; any fault, with the byte at which
    its row starts and that row's count of cells; and the words, with inner quotes still doubled.
    """
    width = values.shape[1]
    words = room_for_tokens(len(text), values.size)
    at = row = empty_rows = row_start = column = fault = 0
    while at < len(text) and not fault:
        row_start, column, filled = at, 0, 0
        while not fault:
            start, number, spelling = at, np.nan, WORD
            if at < len(text):
                number, at, spelling = scan_text(text, at, len(text), mark, False)
            end = at
            if spelling == WORD or not _ends_cell(text, at, separator):
                start, end, at, fault = _cell_span(text, start, separator)
                number, spelling = np.nan, 0
                if start < end:
                    number, stop, spelling = scan_text(text, start, end, mark, False)
                    if stop < end:
                        number, spelling = np.nan, WORD
            if column < width:
                values[row, column] = number
                if spelling == WORD:
                    spelling = token_number(text, start, end, words)
                if spelling:
                    spellings[row, column] = spelling
            column += 1
            filled = column if start < end else filled
            at += 1
            if at > len(text) or byte_at(text, at - 1) != separator:
                break
        at += at < len(text) and byte_at(text, at - 1) == RETURN and byte_at(text, at) == LINE_FEED
        # pandas writes "" for a missing cell that is alone in its row.
        is_lone_cell = width == 1 and byte_at(text, row_start) == QUOTE
        if not filled and not is_lone_cell:
            empty_rows += column > 1
        elif not fault:
            fault = RAGGED * (filled > width or (column != width and column != padded_width))
            row += 1
    return row, empty_rows, fault, row_start, column, tokens_in(words)
