"""A metric's value, 95% interval and baseline, from held-out predictions.

The interval starts from the variation between independent rows or groups. Two things are missing
from that. Folds share training rows, which a constant widening covers. And the final model has
more rows than any that was tested: how much that matters shows in how the winners' validation
results moved from the outer folds to all rows. benchmarks/calibration.py checks the outcome.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from foldwise.data.arrays import Floats
from foldwise.model.estimate import NaiveKind
from foldwise.selection.assessment import Evidence
from foldwise.selection.baselines import beside_baseline
from foldwise.selection.metrics.base import Metric, root_sum_of_squares
from foldwise.selection.truth import HeldOut, Truth

_WIDENING = 1.1  # Chosen by that simulation.


@dataclass(frozen=True)
class MetricResult:
    """NaN where the rows cannot tell."""

    value: float
    low: float
    high: float
    baseline: float
    beats_baseline: bool  # By a one-sided paired test, at 5%.
    baseline_kind: NaiveKind


def estimate(
    metric: Metric, evidence: Evidence, naive: Mapping[NaiveKind, Floats], *, fold_means: bool
) -> MetricResult:
    """Rows are pooled, unless `fold_means` is set or the metric ranks scores."""
    by_folds = fold_means and metric.scale != "r2"
    truth = (metric.usable_folds if by_folds else metric.estimating)(evidence.truth)
    both = beside_baseline(evidence.held_out, evidence.truth, evidence.baselines, metric.baseline)
    kind: NaiveKind = "constant"
    if naive:  # Hindsight picks the baseline, so that it is as hard to beat as any.
        rivals = np.concatenate((both.scores[1:], np.array([*naive.values()])[:, None]))
        best = int(metric.as_loss(metric.by_fold(truth, HeldOut(rivals)).sum(axis=1)).argmin())
        both.scores[1], kind = rivals[best], [kind, *naive][best]
    value, baseline = (metric.by_fold(truth, both).sum(axis=1) / truth.fold_count).tolist()
    if metric.scale == "r2":
        baseline = round(baseline, 12) + 0.0  # The rows' own mean explains nothing, to rounding.
    deviations = metric.deviations(truth, both)
    deviations[1] -= deviations[0]
    widening = _WIDENING if evidence.truth.fold_count > 1 or fold_means else 1
    error, paired_error = (root_sum_of_squares(deviations) * widening).tolist()
    one_sided, two_sided = _t_quantiles(
        min(deviations.shape[1] - 1, degrees_of_freedom(metric, truth))
    )

    before, after = evidence.learning.get(metric.name, (math.nan, math.nan))
    if metric.scale == "share":
        value = min(value, 1.0)  # Sums of weights can round it past.
        low, high = share_interval(metric, truth, value, error, two_sided, after - before)
        if metric.flattered_by_small_folds and truth.fold_count > 1:
            pooled = metric.by_fold(truth.pooled, evidence.held_out).item()
            low = max(low - max(value - pooled, 0), 0)
    elif metric.scale == "loss":
        low, high = _loss_interval(value, error, two_sided, before, after)
    else:
        least, most = _loss_interval(1 - value, error, two_sided, 1 - before, 1 - after)
        low, high = 1 - most, 1 - least
    gain = value - baseline if metric.higher_is_better else baseline - value
    beats_baseline = gain > max(1e-9 * abs(baseline), one_sided * paired_error)
    if paired_error < 1e-12 * gain:  # A few rows can agree by chance.
        beats_baseline = beats_baseline and not low <= baseline <= high
    return MetricResult(value, low, high, baseline, beats_baseline, kind)


def degrees_of_freedom(metric: Metric, truth: Truth) -> int:
    return _units(metric, truth) - 1


@lru_cache(maxsize=64)
def _t_quantiles(freedom: int) -> tuple[float, float]:
    return float(stdtrit(freedom, 0.95)), float(stdtrit(freedom, 0.975))


def _loss_interval(
    loss: float, error: float, t: float, before: float, after: float
) -> tuple[float, float]:
    """Losses are positive and skewed to the right, so this works on their log."""
    if not loss > 0:
        return loss, loss
    comparable = 0 < before < math.inf and 0 < after < math.inf
    change = math.log(after) - math.log(before) if comparable else 0.0
    reach = min(t * math.hypot(error / loss, change), 50)
    return loss * math.exp(min(change, 0) - reach), loss * math.exp(reach)


def share_interval(
    metric: Metric, truth: Truth, share: float, error: float, t: float, change: float
) -> tuple[float, float]:
    change = change if math.isfinite(change) else 0.0
    low, high = _wilson(share, _effective_rows(metric, truth, share, math.hypot(error, change)), t)
    if metric.higher_is_better:
        return low, min(high + max(change, 0), 1)
    return max(low + min(change, 0), 0), high


def _effective_rows(metric: Metric, truth: Truth, share: float, error: float) -> float:
    """How many coin flips would have this error. A perfect score still rests on only so many."""
    if 1e-12 < error < 1e12 and 0 < share < 1:
        return share * (1 - share) / error**2
    return _units(metric, truth)


def _units(metric: Metric, truth: Truth) -> int:
    """How many independent observations the metric rests on."""
    if not metric.needs_every_class:
        return truth.cluster_count
    counts = np.bincount(truth.classes)
    return min(max(int(counts[counts > 0].min()), 2), truth.cluster_count)


def _wilson(share: float, rows: float, t: float) -> tuple[float, float]:
    share, pull = min(max(share, 0.0), 1.0), t * t / rows
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share)
