"""Least squares in terms of a rows × rows kernel matrix, with an unpenalised intercept.

The intercept absorbs the direction v ∝ √w. The kernel is centred, which empties that direction,
and v is then given an eigenvalue above all others, so that rounding cannot mix it with them.
"""

from collections.abc import Callable

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.solvers.design import Design
from foldwise.solvers.spectrum import DualSpectrum


class Dual:
    """`kernel` is overwritten. `to_weights` turns the rows' α into the columns' weights."""

    def __init__(
        self, design: Design, kernel: Floats, to_weights: Callable[[Floats], Floats]
    ) -> None:
        sample = design.sample
        self.design, self.matrix, self._to_weights = design, kernel, to_weights
        self.roots = np.sqrt(sample.weights)
        self.targets = design.centred_targets(slice(None)) * self.roots
        self.shares = sample.weights / sample.total_weight * design.intercept  # v²
        self._means = kernel @ self.shares
        overall = float(self._means @ self.shares)
        self.trace = float(kernel.diagonal() @ sample.weights)
        spread = self.trace - overall * sample.total_weight
        self.intercept_eigenvalue = (2 * spread + 1e-12 * self.trace or 1.0) * design.intercept
        constant = overall + self.intercept_eigenvalue / sample.total_weight
        _centre(kernel, self._means, constant, self.roots)

    def fit(self, solutions: Floats) -> Fit:
        """The model for solutions of (matrix + λ)a = targets: λ × outputs × rows."""
        weights = solutions * self.roots
        weights -= (
            weights.sum(axis=2, keepdims=True) * self.shares
        )  # They sum to 0, but for rounding.
        intercepts = self.design.target_centre - weights @ self._means
        return Fit(self.design.encoder, self._to_weights(weights), intercepts)

    def spectrum(self) -> DualSpectrum:
        eigenvalues, vectors = np.linalg.eigh(self.matrix)
        rank = len(eigenvalues) - self.design.intercept
        vectors = np.ascontiguousarray(vectors[:, :rank])
        eigenvalues = np.maximum(eigenvalues[:rank], 0)
        return DualSpectrum(self.design, eigenvalues, self.targets @ vectors, 0, vectors, self.fit)


@compiled
def _centre(kernel: Floats, means: Floats, constant: float, roots: Floats) -> None:
    for i in range(len(kernel)):
        row = kernel[i]
        for j in range(len(row)):
            row[j] = ((row[j] - means[i]) + (constant - means[j])) * (roots[i] * roots[j])
