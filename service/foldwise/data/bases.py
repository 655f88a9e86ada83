"""Columns derived from the prepared features."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints

_LOWEST_EXPONENT = -200.0  # As good as zero, and clear of slow subnormal numbers.
_FEW_COLUMNS = 24
_NEAR_ORIGIN = 1e3  # In squared widths; within it, ‖a‖² + ‖b‖² − 2a·b keeps 13 digits.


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


@dataclass(frozen=True)
class Rbf:
    """exp(−‖x − c‖² / 2σ²) for each centre c."""

    sigma: float
    centres: Floats

    def width(self, prepared_width: int) -> int:
        return len(self.centres)

    def __call__(self, prepared: Floats) -> Floats:
        exponents = self._exponents(prepared)
        return np.exp(exponents, out=exponents)

    def _exponents(self, prepared: Floats) -> Floats:
        scale = -0.5 / self.sigma**2
        if prepared.shape[1] > _FEW_COLUMNS:
            left, right = (np.einsum("ij,ij->i", x, x) * scale for x in (prepared, self.centres))
            if right.min() > -_NEAR_ORIGIN:
                exponents: Floats = prepared @ self.centres.T
                exponents *= -2 * scale
                exponents += left[:, None]
                exponents += right
                return np.clip(exponents, _LOWEST_EXPONENT, 0, out=exponents)
        exponents = np.empty((len(prepared), len(self.centres)))
        _by_differences(prepared, np.ascontiguousarray(self.centres.T), scale, exponents)
        return exponents


Basis = Polynomial | Rbf


@compiled
def _by_differences(rows: Floats, centres_by_column: Floats, scale: float, out: Floats) -> None:
    for i in range(len(rows)):
        line = out[i]
        line[:] = 0.0
        for column in range(rows.shape[1]):
            cell, centres = rows[i, column], centres_by_column[column]
            for j in range(len(line)):
                line[j] += (cell - centres[j]) ** 2
        for j in range(len(line)):
            exponent = line[j] * scale
            line[j] = exponent if exponent > _LOWEST_EXPONENT else _LOWEST_EXPONENT
