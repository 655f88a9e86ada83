"""The best that a model can do without looking at the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.selection.metrics.base import BaselineKind
from foldwise.selection.truth import HeldOut, Truth, classes_of
from foldwise.selection.validation import Criterion

_EITHER_SIDE = np.array([[1 - 1e-12], [1 + 1e-12]])


@dataclass(frozen=True)
class Baseline:
    """One training set's constant prediction for each kind of metric."""

    constants: dict[BaselineKind, float]
    shares: Floats | None = None  # Of the classes.

    @classmethod
    def under(cls, criterion: Criterion, sample: Sample) -> "Baseline":
        return cls.learn(sample, criterion.quantile, of_classes=criterion.decision is not None)

    @classmethod
    def learn(cls, sample: Sample, level: float, *, of_classes: bool) -> "Baseline":
        """`level` is the quantile of the pinball loss."""
        if not of_classes:
            median, quantile = _quantiles(sample, np.array([0.5, level]))
            return cls({"mean": sample.target_means[0], "median": median, "quantile": quantile})
        majority = classes_of(sample.target_means[:, None])[0]
        positive = 1 if len(sample.targets) == 1 else majority
        count = max(len(sample.targets), 2)
        totals = np.bincount(classes_of(sample.targets), sample.weights, count)
        totals = totals + (totals == 0) * sample.weights.mean() / 2  # Unseen is not impossible.
        return cls(
            {"majority": majority, "positive": positive, "nothing": 0}, totals / totals.sum()
        )


def beside_baseline(
    held_out: HeldOut, truth: Truth, baselines: Sequence[Baseline], kind: BaselineKind
) -> HeldOut:
    """Two candidates: the model, then the baseline."""
    if kind == "shares":
        assert held_out.probabilities is not None
        shares = np.array([own.shares for own in baselines]).T.repeat(np.diff(truth.starts), axis=1)
        return HeldOut(held_out.scores, probabilities=np.array([held_out.probabilities[0], shares]))
    constants = np.array([own.constants[kind] for own in baselines])
    constants = constants.repeat(np.diff(truth.starts))
    scores = np.empty((2, *held_out.scores.shape[1:]))
    scores[0], scores[1] = held_out.scores[0], constants
    if held_out.labels is None:
        return HeldOut(scores)
    return HeldOut(scores, np.array([held_out.labels[0], constants], dtype=np.int64))


def _quantiles(sample: Sample, levels: Floats) -> Floats:
    """Weighted; the midpoint where a whole interval would do."""
    targets, weights = sample.targets[0], sample.weights
    reach = _EITHER_SIDE * levels * sample.total_weight
    if weights.min() == weights.max():
        ordered, ends = np.sort(targets), (reach / weights[0]).astype(np.int64)
    else:
        order = targets.argsort()
        ordered, ends = targets[order], np.searchsorted(weights[order].cumsum(), reach)
    return np.asarray(ordered[ends].sum(axis=0) / 2)
