"""The elastic net by way of its residuals r, for when they are far fewer than the active columns.

With S shrinking each entry towards 0 by λ₁, β = S(Xᵀr) / λ₂, and r minimises

    ½‖r − y‖² + ‖S(Xᵀr)‖² / 2λ₂.

That is convex and piecewise quadratic, so Newton's method with a line search ends exactly, once a
whole step changes no sign (Mangasarian, 2002, "A finite Newton method for classification").
"""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.solvers.lapack import solve_definite

_MOST_STEPS = 200
_HALVINGS = 40
_ROUNDING = 1e-13


def solve(
    columns: Floats, targets: Floats, strength: float, l1_ratio: float, residuals: Floats
) -> tuple[Floats, Floats]:
    """β, or NaN if it does not end; and its residuals. `columns` is Xᵀ, and `residuals` a start."""
    l1, l2 = l1_ratio * strength, (1 - l1_ratio) * strength

    def shrunk(correlations: Floats) -> Floats:
        return np.asarray(correlations - correlations.clip(-l1, l1))

    correlations = columns @ residuals
    for _ in range(_MOST_STEPS):
        excess = shrunk(correlations)
        active = columns[excess != 0]
        hessian = active.T @ active
        hessian.flat[:: len(hessian) + 1] += l2
        downhill = l2 * (targets - residuals) - excess[excess != 0] @ active
        [move] = solve_definite(hessian, downhill[None])
        change = columns @ move
        after = shrunk(correlations + change)
        is_still = np.abs(change).max() <= _ROUNDING * np.abs(correlations).max()
        if is_still or (np.sign(after) == np.sign(excess)).all():
            return after / l2, residuals + move

        # Bisect on the slope, which unlike the objective keeps its digits near the optimum.
        low, high = 0.0, 1.0
        for _ in range(_HALVINGS):
            share = (low + high) / 2
            slope = l2 * (residuals + share * move - targets) @ move
            slope += shrunk(correlations + share * change) @ change
            low, high = (low, share) if slope > 0 else (share, high)
            if high - low < low / 16:
                break
        residuals, correlations = residuals + high * move, correlations + high * change
    return np.full(len(columns), np.nan), residuals
