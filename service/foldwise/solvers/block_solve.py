"""Solving (identity·I + U diag(g) Uᵀ) x = r on blocks of rows, for each λ's gains g."""

import numpy as np

from foldwise.compiled import compiled, compiled_sums
from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Blocks
from foldwise.solvers.lapack import solve_definite
from foldwise.solvers.spectrum import times

_LARGE_BLOCK = 40  # From here LAPACK beats a compiled loop.


def runs(groups: Blocks) -> list[range]:
    """Consecutive small blocks of about 512 rows in all, and each large block by itself."""
    large = groups.sizes >= _LARGE_BLOCK
    breaks = large[1:] | large[:-1] | (np.diff(groups.starts[:-1] // 512) > 0)
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(groups)]
    return list(map(range, edges, edges[1:]))


def one(left: Floats, gains: Floats, identity: float, residuals: Floats) -> float:
    """Turn residuals into left-out ones, in place. Returns the least pivot of I − H."""
    span, inside = None, residuals
    if identity and left.shape[0] > left.shape[1]:
        span, left = np.linalg.qr(left)  # Outside this span, I − H is the identity.
        inside = times(residuals, span)
    solved, least = np.empty_like(inside), np.inf
    for step, gain in enumerate(gains):
        scaled = left * np.sqrt(np.abs(gain))
        matrix = scaled @ scaled.T
        if identity:
            matrix = np.eye(len(matrix)) - matrix
        solved[step] = solve_definite(matrix, inside[step])
        least = min(least, matrix.diagonal().min() ** 2)
    residuals[:] = solved if span is None else residuals + times(solved - inside, span.T)
    return least if np.isfinite(solved).all() else 0.0


@compiled_sums
def many(left: Floats, gains: Floats, identity: float, starts: Ints, residuals: Floats) -> Floats:
    """The same for many small blocks, by an LDLᵀ factorisation of every λ's matrix at once."""
    count, outputs = residuals.shape[:2]
    least = np.full(len(starts) - 1, np.inf)
    by_direction = gains.T.copy()
    for block in range(len(least)):
        start, size = starts[block], starts[block + 1] - starts[block]
        pairs = np.empty((size * (size + 1) // 2, left.shape[1]))
        for i in range(size):
            for j in range(i + 1):
                for k in range(left.shape[1]):
                    pairs[i * (i + 1) // 2 + j, k] = left[start + i, k] * left[start + j, k]
        lower = np.dot(pairs, by_direction)  # The packed lower triangle × λ.
        sides = np.empty((outputs, size, count))
        for output in range(outputs):
            for i in range(size):
                for step in range(count):
                    sides[output, i, step] = residuals[step, output, start + i]
        least[block] = _solve_packed(lower, identity, sides)
        for output in range(outputs):
            for i in range(size):
                for step in range(count):
                    residuals[step, output, start + i] = sides[output, i, step]
    return least


@compiled
def _solve_packed(lower: Floats, shift: float, sides: Floats) -> float:
    """Gaussian elimination of (lower + shift·I) x = sides, with λ as the innermost axis."""
    outputs, size, count = sides.shape
    least, ratio = np.inf, np.empty(count)
    for j in range(size):
        pivot = lower[j * (j + 3) // 2]
        for step in range(count):
            pivot[step] += shift
            least = min(least, pivot[step])
        for i in range(j + 1, size):
            row = i * (i + 1) // 2
            for step in range(count):
                ratio[step] = lower[row + j, step] / pivot[step]
            for k in range(j + 1, i + 1):
                _subtract_product(lower[row + k], ratio, lower[k * (k + 1) // 2 + j])
            for output in range(outputs):
                _subtract_product(sides[output, i], ratio, sides[output, j])
    for output in range(outputs):
        for j in range(size - 1, -1, -1):
            for i in range(j + 1, size):
                _subtract_product(sides[output, j], lower[i * (i + 1) // 2 + j], sides[output, i])
            for step in range(count):
                sides[output, j, step] /= lower[j * (j + 3) // 2, step]
    return least


@compiled
def _subtract_product(out: Floats, first: Floats, second: Floats) -> None:
    for i in range(len(out)):
        out[i] -= first[i] * second[i]
