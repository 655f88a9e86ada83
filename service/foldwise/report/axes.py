"""Where a value falls along one side of a plot, and the round values that label it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise.data.arrays import Floats
from foldwise.wording import number, power_of_ten

_MOST_TICKS = 6  # As many short labels as fit across a phone.
_CHARACTERS_ACROSS = 36
_MARGIN = 0.04


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Axis:
    title: str
    low: float  # With `high`, after `stretch`.
    high: float
    labels: dict[float, str]
    stretch: Callable[[Floats], Floats] = np.asarray

    def place(self, values: ArrayLike) -> Floats:
        """In percent. The ends of the range keep clear of the edges."""
        with np.errstate(all="ignore"):
            shares = (self.stretch(np.asarray(values, float)) - self.low) / (self.high - self.low)
        placed: Floats = 100 * (_MARGIN + (1 - 2 * _MARGIN) * shares.clip(-100, 100))
        return placed.round(2)

    @property
    def ticks(self) -> list[Tick]:
        ticks = map(Tick, self.place(list(self.labels)).tolist(), self.labels.values())
        return [tick for tick in ticks if 0 <= tick.at <= 100]


def finite(values: ArrayLike) -> Floats:
    """None, like NaN, stands for a gap."""
    array = np.asarray(values, float).ravel()
    return np.compress(np.isfinite(array), array)


def linear(title: str, values: ArrayLike, *, whole: bool = False) -> Axis:
    """One that takes in all of `values`."""
    known = finite(values).clip(-1e300, 1e300)
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    size = max(abs(low), abs(high))
    if high - low <= max(size * 1e-12, 1e-300):
        room = size / 10 if size > 1e-290 else 1
        low, high = low - room, high + room
    for multiple, exponent in _steps(max((high - low) / _MOST_TICKS, whole)):
        step = multiple * 10.0**exponent
        multiples = range(math.ceil(low / step - 0.1), math.floor(high / step + 0.1) + 1)
        labels = {k * step: _label(k * multiple, exponent) for k in multiples}
        if _fit_across(labels):
            break
    return Axis(title, low, high, labels)


def logarithmic(title: str, values: ArrayLike) -> Axis:
    """Zero, if it is among `values`, stands apart at the low end."""
    known = finite(values)
    powers = np.log10(known[known > 0]) if known.any() else np.zeros(1)
    low, high = float(powers.min()), float(powers.max())
    if high - low < 1:
        return linear(title, known)
    stride = math.ceil((high - low + 0.01) / _MOST_TICKS)
    exponents = range(math.floor(low / stride) * stride, min(math.ceil(high), 308) + 1, stride)
    for multiples in (1, 2, 5), (1, 3), (1,):
        labels = {
            multiple * 10.0**exponent: _label(multiple, exponent)
            for exponent in exponents
            for multiple in multiples
            if low - 0.02 <= exponent + math.log10(multiple) <= high + 0.02
        }
        if _fit_across(labels) and (stride == 1 or multiples == (1,)):
            break
    else:
        labels = {value: power_of_ten(round(math.log10(value))) for value in labels}
    if known.min() == 0:
        low, labels = low - (high - low) / _MOST_TICKS, {0: "0", **labels}
    return Axis(title, low, high, labels, lambda x: np.where(x == 0, low, np.log10(x)))


def _steps(smallest: float) -> list[tuple[int, int]]:
    """Round steps from `smallest` upwards, each as a digit and a power of ten."""
    first = math.floor(math.log10(smallest))
    steps = [(digit, exponent) for exponent in (first, first + 1) for digit in (1, 2, 5)]
    return [(digit, exponent) for digit, exponent in steps if digit * 10.0**exponent >= smallest]


def _fit_across(labels: dict[float, str]) -> bool:
    widths = [len(label) + 1 for label in labels.values()]
    return len(widths) <= 3 or (len(widths) <= _MOST_TICKS and sum(widths) <= _CHARACTERS_ACROSS)


def _label(digits: int, exponent: int) -> str:
    """`digits` × 10^`exponent`, exactly."""
    return number(digits * 10.0**exponent, len(str(abs(digits))))
