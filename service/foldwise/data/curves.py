"""Columns that are each a broken line in one feature, so that no wild value can upset them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints, read_only
from foldwise.data.sample import Features


class Curve(NamedTuple):
    """Straight between its knots, and flat beyond them. A level counts as its index."""

    feature: int  # The numeric ones come first, then the categorical.
    knots: Sequence[float]  # Ascending.
    values: Sequence[float]
    if_missing: float  # Also for a level that training never saw.

    def moved(self, shift: float, factor: float) -> "Curve":
        values = [(value + shift) * factor for value in self.values]
        return Curve(self.feature, self.knots, values, (self.if_missing + shift) * factor)


@dataclass(frozen=True)
class Curves:
    curves: Sequence[Curve]

    def __len__(self) -> int:
        return len(self.curves)

    def __add__(self, other: "Curves") -> "Curves":
        return Curves([*self.curves, *other.curves])

    def width(self, features: Features) -> int:
        return len(self)

    def moved(self, shifts: Floats | float, factors: Floats | float) -> "Curves":
        """Each column plus its shift, times its factor."""
        changes = (np.broadcast_to(change, len(self)).tolist() for change in (shifts, factors))
        return Curves(list(map(Curve.moved, self.curves, *changes)))

    def apply(self, features: Features, rows: Ints) -> Floats:
        """rows × curves."""
        values = read_only(features.values)
        return _evaluate(values, features.numeric, features.codes, rows, *self._packed)

    @cached_property
    def _packed(self) -> tuple[Ints, Ints, Floats, Floats, Floats]:
        features, knots, values, if_missing = zip(*self.curves, strict=True)
        starts = np.cumsum([0, *map(len, knots)])
        flat_knots, flat_values = (np.fromiter(chain(*own), float) for own in (knots, values))
        return np.array(features), starts, flat_knots, flat_values, np.array(if_missing, float)


@compiled
def _evaluate(
    table: Floats,
    numeric: Ints,
    codes: Ints,
    rows: Ints,
    features: Ints,
    starts: Ints,
    knots: Floats,
    values: Floats,
    if_missing: Floats,
) -> Floats:
    """A strip of rows at a time, adding up each curve's pieces: no search, and no branch."""
    columns = np.empty((len(rows), len(features)))
    cells, heights = np.empty(64), np.empty(64)
    for top in range(0, len(rows), len(cells)):
        strip = rows[top : top + len(cells)]
        for curve, feature in enumerate(features):
            if curve == 0 or feature != features[curve - 1]:
                for i, row in enumerate(strip):
                    if feature < len(numeric):
                        cells[i] = table[row, numeric[feature]]
                    else:
                        code = codes[row, feature - len(numeric)]
                        cells[i] = code if code >= 0 else np.nan
            heights[:] = values[starts[curve]]
            for knot in range(starts[curve], starts[curve + 1] - 1):
                low, high = knots[knot], knots[knot + 1]
                slope = (values[knot + 1] - values[knot]) / (high - low)
                for i in range(len(strip)):
                    heights[i] += slope * (min(max(cells[i], low), high) - low)
            for i in range(len(strip)):
                columns[top + i, curve] = heights[i] if cells[i] == cells[i] else if_missing[curve]
    return columns
