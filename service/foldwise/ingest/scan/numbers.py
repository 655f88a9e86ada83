"""Decimal text to the nearest float, exactly as Python's `float` would give it."""

from fractions import Fraction
from typing import Any

import numpy as np
from numba.extending import intrinsic

from foldwise.ingest.scan.basics import LOWER, WORD, Bytes, byte_at, inlined

MINUS, PLUS, ZERO, NINE, LETTER_E = b"-+09e"

_LARGEST_POWER = 280
_EXACT_POWERS = [Fraction(10) ** q for q in range(-_LARGEST_POWER, _LARGEST_POWER + 1)]
_POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT_POWERS])


def _emit_fused_multiply_add(_context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _context, builder, _signature, arguments: builder.fma(*arguments)


_fused_multiply_add: Any = intrinsic(_emit_fused_multiply_add)


@inlined
def _nearest_float(digits: int, tail: float, power: int) -> float:
    """(digits + tail) × 10^power, worked to twice the precision; NaN if that cannot settle it."""
    if digits <= 2**53 and -22 <= power <= 0:  # Both are exact, so the quotient is rounded once.
        return float(digits / _POWERS[_LARGEST_POWER - power, 0])
    if abs(power) > _LARGEST_POWER:
        return np.nan
    scale, scale_rest = _POWERS[power + _LARGEST_POWER, 0], _POWERS[power + _LARGEST_POWER, 1]
    high = float(digits)
    low = float(digits - int(high)) + tail
    lead = high * scale
    rest = _fused_multiply_add(high, scale, -lead) + (high * scale_rest + low * scale)
    doubt = lead * 2.0**-95
    return lead + rest if lead + (rest - doubt) == lead + (rest + doubt) else np.nan


@inlined
def scan_number(text: Bytes, at: int, end: int, mark: int) -> tuple[float, int, int, bool]:
    """The number at `at`, its end, its count of decimals, and whether it has an exponent.

    It is NaN unless spelled as JSON would, and unless a float tells it from the next integer.
    """
    sign = 1 - 2 * (byte_at(text, at) == MINUS)
    start = at = at + (sign < 0)
    digits, power, tail, tail_unit, point = 0, 0, 0.0, 0.1, -1
    while at < end:
        byte = byte_at(text, at)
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
    is_plain = (whole == 1 or (whole > 1 and byte_at(text, start) != ZERO)) and point != at - 1

    has_exponent = at + 1 < end and byte_at(text, at) | LOWER == LETTER_E
    if has_exponent:
        after = byte_at(text, at + 1)
        start = at = at + 1 + (after in (MINUS, PLUS))
        exponent = 0
        while at < end and ZERO <= byte_at(text, at) <= NINE:
            exponent = min(10 * exponent + (byte_at(text, at) - ZERO), 2**40)
            at += 1
        power += -exponent if after == MINUS else exponent
        is_plain &= at > start
    elif point < 0:
        is_plain &= digits <= 2**53
    number = sign * _nearest_float(digits, tail, power - decimals) if is_plain else np.nan
    return number, at, decimals, has_exponent


@inlined
def scan_text(text: Bytes, at: int, end: int, mark: int, quoted: bool) -> tuple[float, int, int]:
    """The number that starts a cell of text, its end, and its spelling if it is the whole cell."""
    number, stop, decimals, has_exponent = scan_number(text, at, end, mark)
    # 12E3 may be a code, and a label sent as a JSON string must come back as it was.
    if np.isnan(number) or (has_exponent and (quoted or decimals == 0)):
        return np.nan, stop, WORD
    is_padded = decimals > 0 and not has_exponent and byte_at(text, stop - 1) == ZERO
    return number, stop, -(2 * min(decimals, 30) * is_padded + quoted)
