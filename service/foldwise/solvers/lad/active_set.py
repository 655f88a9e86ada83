"""A primal active-set method.

Take Newton steps that keep the active rows' residuals at zero. A step that ends on a kink makes
that row active. Where no such step descends, release the row whose multiplier is furthest out of
bounds; if none is, this is the optimum.
"""

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats
from foldwise.solvers.lad.factor import Factor, append_row, combine, project, remove_row
from foldwise.solvers.lad.line_search import NO_ROW, advance, make_kinks, search
from foldwise.solvers.lad.state import Penalty, Point, Rows, add_to_multiplier, bound, deactivate

_BOUND_SLACK = 1e-10  # As a share of a multiplier's range.


@compiled
def descend(rows: Rows, point: Point, penalty: Penalty, factor: Factor) -> bool:
    """Move to the optimum. False if these rows leave the problem unbounded, or it stalls."""
    width, size = rows.columns.shape
    kinks, rotated, direction = make_kinks(size), np.empty(width), np.empty(width)
    for _ in range(2000 + 100 * width + 10 * size):
        count = point.active_count[0]
        for j in range(width):
            direction[j] = point.gradient[j] * penalty.roots[j]
        project(factor.q, direction, rotated)
        steepest = _absorb_gradient(rows, point, factor, rotated)

        if count == width or steepest <= penalty.tolerance:
            slot = _most_violated(rows, point)
            if slot == NO_ROW:
                return True
            remove_row(factor, count, slot)
            deactivate(rows, point, slot, 1.0 if point.multipliers[slot] > 0 else -1.0)
            continue

        combine(factor.q, rotated, count, width, direction)
        slope = 0.0
        for j in range(width):
            direction[j] *= -penalty.roots[j]
            slope -= rotated[j] ** 2 if j >= count else 0.0
        if slope == 0:
            point.gradient[:] = 0.0  # What is left of it is rounding.
            continue
        step, row, crossed = search(rows, penalty, direction, slope, kinks)
        if not np.isfinite(step):
            return False
        advance(rows, point, penalty, direction, step, crossed, kinks)
        if row != NO_ROW:
            append_row(factor, count, rows, row, penalty)
            point.active[count], point.multipliers[count] = row, bound(rows, row)
            point.active_count[0] += 1
            rows.sides[row] = 0.0
    return False


@compiled
def _absorb_gradient(rows: Rows, point: Point, factor: Factor, rotated: Floats) -> float:
    """Let the active multipliers cancel what they can. Returns the largest entry left."""
    for slot in range(point.active_count[0] - 1, -1, -1):
        change = rotated[slot] / factor.r[slot, slot]
        for earlier in range(slot):
            rotated[earlier] -= change * factor.r[slot, earlier]
        point.multipliers[slot] += change
        add_to_multiplier(rows, point, point.active[slot], change)
    steepest = 0.0
    for entry in point.gradient:
        steepest = max(steepest, abs(entry))
    return steepest


@compiled
def _excess(rows: Rows, point: Point, slot: int, slack: float) -> float:
    row, multiplier = point.active[slot], point.multipliers[slot]
    beyond = max(multiplier - rows.high[row], rows.low[row] - multiplier)
    return float(beyond - slack * (rows.high[row] - rows.low[row]))


@compiled
def _most_violated(rows: Rows, point: Point) -> int:
    worst, worst_excess = NO_ROW, 0.0
    for slot in range(point.active_count[0]):
        excess = _excess(rows, point, slot, _BOUND_SLACK)
        if excess > worst_excess:
            worst, worst_excess = slot, excess
    return worst


@compiled
def pins_intercept(rows: Rows, point: Point) -> bool:
    """A multiplier strictly inside its bounds holds its row's residual at zero in any optimum."""
    pinned = False
    for slot in range(point.active_count[0]):
        pinned |= _excess(rows, point, slot, -100 * _BOUND_SLACK) < 0
    return pinned


@compiled
def settle(rows: Rows, point: Point, penalty: Penalty, factor: Factor, targets: Floats) -> Floats:
    """The θ near the point's that fits the active rows' unperturbed `targets` exactly."""
    count, theta = point.active_count[0], np.empty(len(point.theta))
    misses = np.empty(count)
    for slot in range(count):
        miss = targets[slot]
        for j in range(len(theta)):
            miss -= rows.columns[j, point.active[slot]] * point.theta[j]
        for earlier in range(slot):
            miss -= factor.r[slot, earlier] * misses[earlier]
        misses[slot] = miss / factor.r[slot, slot]
    combine(factor.q, misses, 0, count, theta)
    for j in range(len(theta)):
        theta[j] = point.theta[j] + theta[j] * penalty.roots[j]
    return theta
