"""Solving (A + λ)x = b along a grid of λ, for a symmetric A.

A = Q T Qᵀ with T tridiagonal, so each λ costs one tridiagonal solve. Entry i of the diagonal of
(A + λ)⁻¹ is ‖D^-½ L⁻¹ qᵢ‖², for T + λ = L D Lᵀ and Q's row qᵢ.
"""

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats
from foldwise.solvers.lapack import Tridiagonal, solve_definite

_FEW_LAMBDAS = 3  # Up to here, a Cholesky factorisation for each is quicker.
_STRIP = 256


class Shifted:
    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix
        self._reduced: Tridiagonal | None = None

    def solve(self, sides: Floats, lambdas: Floats) -> Floats:
        """λ × sides × size."""
        if self._reduced is None and len(lambdas) <= _FEW_LAMBDAS:
            return np.array([solve_definite(self._plus(shift), sides) for shift in lambdas])
        reduction = self._reduction()
        solved = _substitute(*self._factors(lambdas), reduction.rotate(sides, back=False))
        return reduction.rotate(solved.reshape(-1, sides.shape[1]), back=True).reshape(solved.shape)

    def inverse_diagonals(self, lambdas: Floats) -> Floats:
        """λ × size."""
        return _sweep(*self._factors(lambdas), self._reduction().q_transposed())

    def _reduction(self) -> Tridiagonal:
        self._reduced = self._reduced or Tridiagonal(self._matrix.copy())
        return self._reduced

    def _factors(self, lambdas: Floats) -> tuple[Floats, Floats]:
        return _factorise(self._reduction().diagonal, self._reduction().off_diagonal, lambdas)

    def _plus(self, shift: float) -> Floats:
        matrix = self._matrix.copy()
        matrix.flat[:: len(matrix) + 1] += shift
        return matrix


@compiled
def _factorise(diagonal: Floats, off_diagonal: Floats, lambdas: Floats) -> tuple[Floats, Floats]:
    """L's subdiagonal and 1 / D for each λ; NaN where λ is lost in the kernel's rounding."""
    lower, inverse = (
        np.zeros((len(lambdas), len(diagonal))),
        np.empty((len(lambdas), len(diagonal))),
    )
    for j in range(len(diagonal)):
        for step in range(len(lambdas)):
            pivot = diagonal[j] + lambdas[step]
            if j:
                lower[step, j] = off_diagonal[j - 1] * inverse[step, j - 1]
                pivot -= lower[step, j] * off_diagonal[j - 1]
            inverse[step, j] = 1 / pivot if pivot > 0 else np.nan
    return lower, inverse


@compiled
def _substitute(lower: Floats, inverse: Floats, sides: Floats) -> Floats:
    size = sides.shape[1]
    solved = np.empty((len(lower), len(sides), size))
    for step in range(len(lower)):
        for output in range(len(sides)):
            x, carried = solved[step, output], 0.0
            for j in range(size):
                carried = sides[output, j] - lower[step, j] * carried
                x[j] = carried * inverse[step, j]
            for j in range(size - 2, -1, -1):
                x[j] -= lower[step, j + 1] * x[j + 1]
    return solved


@compiled
def _sweep(lower: Floats, inverse: Floats, q_transposed: Floats) -> Floats:
    count, size = lower.shape
    diagonal = np.zeros((count, size))
    for start in range(0, size, _STRIP):
        stop = min(start + _STRIP, size)
        carried = np.zeros((count, stop - start))
        for j in range(size):
            q = q_transposed[j, start:stop]
            for step in range(count):
                z, total = carried[step], diagonal[step, start:stop]
                multiplier, weight = lower[step, j], inverse[step, j]
                for i in range(len(q)):
                    z[i] = q[i] - multiplier * z[i]
                    total[i] += weight * z[i] * z[i]
    return diagonal
