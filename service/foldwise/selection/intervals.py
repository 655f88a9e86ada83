"""How far held-out predictions miss on either side, as the prediction rises.

Each residual is divided by the typical miss on its own side, among rows with like predictions.
The quantiles of what is left then serve every row (Papadopoulos and others, 2008).
"""

from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats

_KNOTS = 21
_MOST_QUANTILES = 2001
# benchmarks/intervals.py is the evidence for these.
_BANDWIDTH = 0.4  # In shares of the rows, over the fifth root of their count.
_PRIOR_ROWS = 4  # Of the whole table's typical miss, added at every knot.


class Misses(NamedTuple):
    knots: Floats  # Predictions.
    scales: Floats  # Below the prediction, then above it: 2 × knots.
    rows: int  # What the weighted rows are worth as equal ones.
    quantiles: Floats  # Of the scaled residuals, at evenly spaced ranks from 1 to `rows`.


def learn_misses(actual: Floats, predicted: Floats, weights: Floats) -> Misses:
    weights = weights * (weights.sum() / (weights @ weights))
    residuals, rows, ordered = actual - predicted, weights.sum(), np.sort(predicted)
    knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int)])
    ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
    ranks = ranks / (2 * len(ordered) * _BANDWIDTH * rows**-0.2)
    own_ranks = np.interp(predicted, knots, ranks)

    # A kernel's weighted sums: of the misses below, of those above, and of the rows.
    terms = np.array([(-residuals).clip(0), residuals.clip(0), np.ones(len(weights))]) * weights
    prior = terms.sum(axis=1) * (_PRIOR_ROWS / rows)
    sums = np.array([terms @ np.exp(-((own_ranks - rank) ** 2) / 2) + prior for rank in ranks]).T
    # A new row will have had no say in its scale, so neither may these.
    others = np.array([np.interp(predicted, knots, own) for own in sums]) - terms
    below, above, total = np.maximum(others, prior[:, None])
    scales = np.where(residuals > 0, above, below) / total
    scaled = np.divide(residuals, scales, out=np.zeros(len(scales)), where=scales > 0)
    return Misses(knots, sums[:2] / sums[2], *_quantiles(scaled, weights))


def _quantiles(values: Floats, weights: Floats) -> tuple[int, Floats]:
    order, count = values.argsort(), round(weights.sum())
    shares = weights[order] * (count / weights.sum())
    ranks = np.linspace(1, count, min(count, _MOST_QUANTILES))
    return count, np.sort(np.interp(ranks, shares.cumsum() - (shares - 1) / 2, values[order]))
