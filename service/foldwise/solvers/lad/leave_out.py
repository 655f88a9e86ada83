"""The optimum without each block of rows, a few pivots from the optimum with it."""

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints
from foldwise.solvers.lad.active_set import descend, pins_intercept, settle
from foldwise.solvers.lad.factor import Factor, factor_active, remove_row
from foldwise.solvers.lad.path import active_targets, approach, nearest_rows, solve, working_size
from foldwise.solvers.lad.state import (
    Penalty,
    Point,
    Rows,
    Targets,
    add_to_multiplier,
    bound,
    copy_point,
    copy_rows,
    deactivate,
    gather,
)


@compiled
def predict_left_out(
    rows: Rows,
    point: Point,
    penalty: Penalty,
    targets: Targets,
    curvature: float,
    positions: Ints,
    starts: Ints,
) -> Floats:
    """One prediction for each of the blocks' rows. `point` is the optimum on all rows."""
    width = len(point.theta)
    chosen, radius = nearest_rows(rows, point, targets, working_size(width))
    watched, safe_radius = nearest_rows(rows, point, targets, 8 * working_size(width))
    near_point = copy_point(point)
    near, watch = gather(rows, near_point, chosen), gather(rows, copy_point(point), watched)
    for i in range(len(watched)):
        if abs(watch.residuals[i]) * targets.reach[watched[i]] <= radius:
            watch.sides[i] = 0.0  # It is among the chosen, and free to move.
    near_factor = factor_active(near, near_point, penalty)
    places = np.full(len(rows.sides), -1)
    for i in range(len(chosen)):
        places[chosen[i]] = i

    predictions = np.empty(starts[-1] - starts[0])
    for block in range(len(starts) - 1):
        left_out = positions[starts[block] : starts[block + 1]]
        some, trial = copy_rows(near), copy_point(near_point)
        factor = Factor(near_factor.q.copy(), near_factor.r.copy())
        for row in left_out:
            if places[row] < 0:
                add_to_multiplier(rows, trial, row, -bound(rows, row))
            else:
                count = trial.active_count[0]
                slot = _remove(some, trial, places[row])
                if slot < count:
                    remove_row(factor, count, slot)

        if (
            descend(some, trial, penalty, factor)
            and _keeps_sides(watch, point.theta, trial.theta, safe_radius)
            and (pins_intercept(some, trial) or not targets.has_intercept)
        ):
            theta = settle(some, trial, penalty, factor, active_targets(targets, trial, chosen))
        else:
            every, trial = copy_rows(rows), copy_point(point)
            for row in left_out:
                _remove(every, trial, row)
            if len(left_out) > width:
                approach(every, trial, penalty, curvature)
            theta = solve(every, trial, penalty, targets)

        for k, row in enumerate(left_out):
            prediction = 0.0
            for j in range(width):
                prediction += theta[j] * rows.columns[j, row]
            predictions[starts[block] - starts[0] + k] = prediction
    return predictions


@compiled
def _remove(rows: Rows, point: Point, row: int) -> int:
    """Returns the row's slot among the active, or their count if it was not one of them."""
    slot = 0
    while slot < point.active_count[0] and point.active[slot] != row:
        slot += 1
    if slot < point.active_count[0]:
        deactivate(rows, point, slot, 1.0)
    add_to_multiplier(rows, point, row, -bound(rows, row))
    rows.sides[row] = 0.0
    return slot


@compiled
def _keeps_sides(watch: Rows, before: Floats, after: Floats, safe_radius: float) -> bool:
    """Whether no watched row changed sides, and the move is too short for any other to."""
    move, length = np.empty(len(before)), 0.0
    for j in range(len(move)):
        move[j] = after[j] - before[j]
        length += move[j] ** 2
    rates, strays = np.dot(move, watch.columns), 0
    for i in range(len(rates)):
        strays += (watch.residuals[i] - rates[i]) * watch.sides[i] < 0
    return strays == 0 and length < safe_radius**2
