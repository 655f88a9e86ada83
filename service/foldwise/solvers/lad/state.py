"""What the compiled routines pass to each other."""

from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints


class Rows(NamedTuple):
    columns: Floats  # Zᵀ, coordinates × rows
    low: Floats
    high: Floats
    residuals: Floats
    sides: Floats  # +1 above the fit, −1 below; 0 if active or left out.


class Targets(NamedTuple):
    exact: Floats
    perturbed: Floats
    reach: Floats  # 1 / ‖zᵢ‖: θ must move |rᵢ| times this for row i to change sides.
    has_intercept: bool  # As coordinate 0.


class Penalty(NamedTuple):
    diagonal: Floats  # P
    roots: Floats  # 1 / √P, bounded where P is (nearly) zero.
    tolerance: float  # A gradient below this is rounding.


class Point(NamedTuple):
    theta: Floats
    gradient: Floats  # Pθ − Zᵀu, over all rows and with the active ones' multipliers.
    active: Ints  # The first `active_count` entries are rows.
    multipliers: Floats
    active_count: Ints  # One entry, so that it can change.


@compiled
def copy_point(point: Point) -> Point:
    return Point(
        point.theta.copy(),
        point.gradient.copy(),
        point.active.copy(),
        point.multipliers.copy(),
        point.active_count.copy(),
    )


@compiled
def copy_rows(rows: Rows) -> Rows:
    """The columns and bounds never change, and are shared."""
    return Rows(rows.columns, rows.low, rows.high, rows.residuals.copy(), rows.sides.copy())


@compiled
def gather(rows: Rows, point: Point, chosen: Ints) -> Rows:
    """Some rows, the active ones first, as a problem of their own. Renumbers `point` to match."""
    size, width = len(chosen), len(rows.columns)
    some = Rows(
        np.empty((width, size)), np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    )
    for j in range(width):
        for i in range(size):
            some.columns[j, i] = rows.columns[j, chosen[i]]
    for i in range(size):
        some.low[i], some.high[i] = rows.low[chosen[i]], rows.high[chosen[i]]
        some.residuals[i], some.sides[i] = rows.residuals[chosen[i]], rows.sides[chosen[i]]
    for slot in range(point.active_count[0]):
        point.active[slot] = slot
    return some


@compiled
def bound(rows: Rows, row: int) -> float:
    """The multiplier of a row that is not active."""
    return float(rows.high[row] if rows.sides[row] > 0 else rows.low[row])


@compiled
def add_to_multiplier(rows: Rows, point: Point, row: int, change: float) -> None:
    for j in range(len(point.gradient)):
        point.gradient[j] -= change * rows.columns[j, row]


@compiled
def flip(rows: Rows, point: Point, row: int) -> None:
    rows.sides[row] = -rows.sides[row]
    add_to_multiplier(rows, point, row, rows.sides[row] * (rows.high[row] - rows.low[row]))


@compiled
def deactivate(rows: Rows, point: Point, slot: int, side: float) -> None:
    row = point.active[slot]
    rows.sides[row] = side
    add_to_multiplier(rows, point, row, bound(rows, row) - point.multipliers[slot])
    point.active_count[0] -= 1
    for later in range(slot, point.active_count[0]):
        point.active[later] = point.active[later + 1]
        point.multipliers[later] = point.multipliers[later + 1]
