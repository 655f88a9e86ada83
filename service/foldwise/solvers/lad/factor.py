"""Q R of the active rows, scaled by the penalty's roots, updated as rows come and go.

Q's first columns span the active rows; the rest are the moves that keep their residuals at zero.
"""

from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled, compiled_sums
from foldwise.data.arrays import Floats
from foldwise.solvers.lad.state import Penalty, Point, Rows


class Factor(NamedTuple):
    q: Floats  # Q's columns, as rows.
    r: Floats  # R's columns, as rows: one for each active row.


@compiled
def factor_active(rows: Rows, point: Point, penalty: Penalty) -> Factor:
    width = len(point.theta)
    factor = Factor(np.zeros((width, width)), np.zeros((width, width)))
    for j in range(width):
        factor.q[j, j] = 1.0
    for slot in range(point.active_count[0]):
        append_row(factor, slot, rows, point.active[slot], penalty)
    return factor


@compiled_sums
def append_row(factor: Factor, count: int, rows: Rows, row: int, penalty: Penalty) -> None:
    """One Householder reflection of the free columns leaves all but one blind to the new row."""
    q, column, width = factor.q, factor.r[count], len(factor.q)
    work = np.empty(width)
    for j in range(width):
        work[j] = rows.columns[j, row] * penalty.roots[j]
    project(q, work, column)

    # Reflecting onto the largest entry keeps the small ones accurate, however graded they are.
    largest, squares = count, 0.0
    for k in range(count, width):
        squares += column[k] * column[k]
        if abs(column[k]) > abs(column[largest]):
            largest = k
    column[count], column[largest] = column[largest], column[count]
    for j in range(width):
        q[count, j], q[largest, j] = q[largest, j], q[count, j]

    norm = np.copysign(np.sqrt(squares), column[count])
    column[count] += norm
    combine(q, column, count, width, work)
    scale = 1 / (norm * column[count])
    for k in range(count, width):
        step = column[k] * scale
        for j in range(width):
            q[k, j] -= step * work[j]
    column[count] = -norm


@compiled
def remove_row(factor: Factor, count: int, slot: int) -> None:
    """Givens rotations make R triangular again."""
    q, r = factor.q, factor.r
    for k in range(slot, count - 1):
        for j in range(k + 2):
            r[k, j] = r[k + 1, j]
    for k in range(slot, count - 1):
        norm = np.sqrt(r[k, k] ** 2 + r[k, k + 1] ** 2)
        cosine, sine = r[k, k] / norm, r[k, k + 1] / norm
        for later in range(k, count - 1):
            a, b = r[later, k], r[later, k + 1]
            r[later, k], r[later, k + 1] = cosine * a + sine * b, cosine * b - sine * a
        for j in range(len(q)):
            a, b = q[k, j], q[k + 1, j]
            q[k, j], q[k + 1, j] = cosine * a + sine * b, cosine * b - sine * a


@compiled_sums
def project(q: Floats, vector: Floats, out: Floats) -> None:
    for k in range(len(q)):
        total = 0.0
        for j in range(len(vector)):
            total += q[k, j] * vector[j]
        out[k] = total


@compiled_sums
def combine(q: Floats, amounts: Floats, start: int, stop: int, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for k in range(start, stop):
        amount = amounts[k]
        for j in range(len(out)):
            out[j] += amount * q[k, j]
