"""Text that is a plain number, such as -12.50, told from words and codes in one pass."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats
from foldwise.data.table import Spellings

EXACT_INTEGERS = 2**53  # From here on, a float cannot tell an id from the next.
WORD = 1  # The spelling of whatever is not a plain number.

_MOST_DIGITS = 19  # From here on, they may overflow an integer.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_MOST_DIGITS)])
_MINUS, _PLUS, _ZERO, _LOWER_E, _LOWER_CASE = *b"-+0e", 0x20


def read_numerals(
    texts: pa.StringArray, mark: str | None, *, quoted: bool
) -> tuple[Floats, Spellings]:
    """A number stays a word unless `spelled` can write it again, as decimals with no `mark` do."""
    _, offsets, content = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    characters = np.frombuffer(content or b"", np.uint8)
    ends.flags.writeable = characters.flags.writeable = False  # One compilation serves all.
    values, spellings = _scan(characters, ends, ord(mark) if mark else -1, quoted)
    if len(long := np.flatnonzero(values == np.inf)):
        numerals = texts if len(long) == len(texts) else texts.take(long)
        numerals = pc.replace_substring(numerals, ",", ".") if mark == "," else numerals
        values[long] = found = np.asarray(numerals.cast(pa.float64()))
        too_large = long[np.isinf(found)]
        values[too_large], spellings[too_large] = np.nan, WORD
    return values, spellings


@compiled
def _scan(
    characters: NDArray[np.uint8], ends: NDArray[np.int32], point: int, quoted: bool
) -> tuple[Floats, Spellings]:
    """Infinite where the number is plain, but one division would not round it rightly."""
    values, spellings = np.empty(len(ends) - 1), np.empty(len(ends) - 1, np.int32)
    for cell in range(len(values)):
        start, end = ends[cell], ends[cell + 1]
        values[cell], spellings[cell] = np.nan, WORD * (start < end)
        if start == end:
            continue
        is_negative = characters[np.uint32(start)] == _MINUS  # Unsigned, it needs no check.
        at = first = start + is_negative
        digits, point_at = 0, -1
        while at < end:
            character = characters[np.uint32(at)]
            if np.uint8(character - _ZERO) <= 9:
                digits = 10 * digits + (character - _ZERO)
            elif character == point and point_at < 0:
                point_at = at
            else:
                break
            at += 1
        whole, decimals = (at - first, 0) if point_at < 0 else (point_at - first, at - point_at - 1)
        is_code = whole > 1 and characters[np.uint32(first)] == _ZERO  # Such as 007.
        if whole == 0 or is_code or point_at == at - 1:
            continue
        is_exact = at - first < _MOST_DIGITS and digits < EXACT_INTEGERS
        if at < end:
            # 12E3 may be a code too, and a label sent as a JSON string must come back as it was.
            if decimals and not quoted and _is_exponent(characters[at:end]):
                values[cell], spellings[cell] = np.inf, 0
        elif is_exact or decimals:
            is_padded = characters[np.uint32(end - 1)] == _ZERO
            spellings[cell] = -(quoted + 2 * min(decimals, 30) * is_padded)
            sign = 1.0 - 2.0 * is_negative
            values[cell] = sign * (digits / _POWERS_OF_TEN[decimals]) if is_exact else np.inf
    return values, spellings


@compiled
def _is_exponent(text: NDArray[np.uint8]) -> bool:
    digits = text[2:] if len(text) > 1 and text[1] in (_MINUS, _PLUS) else text[1:]
    are_digits = len(digits) > 0 and digits.min() >= _ZERO and digits.max() <= _ZERO + 9
    return bool(text[0] | _LOWER_CASE == _LOWER_E and are_digits)
