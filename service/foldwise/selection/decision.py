"""From scores to classes."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.model.fitted import SCORE_ROUNDING, above, largest
from foldwise.selection.calibration import learn_link
from foldwise.selection.roc import pooled_curves
from foldwise.selection.truth import Truth


@dataclass(frozen=True)
class Decision:
    """With none of these set, two classes are cut midway between their mean scores."""

    fixed_threshold: float | None = None
    min_recall: float | None = None
    max_false_positive_rate: float | None = None
    probability: float | None = None
    maximises_f1: bool = False
    balances_classes: bool = False

    @property
    def by_probability(self) -> bool:
        return self.probability is not None or self.maximises_f1 or self.balances_classes

    def cuts(self, truth: Truth, centred: Floats) -> Floats:
        """Each candidate's learned threshold, on the scale of its centred scores."""
        positive = truth.targets[0] > 0
        if positive.all() or not positive.any():
            return np.zeros(len(centred))
        if self.by_probability:
            return np.array([self._cut_by_probability(truth, scores) for scores in centred])
        if self.min_recall is None and self.max_false_positive_rate is None:
            sides = truth.weights * positive, truth.weights * ~positive
            midway: Floats = (sides[0] / sides[0].sum() + sides[1] / sides[1].sum()) / 2
            return centred[:, 0] @ midway
        curves = [curve for scores in centred for curve in pooled_curves(truth, scores) if curve]
        if self.min_recall is not None:
            return np.array([curve.at_least_tpr(self.min_recall) for curve in curves])
        return np.array([curve.at_most_fpr(self.max_false_positive_rate or 0) for curve in curves])

    def _cut_by_probability(self, truth: Truth, scores: Floats) -> float:
        """The cut that did best on these very rows would follow the luck of a few of them."""
        link = learn_link(truth, scores)
        if self.probability is not None:
            return link.threshold(self.probability)
        if self.maximises_f1:
            return link.threshold(_best_for_f1(link.probabilities(scores)[1], truth.weights))
        return link.threshold(float(np.average(truth.classes, weights=truth.weights)))

    def divisors(self, mean_codes: Floats) -> Floats:
        """A class that training never saw has scores of −1, and must not divide them by 0."""
        if not self.balances_classes:
            return np.ones_like(mean_codes)
        return np.where(mean_codes + 1 > 1e-12, mean_codes + 1, 1.0)

    def held_out_labels(
        self, truth: Truth, scores: Floats, centred: Floats, mean_codes: Floats
    ) -> Ints:
        if len(truth.targets) > 1:
            return largest(scores, self.divisors(mean_codes))
        if self.fixed_threshold is not None:
            return above(scores, self.fixed_threshold)
        return above(centred, self.cuts(truth, centred)[:, None])


def _best_for_f1(chances: Floats, weights: Floats) -> float:
    """Half the best expected F1 (Lipton and others, 2014). Each round can only raise it."""
    expected, cut = chances * weights, 0.0
    while True:
        flagged = chances > cut
        half = float(expected @ flagged / (expected.sum() + weights @ flagged))
        if not half > cut:
            return cut
        cut = half


def centre(scores: Floats, featureless: Floats) -> Floats:
    """Leaving rows out moves the intercept against their labels; this takes that back out."""
    centred = scores - featureless
    centred[np.abs(centred) < SCORE_ROUNDING] = 0  # Even the rounding would follow the labels.
    return centred
