"""Numbers and lists as a reader sees them, in notices, summaries and reports alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foldwise.errors import quoted

_SHOWN = 5
_WRITTEN_OUT = range(-6, 12)  # Powers of ten. Further out, the zeros are too many to count.
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def counted(amount: float, noun: str) -> str:
    return f"{count(amount)} {noun}{'' if amount == 1 else 's'}"


def agreeing(amount: float, verb: str) -> str:
    """The form of a regular verb that follows so many."""
    return verb + "s" * (amount == 1)


def listed(names: Sequence[object], most: int = _SHOWN) -> str:
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def some_rows(rows: NDArray[np.int64]) -> str:
    first = ", ".join(map(str, rows[:_SHOWN].tolist())) + (", …" if len(rows) > _SHOWN else "")
    return f"{counted(len(rows), 'row')} ({first}, counting from 0)"


def number(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, written out where that is easy to read."""
    if not value:
        return "–" if value is None else "0"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if (exponent := int(power)) in _WRITTEN_OUT:
        text = f"{float(f'{mantissa}e{power}'):,.{max(digits - 1 - exponent, 0)}f}"
    else:
        text = f"{mantissa}×10{str(exponent).translate(_RAISED)}"
    return text.replace("-", "−")


def count(value: float) -> str:
    """Of rows, or of their weights."""
    return f"{value:,.0f}" if value == round(value) and value < 1e12 else number(value)


def percent(share: float | None) -> str:
    """Never rounded to none or to all."""
    if share is None:
        return "–"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def brief(value: float) -> str:
    """A setting, such as λ: three digits at most, with no trailing zeros."""
    return number(value, len(f"{abs(value):.2e}".partition("e")[0].replace(".", "").rstrip("0")))


def settings(strength: float | None, sigma: float | None, degree: int | None) -> str:
    said = [f"{name} = {brief(x)}" for name, x in (("λ", strength), ("σ", sigma)) if x is not None]
    return ", ".join(said + [f"degree {degree}"] * (degree is not None))
