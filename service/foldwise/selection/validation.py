"""Scoring held-out predictions on one set of splits."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled_sums
from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Sample
from foldwise.data.splits import Splits
from foldwise.model.probabilities import Link
from foldwise.selection.calibration import learn_link
from foldwise.selection.decision import Decision, centre
from foldwise.selection.metrics.base import Metric, root_sum_of_squares
from foldwise.selection.metrics.registry import reported
from foldwise.selection.splits import Scheme, several
from foldwise.selection.truth import HeldOut, Truth


@dataclass(frozen=True)
class Criterion:
    metric: Metric
    decision: Decision | None = None  # None for regression.
    quantile: float = 0.5

    @property
    def reported(self) -> dict[str, Metric]:
        return reported(self.metric)


class Results(NamedTuple):
    """One entry a candidate; NaN where its predictions are not finite."""

    scores: Floats
    standard_errors: Floats
    squared_errors: Floats
    absolute_errors: Floats


@dataclass(frozen=True)
class Validation:
    sample: Sample
    splits: Splits
    criterion: Criterion
    clusters: Ints | None
    keeps_fits: bool = False  # Each split's, where no assessment will make any.

    @classmethod
    def of(cls, sample: Sample, scheme: Scheme, criterion: Criterion) -> "Validation":
        splits = scheme.split(sample.rows)
        positions = splits.tests.positions
        clusters = several(scheme.clusters(sample.rows[positions]))
        if clusters is None and len(splits.repeats) > 1:
            clusters = positions
        return cls(sample, splits, criterion, clusters)

    @cached_property
    def truth(self) -> Truth:
        tests, sample = self.splits.tests, self.sample
        starts = tests.starts[[0, -1]] if self.splits.leave_out else tests.starts
        targets, weights = sample.targets.take(tests.positions, 1), sample.weights[tests.positions]
        return Truth(targets, weights, starts, self.clusters, self.criterion.quantile)

    @cached_property
    def training_means(self) -> Floats:
        """The mean target of the rows that trained each slot's fit: outputs × slots."""
        sample, splits, truth = self.sample, self.splits, self.truth
        if splits.trainings is not None:
            means = [sample.take(training).target_means for training in splits.trainings]
            return splits.tests.spread(np.array(means).T)
        terms = np.concatenate(([truth.weights], truth.targets * truth.weights))
        sums = np.add.reduceat(terms, splits.tests.starts[:-1], axis=1)
        others = _sum_of_others(sums.reshape(len(terms), len(splits.repeats), -1))
        return splits.tests.spread((others[1:] / others[0]).reshape(len(truth.targets), -1))

    def held_out(self, scores: Floats, intercept: float) -> HeldOut:
        """With what the criterion's metric needs. `intercept` is the share of fits with one."""
        if (decision := self.criterion.decision) is None:
            return HeldOut(scores)
        metric, means = self.criterion.metric, self.training_means
        labels = probabilities = None
        centred = centre(scores, means * intercept)
        if metric.needs_labels:
            labels = decision.held_out_labels(self.truth, scores, centred, means)
        if metric.needs_probabilities:
            pairs = zip(scores, centred, strict=True)
            probabilities = np.array([self.calibrate(*pair)[1] for pair in pairs])
        return HeldOut(centred, labels, probabilities)

    def calibrate(self, scores: Floats, centred: Floats) -> tuple[Link, Floats]:
        """One candidate's link and probabilities, from the scores that its labels come from."""
        own = centred if len(scores) == 1 else scores
        return (link := learn_link(self.truth, own)), link.probabilities(own)

    def judge(self, scores: Floats, intercept: float) -> Results:
        squared, absolute = _errors(
            scores, self.truth.targets, self.truth.weights, self.truth.starts
        )
        if (failed := ~np.isfinite(squared)).any():
            scores = np.where(failed[:, None, None], 0.0, scores)
        values, deviations = self.measure(self.held_out(scores, intercept))
        judged = np.array([values, root_sum_of_squares(deviations), squared, absolute])
        judged[:, failed] = np.nan
        return Results(*judged)

    def measure(self, held_out: HeldOut) -> tuple[Floats, Floats]:
        """Each candidate's score, and deviations whose squares sum to that score's variance."""
        metric = self.criterion.metric
        truth = metric.usable_folds(self.truth)
        by_fold, count = metric.by_fold(truth, held_out), truth.fold_count
        if count == 1:
            return by_fold[:, 0], metric.deviations(truth, held_out)
        values = by_fold.sum(axis=1) / count
        # Repeats reuse the same rows, so they do not shrink the error.
        folds = count / len(self.splits.repeats)
        return values, (by_fold - values[:, None]) / np.sqrt((count - 1) * folds)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Without what it has cached."""
        return Validation, (
            self.sample,
            self.splits,
            self.criterion,
            self.clusters,
            self.keeps_fits,
        )


def _sum_of_others(terms: Floats) -> Floats:
    """Along the last axis. Subtracting each from the total would fail where one dominates it."""
    others = np.zeros_like(terms)
    others[..., 1:] = terms[..., :-1].cumsum(axis=-1)
    others[..., :-1] += terms[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others


@compiled_sums
def _errors(scores: Floats, targets: Floats, weights: Floats, starts: Ints) -> Floats:
    """Each candidate's squared and absolute error, as means over folds, in one pass."""
    errors = np.zeros((2, len(scores)))
    for fold in range(len(starts) - 1):
        held = slice(starts[fold], starts[fold + 1])
        shares = weights[held] / (weights[held].sum() * (len(starts) - 1))
        for candidate, output in np.ndindex(scores.shape[:2]):
            actual, predicted = targets[output, held], scores[candidate, output, held]
            squared = absolute = 0.0
            for i in range(len(shares)):
                residual = abs(actual[i] - predicted[i])
                squared += shares[i] * residual * residual
                absolute += shares[i] * residual
            errors[0, candidate] += squared
            errors[1, candidate] += absolute
    return errors
