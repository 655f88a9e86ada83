"""Minimise ½ βᵀGβ − cᵀβ + λ₁‖β‖₁ + (λ₂/2)‖β‖² at each λ in turn, from the optimum at the last.

The active-set method of Osborne, Presnell and Turlach (2000), "A new approach to variable selection
in least squares problems". With the active columns' signs fixed, the problem is one linear solve.
β moves towards that solution, and a column that reaches zero on the way leaves. Then the columns
whose correlation passes λ₁ enter. Unlike coordinate descent it ends at the optimum itself, and is
no slower on correlated columns.
"""

import numpy as np

from foldwise.compiled import compiled_sums
from foldwise.data.arrays import Floats, Ints
from foldwise.solvers.lasso.cholesky import append, factorise, remove, solve

_ROUNDING = 1e-14
_DEPENDENT = 1e-9  # The active columns leave less than this share of such a column's squares.
_LEAST_ENTRANTS = 4


@compiled_sums
def follow(
    gram: Floats, products: Floats, lambdas: Floats, l1_ratio: float, start: Floats
) -> Floats:
    """λ × columns, with NaN where rounding keeps it from ending. G is `gram`'s top left corner."""
    width = len(products)
    path = np.full((len(lambdas), width), np.nan)
    beta, signs, count = start.copy(), np.sign(start), 0
    active, factor = np.empty(width, np.int64), np.empty((width, width))
    for column in range(width):
        if beta[column]:
            active[count] = column
            count += 1

    for step in range(len(lambdas)):
        l1, l2 = l1_ratio * lambdas[step], (1 - l1_ratio) * lambdas[step]
        if step == 0 or l2:
            factorise(factor, gram, l2, active[:count])
        count, _ = _descend(factor, products, l1, beta, signs, active[:count])
        for _ in range(100 + 10 * width):
            excess = _excess(gram, products, l1, beta, active[:count])
            before, has_moved = count, False
            count = _admit(factor, gram, l2, excess, signs, active, count)
            if count > before:
                count, has_moved = _descend(factor, products, l1, beta, signs, active[:count])
            if not has_moved:
                for column in range(width):
                    path[step, column] = beta[column]
                break
    return path


@compiled_sums
def _excess(gram: Floats, products: Floats, l1: float, beta: Floats, active: Ints) -> Floats:
    """How far each other column's correlation passes ±λ₁, for its length; 0 within rounding."""
    correlations, size = products.copy(), 0.0
    for column in active:
        row, weight = gram[column], beta[column]
        size += np.sqrt(row[column]) * abs(weight)
        for j in range(len(correlations)):
            correlations[j] -= weight * row[j]
    for j in range(len(correlations)):
        over = abs(correlations[j]) - l1 * (1 + 100 * _ROUNDING)
        over = over / np.sqrt(gram[j, j]) if over > 0 and not beta[j] and gram[j, j] > 0 else 0.0
        correlations[j] = np.copysign(over, correlations[j]) if over > _ROUNDING * size else 0.0
    return correlations


@compiled_sums
def _admit(
    factor: Floats, gram: Floats, l2: float, excess: Floats, signs: Floats, active: Ints, count: int
) -> int:
    """The worst few enter. Returns the new count.

    A dependent column enters only alone. The next solve then runs far along the direction that
    changes no prediction, and so swaps it for another. A mere copy has no excess, and stays out.
    """
    for entered in range(_LEAST_ENTRANTS + count // 8):
        worst, most = -1, 0.0
        for j in range(len(excess)):
            if abs(excess[j]) > most * (1 + 1e-9):  # Of copies, the first, however they round.
                worst, most = j, abs(excess[j])
        if worst < 0:
            break
        active[count], signs[worst], excess[worst] = worst, np.sign(excess[worst]), 0.0
        if append(factor, gram, l2, active[: count + 1]) < _DEPENDENT:
            return count + (entered == 0)
        count += 1
    return count


@compiled_sums
def _descend(
    factor: Floats, products: Floats, l1: float, beta: Floats, signs: Floats, active: Ints
) -> tuple[int, bool]:
    """To the optimum among the active columns. Returns how many stay, and whether any is new."""
    count, has_new = len(active), False
    while True:
        target = np.empty(count)
        for i in range(count):
            target[i] = products[active[i]] - l1 * signs[active[i]]
        solve(factor, target)
        leaving, share = -1, 1.0
        for i in range(count):
            if target[i] * signs[active[i]] <= 0:
                now = beta[active[i]]
                reach = max(now / (now - target[i]), 0.0) if now else 0.0
                if reach <= share:
                    leaving, share = i, reach
        for i in range(count):
            now = beta[active[i]]
            has_new |= share > 0 and not now
            beta[active[i]] = target[i] if leaving < 0 else now + share * (target[i] - now)
        if leaving < 0:
            return count, has_new
        beta[active[leaving]] = 0.0
        remove(factor, count, leaving)
        count -= 1
        for i in range(leaving, count):
            active[i] = active[i + 1]
