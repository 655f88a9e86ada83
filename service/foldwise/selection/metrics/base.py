"""What every metric offers, and the kind that is a function of weighted means."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.compiled import compiled_sums
from foldwise.data.arrays import Floats, Ints
from foldwise.selection.truth import HeldOut, Truth

# What a model that ignores the features does best to predict.
BaselineKind = Literal["mean", "median", "quantile", "majority", "positive", "shares", "nothing"]


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    name: str
    title: str  # As it stands in a sentence.
    meaning: str
    scale: Literal["loss", "share", "r2"]  # In [0, ∞), [0, 1] or (−∞, 1].
    baseline: BaselineKind
    higher_is_better: bool = False
    needs_every_class: bool = False
    needs_labels: bool = False
    needs_probabilities: bool = False
    flattered_by_small_folds: bool = False
    ranks_scores: bool = False  # So that scores from different models cannot be pooled.

    @abstractmethod
    def by_fold(self, truth: Truth, held_out: HeldOut) -> Floats:
        """candidates × folds."""

    @abstractmethod
    def deviations(self, truth: Truth, held_out: HeldOut) -> Floats:
        """candidates × clusters, whose squares sum to the variance of the metric.

        Subtract two candidates' for the variance of their difference.
        """

    def as_loss(self, values: Floats) -> Floats:
        return -values if self.higher_is_better else values

    def estimating(self, truth: Truth) -> Truth:
        """Rows are pooled for an estimate, unless different models' scores would be compared."""
        return self.usable_folds(truth) if self.ranks_scores else truth.pooled

    def usable_folds(self, truth: Truth) -> Truth:
        """Pooled, if the metric would be undefined on some fold."""
        return (
            truth.pooled if self.needs_every_class and not truth.folds_hold_every_class else truth
        )


@dataclass(frozen=True, kw_only=True)
class FromMeans(Metric):
    terms: Callable[[Truth, HeldOut], Floats]  # A new array: statistics × candidates × slots.
    combine: Callable[[Floats], Floats]  # From the statistics' means.

    def by_fold(self, truth: Truth, held_out: HeldOut) -> Floats:
        return self.combine(_fold_means(self.terms(truth, held_out), truth.weights, truth.starts))

    def deviations(self, truth: Truth, held_out: HeldOut) -> Floats:
        terms, weights = self.terms(truth, held_out), truth.weights
        if truth.clusters is not None:
            weights = truth.sum_by_cluster(weights)
            terms = truth.sum_by_cluster(terms * truth.weights) / weights
        return jackknife(self.combine(_means_without_each(terms, weights)))


@compiled_sums
def _fold_means(terms: Floats, weights: Floats, starts: Ints) -> Floats:
    means = np.empty((terms.shape[0], terms.shape[1], len(starts) - 1))
    for fold in range(len(starts) - 1):
        held = weights[starts[fold] : starts[fold + 1]]
        total = held.sum()
        for statistic, candidate in np.ndindex(terms.shape[:2]):
            line, weighted = terms[statistic, candidate, starts[fold] : starts[fold + 1]], 0.0
            for i in range(len(held)):
                weighted += held[i] * line[i]
            means[statistic, candidate, fold] = weighted / total
    return means


@compiled_sums
def _means_without_each(terms: Floats, weights: Floats) -> Floats:
    """Overwrites `terms`."""
    shares = 1 / (weights.sum() - weights)
    for statistic, candidate in np.ndindex(terms.shape[:2]):
        line, weighted = terms[statistic, candidate], 0.0
        for i in range(len(line)):
            weighted += weights[i] * line[i]
        for i in range(len(line)):
            line[i] = (weighted - weights[i] * line[i]) * shares[i]
    return terms


@compiled_sums
def jackknife(left_out: Floats) -> Floats:
    """Deviations, from each candidate's value without each cluster in turn. Overwrites them."""
    count = left_out.shape[1]
    scale = np.sqrt((count - 1) / count) if count > 1 else np.nan
    for candidate in range(len(left_out)):
        line, total = left_out[candidate], 0.0
        for i in range(count):
            total += line[i]
        for i in range(count):
            line[i] = (total / count - line[i]) * scale
    return left_out


def root_sum_of_squares(deviations: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(deviations, deviations)))


def mean_where_defined(values: Floats, axis: int) -> Floats:
    defined = np.isfinite(values)
    return np.asarray(np.where(defined, values, 0).sum(axis) / defined.sum(axis))
