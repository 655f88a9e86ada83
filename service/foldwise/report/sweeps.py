"""Candidates as curves: one setting varies along each, and the others are held."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.report import axes
from foldwise.schemas.selection_response import Hyperparameters

Point = TypeVar("Point", bound=Hyperparameters)

_TITLES = {
    "lambda_": "Penalty λ (simpler models to the right)",
    "sigma": "Width σ (simpler models to the right)",
    "degree": "Degree (simpler models to the left)",
}


@dataclass(frozen=True)
class Sweep(Generic[Point]):
    key: str  # The setting that varies.
    curves: list[list[Point]]

    def held(self, point: Hyperparameters) -> tuple[float | None, ...]:
        return tuple(getattr(point, key) for key in _TITLES if key != self.key)

    def through(self, point: Hyperparameters) -> list[Point]:
        return next(curve for curve in self.curves if self.held(curve[0]) == self.held(point))

    def axis(self, curve: Sequence[Point]) -> axes.Axis:
        return setting_axis(self.key, column(curve, self.key))


def sweep(candidates: Sequence[Point]) -> Sweep[Point]:
    """One `models` entry's candidates, along the setting that takes the most values."""
    key = max(_TITLES, key=lambda key: len({getattr(point, key) for point in candidates}))
    found: Sweep[Point] = Sweep(key, [])
    curves = defaultdict(list)
    for point in sorted(candidates, key=lambda point: getattr(point, key)):
        curves[found.held(point)].append(point)
    found.curves.extend(curves.values())
    return found


def setting_axis(key: str, values: Floats) -> axes.Axis:
    if key == "degree":
        return axes.linear(_TITLES[key], values, whole=True)
    return axes.logarithmic(_TITLES[key], values)


def column(records: Sequence[object], key: str) -> Floats:
    """NaN where it is null."""
    return np.array([getattr(record, key) for record in records], float)


def short_of_blowing_up(errors: Floats, ordinary: float) -> Floats:
    """For an axis: a few candidates that fail wildly must not flatten all the others."""
    return np.minimum(errors, 4 * ordinary) if ordinary > 0 else errors
