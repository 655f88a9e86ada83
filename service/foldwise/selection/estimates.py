"""A metric's value, 95% interval and baseline, from held-out predictions.

The interval starts from the variation between independent rows or groups. That leaves out how
much the model itself depends on its training rows, which the folds of a cross-validation share,
so it is widened by a factor found by simulation: benchmarks/calibration.py.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from foldwise.selection.assessment import Evidence
from foldwise.selection.baselines import beside_blind
from foldwise.selection.metrics.base import Metric, root_sum_of_squares
from foldwise.selection.truth import Truth

_WIDENING = {"loss": 1.1, "r2": 1.1, "share": 1.2}


@dataclass(frozen=True)
class Estimate:
    """NaN where the rows cannot tell."""

    value: float
    low: float
    high: float
    baseline: float
    beats_baseline: bool  # By a one-sided paired test, at 5%.


def estimate(
    metric: Metric, evidence: Evidence, *, fold_means: bool, widening: float | None = None
) -> Estimate:
    """Rows are pooled, unless `fold_means` is set or the metric ranks scores."""
    by_folds = metric.ranks_scores or (fold_means and metric.scale != "r2")
    truth = metric.usable_folds(evidence.truth) if by_folds else evidence.truth.pooled
    both = beside_blind(evidence.guesses, evidence.truth, evidence.blinds, metric.blind_guess)
    values = metric.by_fold(truth, both).mean(axis=1)
    deviations = metric.deviations(truth, both)
    if evidence.truth.fold_count > 1 or fold_means:
        deviations = deviations * (widening or _WIDENING[metric.scale])
    freedom = deviations.shape[1] - 1
    one_sided, two_sided = stdtrit(freedom, [0.95, 0.975]).tolist()

    value, error = float(values[0]), float(root_sum_of_squares(deviations[0]))
    low, high = _interval(metric, truth, value, error, two_sided)
    model_loss, blind_loss = metric.as_loss(values)
    margin = one_sided * root_sum_of_squares(deviations[0] - deviations[1])
    beats = blind_loss - model_loss > max(1e-9 * abs(blind_loss), margin)
    return Estimate(value, low, high, float(values[1]), bool(beats))


def _interval(
    metric: Metric, truth: Truth, value: float, error: float, t: float
) -> tuple[float, float]:
    if metric.scale == "share":
        return _wilson(value, _effective_rows(metric, truth, value, error), t)
    # Losses are positive and skewed to the right, so the interval is symmetric in their log.
    loss = value if metric.scale == "loss" else 1 - value
    ratio = math.exp(min(t * error / loss, 50)) if loss > 0 else 1.0
    low, high = loss / ratio, loss * ratio
    return (low, high) if metric.scale == "loss" else (1 - high, 1 - low)


def _effective_rows(metric: Metric, truth: Truth, share: float, error: float) -> float:
    """How many coin flips would have this error. A perfect score still rests on only so many."""
    if error > 1e-12 and 0 < share < 1:
        return share * (1 - share) / error**2
    counts = np.bincount(truth.classes)
    rows = counts[counts > 0].min() if metric.needs_every_class else counts.sum()
    return float(min(rows, truth.cluster_count))


def _wilson(share: float, rows: float, t: float) -> tuple[float, float]:
    share, pull = min(max(share, 0.0), 1.0), t * t / rows
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share)
