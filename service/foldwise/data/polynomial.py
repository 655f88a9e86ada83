"""The polynomial basis."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from foldwise.data.arrays import Floats, Ints


@dataclass(frozen=True)
class Polynomial:
    """Monomials of the first `numeric` columns, by degree; then the other columns unchanged."""

    degree: int
    numeric: int

    def width(self, prepared_width: int) -> int:
        return comb(self.numeric + self.degree, self.degree) - 1 + prepared_width - self.numeric

    def monomials(self) -> list[tuple[int, ...]]:
        """Each as the columns that it multiplies: (0, 0, 2) is x₀²x₂."""
        return [
            monomial
            for degree in range(1, self.degree + 1)
            for monomial in combinations_with_replacement(range(self.numeric), degree)
        ]

    def __call__(self, prepared: Floats) -> Floats:
        layers = [prepared[:, : self.numeric]]
        for parents, columns in _products(self):
            layers.append(layers[-1][:, parents] * prepared[:, columns])
        return np.ascontiguousarray(np.hstack([*layers, prepared[:, self.numeric :]]))


@lru_cache(maxsize=32)
def _products(basis: Polynomial) -> list[tuple[Ints, Ints]]:
    """For each degree from 2: which monomial of the degree below times which column."""
    steps, last_columns = [], np.arange(basis.numeric)
    for _ in range(basis.degree - 1):
        parents, last_columns = np.nonzero(last_columns[:, None] <= np.arange(basis.numeric))
        steps.append((parents, last_columns))
    return steps
