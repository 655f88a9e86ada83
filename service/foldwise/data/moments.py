"""Weighted means and variances of columns with missing cells, read in place."""

from dataclasses import dataclass

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints, read_only


@dataclass(frozen=True)
class Moments:
    """One entry a column. A missing cell counts as the mean; an empty column has mean 0."""

    mean: Floats
    variance: Floats  # Of the population, and exactly 0 for a constant.
    low: Floats
    high: Floats
    largest_term: Floats  # The most that one row adds to the variance.
    incomplete: Ints  # The columns that have missing cells.


def measure(values: Floats, columns: Ints, rows: Ints, weights: Floats) -> Moments:
    measured = _measure(read_only(values), rows, weights)[:, columns]
    mean, variance, low, high, largest_term, missing_weight = np.ascontiguousarray(measured)
    return Moments(mean, variance, low, high, largest_term, np.flatnonzero(missing_weight))


@compiled
def _measure(values: Floats, rows: Ints, weights: Floats) -> Floats:
    """Two passes, since one loses the variance of a column with a large offset."""
    width = values.shape[1]
    mean, variance, largest = np.zeros(width), np.zeros(width), np.zeros(width)
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    present, drift = np.zeros(width), np.zeros(width)
    total = 0.0
    for i in range(len(rows)):
        row, weight = values[rows[i]], weights[i]
        total += weight
        for j in range(width):
            cell = row[j]
            mean[j] += weight * cell if cell == cell else 0.0
            present[j] += weight if cell == cell else 0.0
        for j in range(width):
            low[j] = row[j] if row[j] < low[j] else low[j]
            high[j] = row[j] if row[j] > high[j] else high[j]
    for j in range(width):
        mean[j] = min(max(mean[j] / present[j], low[j]), high[j]) if present[j] else 0.0

    for i in range(len(rows)):
        row, weight = values[rows[i]], weights[i]
        for j in range(width):
            deviation = row[j] - mean[j] if row[j] == row[j] else 0.0
            term = weight * deviation * deviation
            drift[j] += weight * deviation
            variance[j] += term
            largest[j] = term if term > largest[j] else largest[j]

    measured = np.empty((6, width))
    for j in range(width):
        rounding = drift[j] / present[j] if present[j] else 0.0
        measured[0, j] = mean[j] + rounding
        measured[1, j] = max(variance[j] - rounding * drift[j], 0.0) / total
        measured[2, j], measured[3, j] = low[j], high[j]
        measured[4, j] = largest[j] / total
        measured[5, j] = total - present[j]
    return measured
