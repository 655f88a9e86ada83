"""Compiled loops that take cells from bytes into arrays, with no Python object for each.

A plain number is read on the spot. Any other cell is marked as a WORD, for `cells.py` to read once
for each distinct spelling. The loops share a file because numba's cache is keyed by file.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic
from numpy.typing import NDArray

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Spellings

Bytes = NDArray[np.uint8]

WORD = 1
QUOTE, BACKSLASH, COMMA, COLON, SPACE, POINT, MINUS, PLUS, ZERO, NINE = b'"\\,: .-+09'
OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, LETTER_E, LETTER_N = b"[]{}en"
TAB, LINE_FEED, RETURN = b"\t\n\r"
RAGGED, OPEN_QUOTE, STRAY_QUOTE = 1, 2, 3  # What can be wrong with a delimited row.
_LOWER = 0x20  # The bit that turns E into e, [ into {, and ] into }.
_BLOCK = 64

_LARGEST_POWER = 280
_EXACT_POWERS = [Fraction(10) ** q for q in range(-_LARGEST_POWER, _LARGEST_POWER + 1)]
_POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT_POWERS])

_compiled = njit(cache=True, nogil=True)
_inlined = njit(inline="always")


@intrinsic
def _fused_multiply_add(_context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _context, builder, _signature, arguments: builder.fma(*arguments)


@_inlined
def _at(text: Bytes, index: int) -> int:
    return np.int64(text[np.uint64(index)])  # type: ignore[return-value]  # Unsigned is faster.


@_inlined
def _nearest_float(digits: int, tail: float, power: int) -> float:
    """(digits + tail) × 10^power, worked to twice the precision; NaN if that cannot settle it."""
    if abs(power) > _LARGEST_POWER:
        return np.nan
    scale, scale_rest = _POWERS[power + _LARGEST_POWER, 0], _POWERS[power + _LARGEST_POWER, 1]
    high = float(digits)
    low = float(digits - int(high)) + tail
    lead = high * scale
    rest = _fused_multiply_add(high, scale, -lead) + (high * scale_rest + low * scale)
    doubt = lead * 2.0**-95
    return lead + rest if lead + (rest - doubt) == lead + (rest + doubt) else np.nan


@_inlined
def _read_number(text: Bytes, at: int, end: int, mark: int) -> tuple[float, int, int, bool]:
    """The number at `at`, its end, its count of decimals, and whether it has an exponent.

    It is NaN unless spelled as JSON would, and unless a float tells it from the next integer.
    """
    sign = 1 - 2 * (_at(text, at) == MINUS)
    start = at = at + (sign < 0)
    digits, power, tail, tail_unit, point = 0, 0, 0.0, 0.1, -1
    while at < end:
        byte = _at(text, at)
        if ZERO <= byte <= NINE:
            if digits < 10**17:
                digits = 10 * digits + (byte - ZERO)
            else:
                tail, tail_unit, power = tail + tail_unit * (byte - ZERO), tail_unit / 10, power + 1
        elif byte == mark and point < 0:
            point = at
        else:
            break
        at += 1
    whole, decimals = (at - start, 0) if point < 0 else (point - start, at - point - 1)
    is_plain = (whole == 1 or (whole > 1 and _at(text, start) != ZERO)) and point != at - 1

    has_exponent = at + 1 < end and _at(text, at) | _LOWER == LETTER_E
    if has_exponent:
        after = _at(text, at + 1)
        start = at = at + 1 + (after in (MINUS, PLUS))
        exponent = 0
        while at < end and ZERO <= _at(text, at) <= NINE:
            exponent = min(10 * exponent + (_at(text, at) - ZERO), 2**40)
            at += 1
        power += -exponent if after == MINUS else exponent
        is_plain &= at > start
    elif point < 0:
        is_plain &= digits <= 2**53
    number = sign * _nearest_float(digits, tail, power - decimals) if is_plain else np.nan
    return number, at, decimals, has_exponent


@_inlined
def _read_text(text: Bytes, at: int, end: int, mark: int, quoted: bool) -> tuple[float, int, int]:
    """The number that starts a cell of text, its end, and its spelling if it is the whole cell."""
    number, stop, decimals, has_exponent = _read_number(text, at, end, mark)
    # 12E3 may be a code, and a label sent as a JSON string must come back as it was.
    if np.isnan(number) or (has_exponent and (quoted or decimals == 0)):
        return np.nan, stop, WORD
    is_padded = decimals > 0 and not has_exponent and _at(text, stop - 1) == ZERO
    return number, stop, -(2 * min(decimals, 30) * is_padded + quoted)


@_inlined
def _string_end(text: Bytes, at: int) -> int:
    """Just past the JSON string that opens at `at`."""
    at += 1
    while at < len(text) and _at(text, at) != QUOTE:
        at += 1 + (_at(text, at) == BACKSLASH)
    return at + 1


@_compiled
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
                is_bracket = (found | _LOWER == OPEN_OBJECT) | (found | _LOWER == CLOSE_OBJECT)
                others = np.uint8(others | is_bracket | (found == QUOTE))
            if not others:
                cells += int(commas) * (depth == 2)
                marks += int(commas)
                at = stop
        while at < stop:
            byte = _at(text, at)
            if byte == QUOTE:
                at = _string_end(text, at) - 1
            elif byte == COMMA:
                cells += depth == 2
                marks += 1
            elif byte | _LOWER == OPEN_OBJECT:
                depth, deepest, marks = depth + 1, max(deepest, depth + 1), marks + 1
                if depth == 2:
                    if at - pieces[piece - 1, 0] >= piece_bytes:
                        pieces[piece, 0], pieces[piece, 1], pieces[piece, 2] = at, rows, cells
                        piece += 1
                    rows, row_start = rows + 1, cells
            elif byte | _LOWER == CLOSE_OBJECT:
                depth -= 1
                if depth == 1:
                    before = at - 1
                    while _at(text, before) <= SPACE:
                        before -= 1
                    cells += _at(text, before) | _LOWER != OPEN_OBJECT
                    widest = max(widest, cells - row_start)
            at += 1
    pieces[piece, 0], pieces[piece, 1], pieces[piece, 2] = len(text) - 1, rows, cells
    return pieces[: piece + 1], widest, deepest, marks


@_inlined
def _append(text: Bytes, start: int, end: int, kept: Bytes, offsets: Ints, count: int) -> int:
    shift = offsets[count] - start
    for at in range(start, end):
        kept[np.uint64(at + shift)] = text[np.uint64(at)]
    offsets[count + 1] = end + shift
    return count + 1


@_compiled
def scan_json_rows(
    text: Bytes, opener: int, values: Floats, spellings: Spellings, widths: NDArray[np.int32]
) -> tuple[int, int, tuple[Bytes, Ints], tuple[Bytes, Ints]]:
    """Read a piece of rows that `outline_json` measured, one cell after another.

    Gives the row and column of anything that does not belong (column -1 for the row itself, row -1
    if all is well), then the words and the keys as JSON tokens, laid out as Arrow does.
    """
    words, word_ends = np.empty(len(text), np.uint8), np.empty(len(values) + 1, np.int64)
    keys, key_ends = np.empty(len(text), np.uint8), np.empty(len(values) + 1, np.int64)
    word_ends[0] = key_ends[0] = word_count = key_count = at = row = cell = 0
    column = -1
    while at < len(text):
        byte = _at(text, at)
        if byte <= SPACE or byte in (COMMA, COLON):
            at += 1
        elif column < 0:
            if byte != opener:
                break
            at, column = at + 1, 0
        elif byte | _LOWER == CLOSE_OBJECT:
            widths[row] = column
            at, row, column = at + 1, row + 1, -1
        elif byte | _LOWER == OPEN_OBJECT:
            break
        elif opener == OPEN_OBJECT and key_count == cell:
            end = _string_end(text, at)
            key_count, at = _append(text, at, end, keys, key_ends, key_count), end
        else:
            if byte == QUOTE:
                end = _string_end(text, at)
                number, stop, spelling = _read_text(text, at + 1, end - 1, POINT, True)
                if stop < end - 1:
                    number, spelling = np.nan, WORD
            elif byte > NINE:  # null, true or false.
                end = at + 4 + (_at(text, at + 3) != LETTER_E and byte != LETTER_N)
                number, spelling = np.nan, WORD * (byte != LETTER_N)
            else:
                number, end, _, _ = _read_number(text, at, len(text), POINT)
                spelling = WORD * np.isnan(number)
            values[cell] = number
            if spelling:
                spellings[cell] = spelling
            if spelling == WORD:
                word_count = _append(text, at, end, words, word_ends, word_count)
            at, cell, column = end, cell + 1, column + 1
    found_words, found_keys = (
        (words, word_ends[: word_count + 1]),
        (keys, key_ends[: key_count + 1]),
    )
    return (row if at < len(text) else -1), column, found_words, found_keys


@_compiled
def count_line_ends(text: Bytes) -> int:
    count = 0
    for at in range(len(text) - 1):
        byte, following = text[np.uint64(at)], text[np.uint64(at + 1)]
        count += (byte == LINE_FEED) | ((byte == RETURN) & (following != LINE_FEED))
    return count + (len(text) > 0 and text[-1] in (LINE_FEED, RETURN))


@_inlined
def _ends_cell(text: Bytes, at: int, separator: int) -> bool:
    if at >= len(text):
        return True
    byte = _at(text, at)
    return (byte == separator) | (byte == LINE_FEED) | (byte == RETURN)


@_inlined
def _is_blank(byte: int, separator: int) -> bool:
    return (byte == SPACE) | ((byte == TAB) & (separator != TAB))


@_inlined
def _cell_span(text: Bytes, at: int, separator: int) -> tuple[int, int, int, int]:
    """Where a delimited cell's text starts and ends, where the cell ends, and any fault."""
    while at < len(text) and _is_blank(_at(text, at), separator):
        at += 1
    start, fault = at, 0
    if at < len(text) and _at(text, at) == QUOTE:
        at += 1
        while at < len(text):
            if _at(text, at) == QUOTE:
                if at + 1 == len(text) or _at(text, at + 1) != QUOTE:
                    break
                at += 1
            at += 1
        start, end, fault = start + 1, at, OPEN_QUOTE * (at == len(text))
        at += 1
        while at < len(text) and _is_blank(_at(text, at), separator):
            at += 1
        if not _ends_cell(text, at, separator):
            fault = STRAY_QUOTE
    else:
        while not _ends_cell(text, at, separator):
            at += 1
        end = at
    while start < end and _is_blank(_at(text, start), 0):
        start += 1
    while start < end and _is_blank(_at(text, end - 1), 0):
        end -= 1
    return start, end, at, fault


