"""How far held-out predictions miss on either side, as the prediction rises.

Each residual is divided by a scale for its own side, among rows with like predictions. The
quantiles of what is left then serve every row (Papadopoulos and others, 2008). A scale is the mean
miss, which few rows can show; adjusted for the tail's shape, as far as there are rows to show that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise.data.arrays import Floats, Ints

_KNOTS = 21
_MOST_QUANTILES = 2001
# benchmarks/intervals.py is the evidence for these.
_BANDWIDTH = 0.4  # In shares of the rows, over the fifth root of their count.
_PRIOR_ROWS, _PRIOR_TAIL_ROWS = 4, 100  # Like the whole table's, added at every knot.
_TAILS, _MOST_ADJUSTMENT = (0.05, 0.95), 4
_DRIFT_FOLDS = 1.5  # benchmarks/dated.py is the evidence for this one.


class Misses(NamedTuple):
    knots: Floats  # Predictions.
    scales: Floats  # Below the prediction, then above it: 2 × knots.
    rows: int  # What the weighted rows are worth as equal ones.
    quantiles: Floats  # Of the scaled residuals, at evenly spaced ranks from 1 to `rows`.


def learn_misses(actual: Floats, predicted: Floats, weights: Floats) -> Misses:
    weights = weights * (weights.sum() / (weights @ weights))
    residuals, rows, ordered = actual - predicted, weights.sum(), np.sort(predicted)
    knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int)])
    places = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
    ranks = places / (2 * len(ordered) * _BANDWIDTH * rows**-0.2)

    def at_rows(lines: Floats) -> Floats:
        return np.array([np.interp(predicted, knots, line) for line in lines])

    def kernels() -> Iterator[Floats]:
        [own] = at_rows(ranks[None])
        return (np.exp(-((own - rank) ** 2) / 2) for rank in ranks)

    # Weighted sums at each knot: of the misses below, of those above, and of the rows.
    terms = np.array([(-residuals).clip(0), residuals.clip(0), np.ones(len(weights))]) * weights
    prior = terms.sum(axis=1) * (_PRIOR_ROWS / rows)
    sums = np.array([terms @ kernel + prior for kernel in kernels()]).T
    # A new row will have had no say in its scale, so neither may these.
    others = np.maximum(at_rows(sums) - terms, prior[:, None])
    scaled = _scaled(residuals, others[:2] / others[2])

    order = scaled.argsort()
    ascending, shares = scaled[order], weights[order]
    near = (shares * (kernel[order] + _PRIOR_TAIL_ROWS / rows) for kernel in kernels())
    tails = np.array([_quantiles(ascending, own, _TAILS) for own in near]).T
    overall = _quantiles(ascending, shares, _TAILS)[:, None]
    factors = np.divide(tails, overall, out=np.ones_like(tails), where=overall != 0)
    factors = factors.clip(1 / _MOST_ADJUSTMENT, _MOST_ADJUSTMENT)
    scaled = _scaled(scaled, at_rows(factors))

    order, count = scaled.argsort(), round(rows)
    levels = np.linspace(0.5, count - 0.5, min(count, _MOST_QUANTILES)) / count
    quantiles = np.sort(_quantiles(scaled[order], weights[order], levels))
    return Misses(knots, sums[:2] / sums[2] * factors, count, quantiles)


def learn_drifting_misses(
    starts: Ints, actual: Floats, predicted: Floats, weights: Floats
) -> Misses:
    """For windows of time, each of which tends to miss to one side.

    The next may as well drift the other way, and further than these few did.
    """
    sums = np.add.reduceat([(actual - predicted) * weights, weights], starts[:-1], axis=1)
    drifts = np.repeat(sums[0] / sums[1], np.diff(starts))
    reach = 1 + _DRIFT_FOLDS / max(len(starts) - 1, 5)
    both = np.concatenate([actual + (side * reach - 1) * drifts for side in (1, -1)])
    misses = learn_misses(both, np.tile(predicted, 2), np.tile(weights, 2))
    return misses._replace(rows=max(misses.rows // 2, 1))


def _scaled(residuals: Floats, sides: Floats) -> Floats:
    scales = np.where(residuals > 0, sides[1], sides[0])
    return np.asarray(np.divide(residuals, scales, out=np.zeros(len(scales)), where=scales > 0))


def _quantiles(ascending: Floats, weights: Floats, levels: ArrayLike) -> Floats:
    """Each value stands in the middle of its weight."""
    middles = (weights.cumsum() - weights / 2) / weights.sum()
    return np.asarray(np.interp(np.asarray(levels, float), middles, ascending))
