"""An array of rows or of records, whose syntax msgspec has already checked."""

import numpy as np
from numpy.typing import NDArray

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Spellings
from foldwise.ingest.scan.basics import LOWER, WORD, Bytes, byte_at, compiled, inlined
from foldwise.ingest.scan.numbers import scan_number, scan_text
from foldwise.ingest.scan.tokens import Tokens, room_for_tokens, token_number, tokens_in

QUOTE, BACKSLASH, COMMA, COLON, SPACE, POINT, NINE = b'"\\,: .9'
OPEN_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, LETTER_F, LETTER_N = b"[{}fn"
_BLOCK = 64


@inlined
def _string_end(text: Bytes, at: int) -> int:
    """Just past the JSON string that opens at `at`."""
    at += 1
    while at < len(text) and byte_at(text, at) != QUOTE:
        at += 1 + (byte_at(text, at) == BACKSLASH)
    return at + 1


@compiled
def outline_json(text: Bytes, piece_bytes: int) -> tuple[Ints, int, int, int]:
    """Measure valid JSON, taken as an array of rows, without building anything.

    Gives the (byte, row, cell) at which each piece of rows starts and the last ends; the most cells
    in a row; the depth; and the count of commas and brackets, which bounds that of values.
    """
    pieces = np.zeros((len(text) // piece_bytes + 2, 3), np.int64)
    pieces[0, 0] = piece = 1
    at = depth = deepest = rows = cells = row_start = widest = marks = 0
    while at < len(text):
        stop = min(at + _BLOCK, len(text))
        if stop - at == _BLOCK:  # Most blocks hold only numbers, and this loop is vectorised.
            commas = others = np.uint8(0)
            for offset in range(_BLOCK):
                found = text[np.uint64(at + offset)]
                commas = np.uint8(commas + (found == COMMA))
                is_bracket = (found | LOWER == OPEN_OBJECT) | (found | LOWER == CLOSE_OBJECT)
                others = np.uint8(others | is_bracket | (found == QUOTE))
            if not others:
                cells += int(commas) * (depth == 2)
                marks += int(commas)
                at = stop
        while at < stop:
            byte = byte_at(text, at)
            if byte == QUOTE:
                at = _string_end(text, at) - 1
            elif byte == COMMA:
                cells += depth == 2
                marks += 1
            elif byte | LOWER == OPEN_OBJECT:
                depth, deepest, marks = depth + 1, max(deepest, depth + 1), marks + 1
                if depth == 2:
                    if at - pieces[piece - 1, 0] >= piece_bytes:
                        pieces[piece, 0], pieces[piece, 1], pieces[piece, 2] = at, rows, cells
                        piece += 1
                    rows, row_start = rows + 1, cells
            elif byte | LOWER == CLOSE_OBJECT:
                depth -= 1
                if depth == 1:
                    before = at - 1
                    while byte_at(text, before) <= SPACE:
                        before -= 1
                    cells += byte_at(text, before) | LOWER != OPEN_OBJECT
                    widest = max(widest, cells - row_start)
            at += 1
    pieces[piece, 0], pieces[piece, 1], pieces[piece, 2] = len(text) - 1, rows, cells
    return pieces[: piece + 1], widest, deepest, marks


@compiled
def scan_json_rows(
    text: Bytes,
    opener: int,
    quoted_mark: int,
    values: Floats,
    spellings: Spellings,
    key_numbers: Spellings,
    widths: NDArray[np.int32],
) -> tuple[int, int, int, Tokens, Tokens]:
    """Read a piece of rows that `outline_json` measured, one cell after another.

    Gives the row (-1 if all is well), column (-1 for the row itself) and key number of anything
    that does not belong; then the words and the keys, as JSON tokens.
    """
    words = room_for_tokens(len(text), len(values))
    keys = room_for_tokens(len(text), len(key_numbers))
    at = row = cell = key = 0
    column = -1
    while at < len(text):
        byte = byte_at(text, at)
        if byte <= SPACE or byte in (COMMA, COLON):
            at += 1
        elif column < 0:
            if byte != opener:
                break
            at, column = at + 1, 0
        elif byte | LOWER == CLOSE_OBJECT:
            widths[row] = column
            at, row, column = at + 1, row + 1, -1
        elif byte | LOWER == OPEN_OBJECT:
            break
        elif opener == OPEN_OBJECT and not key:
            end = _string_end(text, at)
            key = key_numbers[cell] = token_number(text, at, end, keys)
            at = end
        else:
            if byte == QUOTE:
                end = _string_end(text, at)
                number, stop, spelling = scan_text(text, at + 1, end - 1, quoted_mark, True)
                if stop < end - 1 or end == at + 2:
                    number, spelling = np.nan, WORD * (end > at + 2)
            elif byte > NINE:  # null, true or false.
                end = at + 4 + (byte == LETTER_F)
                number, spelling = np.nan, WORD * (byte != LETTER_N)
            else:
                number, end, _, _ = scan_number(text, at, len(text), POINT)
                spelling = WORD * np.isnan(number)
            values[cell] = number
            if spelling == WORD:
                spelling = token_number(text, at, end, words)
            if spelling:  # Pages of zeros that are never written take no memory.
                spellings[cell] = spelling
            at, cell, column, key = end, cell + 1, column + 1, 0
    return (row if at < len(text) else -1), column, key, tokens_in(words), tokens_in(keys)
