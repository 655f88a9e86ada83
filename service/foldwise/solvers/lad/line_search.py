"""The exact minimum along a direction, across any number of kinks."""

from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled, compiled_sums
from foldwise.data.arrays import Floats, Ints
from foldwise.solvers.lad.state import Penalty, Point, Rows, flip

NO_ROW = -1


class Kinks(NamedTuple):
    """Scratch space, one entry a row."""

    rates: Floats  # How fast each residual falls along the direction.
    steps: Floats
    rows: Ints


@compiled
def make_kinks(count: int) -> Kinks:
    return Kinks(np.empty(count), np.empty(count), np.empty(count, np.int64))


@compiled_sums
def search(
    rows: Rows, penalty: Penalty, direction: Floats, slope: float, kinks: Kinks
) -> tuple[float, int, int]:
    """The step (infinite if there is no minimum), the row whose kink it ends on, and how many
    kinks it crosses: those of the first `kinks.rows`.

    The slope rises at each kink. Quickselect finds where it passes zero, without a full sort.
    """
    rates, steps, order = kinks
    np.dot(direction, rows.columns, rates)
    curvature = 0.0
    for j in range(len(direction)):
        curvature += penalty.diagonal[j] * direction[j] ** 2
    for i in range(len(rates)):
        step = rows.residuals[i] / rates[i]
        steps[i] = step if step > 0 else 0.0
    furthest, stop = -slope / curvature, 0
    for i in range(len(rates)):
        step = steps[i]
        steps[stop], order[stop] = step, i
        stop += (rows.sides[i] * rates[i] > 0) & (step <= furthest)

    start = 0
    while start < stop:
        middle, last = (start + stop) // 2, stop - 1
        pivot, row = steps[middle], order[middle]
        steps[middle], order[middle] = steps[last], order[last]
        split = start
        for i in range(start, last):
            step, other = steps[i], order[i]
            steps[i], order[i] = steps[split], order[split]
            steps[split], order[split] = step, other
            split += step < pivot
        steps[last], order[last] = steps[split], order[split]
        steps[split], order[split] = pivot, row

        before = slope
        for i in range(start, split):
            before += abs(rates[order[i]]) * (rows.high[order[i]] - rows.low[order[i]])
        after = before + abs(rates[row]) * (rows.high[row] - rows.low[row])
        if before + pivot * curvature >= 0:
            stop = split
        elif after + pivot * curvature >= 0:
            return pivot, row, split
        else:
            slope, start = after, split + 1
    return -slope / curvature, NO_ROW, start


@compiled
def advance(
    rows: Rows,
    point: Point,
    penalty: Penalty,
    direction: Floats,
    step: float,
    crossed: int,
    kinks: Kinks,
) -> None:
    for j in range(len(direction)):
        point.theta[j] += step * direction[j]
        point.gradient[j] += step * direction[j] * penalty.diagonal[j]
    for i in range(len(kinks.rates)):
        rows.residuals[i] -= step * kinks.rates[i]
    for k in range(crossed):
        flip(rows, point, kinks.rows[k])
