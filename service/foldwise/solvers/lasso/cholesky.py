"""The upper-triangular R with RᵀR = G + λ₂I on the active columns, as those come and go.

Golub and Van Loan, Matrix Computations, on updating matrix factorisations. R is the top left
corner of a larger array, and every inner loop runs along one of its rows.
"""

import numpy as np

from foldwise.compiled import compiled_sums
from foldwise.data.arrays import Floats, Ints

_LEAST_PIVOT = 1e-14  # Of a column's sum of squares: what rounding leaves of a dependent one.
_BY_LAPACK = 32  # Columns from which its speed repays the copying.


@compiled_sums
def factorise(factor: Floats, gram: Floats, l2: float, active: Ints) -> None:
    count = len(active)
    if count >= _BY_LAPACK:
        matrix = np.empty((count, count))
        for i in range(count):
            for j in range(count):
                matrix[i, j] = gram[active[i], active[j]]
            matrix[i, i] += l2
        try:
            lower = np.linalg.cholesky(matrix)
        except Exception:  # It is singular to rounding, which `append` withstands.
            lower = matrix[:0]
        for i in range(len(lower)):
            for j in range(i, count):
                factor[i, j] = lower[j, i]
        if len(lower):
            return
    for size in range(count):
        append(factor, gram, l2, active[: size + 1])


@compiled_sums
def append(factor: Floats, gram: Floats, l2: float, active: Ints) -> float:
    """Adds the last of `active`. Returns the share of its squares that the others leave."""
    last, products = len(active) - 1, gram[active[-1]]
    column, squares = np.empty(last), products[active[-1]] + l2
    for i in range(last):
        column[i] = products[active[i]]
    _forward(factor, column)
    left = squares
    for i in range(last):
        factor[i, last] = column[i]
        left -= column[i] ** 2
    factor[last, last] = np.sqrt(max(left, _LEAST_PIVOT * squares))
    return float(left / squares)


@compiled_sums
def remove(factor: Floats, count: int, slot: int) -> None:
    """Closes the gap, then clears what that puts below the diagonal by Givens rotations."""
    for i in range(count):
        row = factor[i, max(slot, i - 1) : count]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(slot, count - 1):
        upper, lower = factor[i, i : count - 1], factor[i + 1, i : count - 1]
        length = np.hypot(upper[0], lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            above, below = upper[j], lower[j]
            upper[j], lower[j] = cosine * above + sine * below, cosine * below - sine * above


@compiled_sums
def solve(factor: Floats, vector: Floats) -> None:
    """Replaces v by (RᵀR)⁻¹v."""
    _forward(factor, vector)
    for i in range(len(vector) - 1, -1, -1):
        row, solved, total = factor[i, i + 1 : len(vector)], vector[i + 1 :], 0.0
        for j in range(len(row)):
            total += row[j] * solved[j]
        vector[i] = (vector[i] - total) / factor[i, i]


@compiled_sums
def _forward(factor: Floats, vector: Floats) -> None:
    for i in range(len(vector)):
        vector[i] = value = vector[i] / factor[i, i]
        row, rest = factor[i, i + 1 : len(vector)], vector[i + 1 :]
        for j in range(len(row)):
            rest[j] -= value * row[j]
