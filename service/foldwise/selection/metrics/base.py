"""What every metric offers, and the kind that is a function of weighted means."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.truth import Guesses, Truth

# What a model that ignores the features does best to predict.
BlindGuess = Literal["mean", "median", "quantile", "majority", "positive", "nothing"]


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    name: str
    scale: Literal["loss", "share", "r2"]  # In [0, ∞), [0, 1] or (−∞, 1].
    blind_guess: BlindGuess
    higher_is_better: bool = False
    needs_every_class: bool = False
    needs_labels: bool = False
    ranks_scores: bool = False  # So that scores from different models cannot be pooled.

    @abstractmethod
    def by_fold(self, truth: Truth, guesses: Guesses) -> Floats:
        """candidates × folds."""

    @abstractmethod
    def deviations(self, truth: Truth, guesses: Guesses) -> Floats:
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
    terms: Callable[[Truth, Guesses], Floats]  # A new array: statistics × candidates × slots.
    combine: Callable[[Floats], Floats]  # From the statistics' means.

    def by_fold(self, truth: Truth, guesses: Guesses) -> Floats:
        sums = truth.sum_by_fold(self._weighted(truth, guesses))
        return self.combine(sums / truth.sum_by_fold(truth.weights))

    def deviations(self, truth: Truth, guesses: Guesses) -> Floats:
        sums = truth.sum_by_cluster(self._weighted(truth, guesses))
        weights = truth.sum_by_cluster(truth.weights)
        np.subtract(sums.sum(axis=-1, keepdims=True), sums, out=sums)
        sums /= weights.sum() - weights
        return jackknife(self.combine(sums))

    def _weighted(self, truth: Truth, guesses: Guesses) -> Floats:
        terms = self.terms(truth, guesses)
        terms *= truth.weights
        return terms


def jackknife(left_out: Floats) -> Floats:
    """Deviations from the metric's value without each cluster in turn. Overwrites them."""
    count = left_out.shape[-1]
    left_out -= left_out.sum(axis=-1, keepdims=True) / count
    left_out *= -np.sqrt((count - 1) / count) if count > 1 else np.nan
    return left_out


def root_sum_of_squares(deviations: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(deviations, deviations)))


def mean_where_defined(values: Floats, axis: int) -> Floats:
    defined = np.isfinite(values)
    return np.asarray(np.where(defined, values, 0).sum(axis) / defined.sum(axis))
