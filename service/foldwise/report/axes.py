"""Where a value falls along one side of a plot, and the round values that label it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise.data.arrays import Floats
from foldwise.wording import number

_MOST_TICKS = 6  # As many short labels as fit across a phone.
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

    def ticks_across(self, characters: int) -> list[Tick]:
        """Evenly thinned, until their labels fit side by side in so many."""
        ticks = self.ticks
        while len(ticks) > 2 and len(ticks) * max(len(own.label) + 1 for own in ticks) > characters:
            ticks = ticks[::2]
        return ticks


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
    digit, exponent = _step(max((high - low) / _MOST_TICKS, whole))
    step = digit * 10.0**exponent
    multiples = range(math.ceil(low / step - 0.1), math.floor(high / step + 0.1) + 1)
    return Axis(title, low, high, {k * step: _label(k * digit, exponent) for k in multiples})


def logarithmic(title: str, values: ArrayLike) -> Axis:
    """Zero, if it is among `values`, stands apart at the low end."""
    known = finite(values)
    powers = np.log10(known[known > 0]) if known.any() else np.zeros(1)
    low, high = float(powers.min()), float(powers.max())
    if high - low < 1:
        return linear(title, known)
    stride = math.ceil((high - low + 0.01) / _MOST_TICKS)
    exponents = range(math.floor(low / stride) * stride, min(math.ceil(high), 308) + 1, stride)
    multiples = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 2.7 else (1,)
    labels = {
        multiple * 10.0**exponent: _label(multiple, exponent)
        for exponent in exponents
        for multiple in multiples
        if low - 0.02 <= exponent + math.log10(multiple)
    }
    if known.min() == 0:
        low, labels = low - (high - low) / _MOST_TICKS, {0: "0", **labels}
    return Axis(title, low, high, labels, lambda x: np.where(x == 0, low, np.log10(x)))


def _step(smallest: float) -> tuple[int, int]:
    """The first round step from `smallest` upwards, as a digit and a power of ten."""
    first = math.floor(math.log10(smallest))
    steps = [(digit, exponent) for exponent in (first, first + 1) for digit in (1, 2, 5)]
    return next((digit, power) for digit, power in steps if digit * 10.0**power >= smallest)


def _label(digits: int, exponent: int) -> str:
    """`digits` × 10^`exponent`, exactly."""
    return number(digits * 10.0**exponent, len(str(abs(digits))))
