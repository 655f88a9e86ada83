"""One factorisation that serves every λ.

With X and Y centred (if there is an intercept) and scaled by √w, X = U S Vᵀ. Ridge has coordinates
a = UᵀY / (S² + λ), fitted values U S² a, and weights V S a = XᵀU a. Only the first two need a
kernel, so wide ridge and kernel ridge share the dual form.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.solvers.design import Design


@dataclass(frozen=True)
class Spectrum(ABC):
    design: Design
    eigenvalues: Floats  # S²
    projections: Floats  # UᵀY, outputs × rank
    least_slack: float  # A row whose 1 − leverage is below this has lost too many digits.

    @property
    def interpolates(self) -> bool:
        """Whether U and the intercept span every row, so that λ = 0 leaves no residual."""
        return len(self.eigenvalues) + self.design.intercept >= len(self.design.sample)

    @abstractmethod
    def left(self, positions: Ints | slice) -> Floats:
        """These rows of U."""

    @abstractmethod
    def fit(self, coordinates: Floats) -> Fit:
        """The model with these coordinates: λ × outputs × rank."""


@dataclass(frozen=True)
class PrimalSpectrum(Spectrum):
    directions: Floats  # V / S, encoded columns × rank
    origin: Floats  # The mean encoded row, times `directions`.

    def left(self, positions: Ints | slice) -> Floats:
        left: Floats = self.design.encoded(positions) @ self.directions
        _centre_rows(left, self.origin, np.sqrt(self.design.sample.weights[positions]))
        return left

    def fit(self, coordinates: Floats) -> Fit:
        fitted = coordinates * self.eigenvalues
        intercepts = self.design.target_centre - fitted @ self.origin
        return Fit(self.design.encoder, times(fitted, self.directions.T), intercepts)


@dataclass(frozen=True)
class DualSpectrum(Spectrum):
    vectors: Floats  # U
    fit_dual: Callable[[Floats], Fit]  # From U a.

    def left(self, positions: Ints | slice) -> Floats:
        return self.vectors[positions].copy()

    def fit(self, coordinates: Floats) -> Fit:
        return self.fit_dual(times(coordinates, self.vectors.T))


def times(stack: Floats, matrix: Floats) -> Floats:
    """stack @ matrix as one product, where NumPy would make one for each λ."""
    lambdas, outputs, inner = stack.shape
    product = stack.reshape(lambdas * outputs, inner) @ matrix
    return product.reshape(lambdas, outputs, matrix.shape[1])


@compiled
def _centre_rows(rows: Floats, origin: Floats, roots: Floats) -> None:
    for i in range(len(rows)):
        for j in range(len(origin)):
            rows[i, j] = (rows[i, j] - origin[j]) * roots[i]
