"""One optimum on all the rows, from a nearby one, at little more than a few passes over them.

Whitened, the loss curves about equally in every direction, so a few diagonal Newton steps come
close. Only rows near the fit can then change sides: solve exactly among those, check the others,
and add any that did.
"""

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints
from foldwise.solvers.lad.active_set import descend, pins_intercept, settle
from foldwise.solvers.lad.factor import factor_active
from foldwise.solvers.lad.line_search import advance, make_kinks, search
from foldwise.solvers.lad.state import (
    Penalty,
    Point,
    Rows,
    Targets,
    copy_point,
    deactivate,
    flip,
    gather,
)

_MAX_NEWTON_STEPS = 30


@compiled
def approach(rows: Rows, point: Point, penalty: Penalty, curvature: float) -> float:
    """Step while many rows change sides. Returns a better guess at the loss's curvature."""
    width, size = rows.columns.shape
    kinks, direction = make_kinks(size), np.empty(width)
    for attempt in range(_MAX_NEWTON_STEPS):
        slope = length = bend = 0.0
        for j in range(width):
            direction[j] = -point.gradient[j] / (curvature + penalty.diagonal[j])
            slope += direction[j] * point.gradient[j]
            length += direction[j] ** 2
            bend += direction[j] ** 2 * penalty.diagonal[j]
        if slope == 0:
            break
        step, _, crossed = search(rows, penalty, direction, slope, kinks)
        if not 0 < step < np.inf or (attempt == 0 and crossed <= width):
            break  # Near enough that the active set is worth keeping.
        advance(rows, point, penalty, direction, step, crossed, kinks)
        for slot in range(point.active_count[0] - 1, -1, -1):
            side = 1.0 if rows.residuals[point.active[slot]] > 0 else -1.0
            deactivate(rows, point, slot, side)
        if crossed <= width // 2 + 2:
            break
        curvature = max((-slope / step - bend) / length, curvature / 100)
    return curvature


@compiled
def working_size(width: int) -> int:
    return 5 * width + 30


@compiled
def nearest_rows(rows: Rows, point: Point, targets: Targets, size: int) -> tuple[Ints, float]:
    """The active rows, then about `size` nearest the fit; and θ's distance to any other."""
    count = len(rows.sides)
    distances = np.empty(count)
    for i in range(count):
        distances[i] = abs(rows.residuals[i]) * targets.reach[i] if rows.sides[i] else np.inf
    radius = np.inf
    if 2 * size < count:
        stride = 1 + size // 64  # A sample places the cut well enough.
        radius = np.partition(distances[::stride].copy(), size // stride)[size // stride]
    chosen, found = np.empty(count + 1, np.int64), point.active_count[0]
    for slot in range(found):
        chosen[slot] = point.active[slot]
    for i in range(count):
        chosen[found] = i
        found += (distances[i] <= radius) & (rows.sides[i] != 0)
    return chosen[:found], radius


@compiled
def solve(rows: Rows, point: Point, penalty: Penalty, targets: Targets) -> Floats:
    """Move to the perturbed problem's optimum, and return the exact one's; NaN if that fails."""
    size = working_size(len(point.theta))
    chosen, radius = nearest_rows(rows, point, targets, size)
    while True:
        trial = copy_point(point)
        some = gather(rows, trial, chosen)
        factor = factor_active(some, trial, penalty)
        strays = np.empty(0, np.int64)
        converged = descend(some, trial, penalty, factor)
        if converged:
            residuals = np.dot(trial.theta, rows.columns)
            strays = _strays(rows, targets, chosen, residuals)
        if not converged or 4 * len(strays) > len(chosen):
            if radius == np.inf:
                return np.full(len(point.theta), np.nan)
            size = 2 * max(size, len(chosen))
            chosen, radius = nearest_rows(rows, point, targets, size)
            continue

        _adopt(rows, point, some, trial, chosen, residuals)
        if len(strays) == 0:
            theta = settle(some, trial, penalty, factor, active_targets(targets, trial, chosen))
            if targets.has_intercept and not pins_intercept(rows, point):
                theta[0] += _to_midpoint(rows, point, targets, theta)
            return theta
        for row in strays:
            flip(rows, point, int(row))
        chosen = _active_first(rows, point, np.concatenate((chosen, strays)))


@compiled
def active_targets(targets: Targets, point: Point, chosen: Ints) -> Floats:
    exact = np.empty(point.active_count[0])
    for slot in range(len(exact)):
        exact[slot] = targets.exact[chosen[point.active[slot]]]
    return exact


@compiled
def _strays(rows: Rows, targets: Targets, chosen: Ints, fitted: Floats) -> Ints:
    """Rows outside `chosen` that changed sides. Turns `fitted` into residuals."""
    strayed = np.empty(len(fitted), np.bool_)
    for i in range(len(fitted)):
        fitted[i] = targets.perturbed[i] - fitted[i]
        strayed[i] = fitted[i] * rows.sides[i] < 0
    for row in chosen:
        strayed[row] = False
    return np.nonzero(strayed)[0]


@compiled
def _adopt(
    rows: Rows, point: Point, some: Rows, trial: Point, chosen: Ints, residuals: Floats
) -> None:
    for i in range(len(residuals)):
        rows.residuals[i] = residuals[i]
    for i in range(len(chosen)):
        rows.sides[chosen[i]] = some.sides[i]
    for j in range(len(point.theta)):
        point.theta[j], point.gradient[j] = trial.theta[j], trial.gradient[j]
    point.active_count[0] = trial.active_count[0]
    for slot in range(trial.active_count[0]):
        point.active[slot] = chosen[trial.active[slot]]
        point.multipliers[slot] = trial.multipliers[slot]


@compiled
def _active_first(rows: Rows, point: Point, chosen: Ints) -> Ints:
    ordered, found = np.empty_like(chosen), point.active_count[0]
    for slot in range(found):
        ordered[slot] = point.active[slot]
    for row in chosen:
        if rows.sides[row]:
            ordered[found] = row
            found += 1
    return ordered


@compiled
def _to_midpoint(rows: Rows, point: Point, targets: Targets, theta: Floats) -> float:
    """The intercept is free between the nearest row below and the nearest above."""
    fitted, sides = np.dot(theta, rows.columns), rows.sides.copy()
    for slot in range(point.active_count[0]):
        sides[point.active[slot]] = point.multipliers[slot]
    below, above = -np.inf, np.inf
    for i in range(len(fitted)):
        if sides[i] > 0:
            above = min(above, targets.exact[i] - fitted[i])
        elif sides[i] < 0:
            below = max(below, targets.exact[i] - fitted[i])
    return (below + above) / 2 if np.isfinite(above - below) else 0.0