@_compiled
def scan_delimited_rows(
    text: Bytes, separator: int, mark: int, padded_width: int, values: Floats, spellings: Spellings
) -> tuple[int, int, int, int, tuple[Bytes, Ints]]:
    """Read RFC 4180 rows, passing over empty ones. They may end in empty cells to `padded_width`.

    Gives the count of rows read; any fault, with the byte at which its row starts and that row's
    count of cells; and the words, with their inner quotes still doubled.
    """
    width = values.shape[1]
    words, word_ends = np.empty(len(text), np.uint8), np.empty(values.size + 1, np.int64)
    word_ends[0] = word_count = at = row = row_start = column = fault = 0
    while at < len(text) and not fault:
        row_start, column, filled = at, 0, 0
        while not fault:
            start, number, spelling = at, np.nan, WORD
            if at < len(text):
                number, at, spelling = _read_text(text, at, len(text), mark, False)
            end = at
            if spelling == WORD or not _ends_cell(text, at, separator):
                start, end, at, fault = _cell_span(text, start, separator)
                number, spelling = np.nan, 0
                if start < end:
                    number, stop, spelling = _read_text(text, start, end, mark, False)
                    if stop < end:
                        number, spelling = np.nan, WORD
            if column < width:
                values[row, column] = number
                if spelling:  # Pages of zeros that are never written take no memory.
                    spellings[row, column] = spelling
                if spelling == WORD:
                    word_count = _append(text, start, end, words, word_ends, word_count)
            column += 1
            filled = column if start < end else filled
            at += 1
            if at > len(text) or _at(text, at - 1) != separator:
                break
        at += at < len(text) and _at(text, at - 1) == RETURN and _at(text, at) == LINE_FEED
        if filled and not fault:
            fault = RAGGED * (filled > width or (column != width and column != padded_width))
            row += 1
    return row, fault, row_start, column, (words, word_ends[: word_count + 1])
