"""A basis of products: of curves, and of waves that go round with the calendar."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.holidays import Holiday, marks
from foldwise.data.timeline import Cycle, phase

Wave = tuple[Cycle, int]  # It turns that many times in the cycle.


@dataclass(frozen=True)
class Seasonal:
    """The first prepared column is the date. Each column is its height times its term's factors.

    The factors are 1, the other prepared columns, each wave's cosine and sine, and each holiday.
    """

    waves: Sequence[Wave]
    terms: Ints  # columns × factors
    heights: Floats
    holidays: Sequence[Holiday] = ()

    def width(self, prepared: int) -> int:
        return len(self.terms)

    def __call__(self, prepared: Floats) -> Floats:
        count = prepared.shape[1]
        factors = np.ones((count + 2 * len(self.waves) + len(self.holidays), len(prepared)))
        if self.holidays:
            factors[-len(self.holidays) :] = marks(prepared[:, 0], self.holidays)
        factors[1:count] = prepared.T[1:]
        for cycle in {cycle for cycle, _ in self.waves}:
            # Far fewer than the rows, as a rule.
            phases, back = np.unique(phase(prepared[:, 0], cycle), return_inverse=True)
            own = np.array([at for at, wave in enumerate(self.waves) if wave[0] == cycle])
            angles = 2 * np.pi * np.outer([self.waves[at][1] for at in own], phases)
            factors[count + 2 * own] = np.cos(angles).take(back, axis=1)
            factors[count + 2 * own + 1] = np.sin(angles).take(back, axis=1)
        columns = factors[self.terms[:, 0]] * self.heights[:, None]
        for others in self.terms.T[1:]:
            used = np.flatnonzero(others)
            columns[used] *= factors[others[used]]
        return np.ascontiguousarray(columns.T)
