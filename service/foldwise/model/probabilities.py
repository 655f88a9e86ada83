"""From scores to the probability of each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from foldwise.data.arrays import Floats

_LEAST = 1e-9  # No finite sample shows that a class is impossible.
_UNREACHED = 1e9  # By any score.


@dataclass(frozen=True)
class Link:
    """A score's logit is a broken line that never falls, so probabilities rank as scores do."""

    knots: Floats
    logits: Floats

    def probabilities(self, scores: Floats) -> Floats:
        """… × classes × rows, from … × outputs × rows. Of two classes, the first's logit is 0."""
        odds = np.interp(scores, self.knots, self.logits)
        if scores.shape[-2] == 1:
            odds = np.concatenate((np.zeros_like(odds), odds), axis=-2)
        odds = np.exp(odds - odds.max(axis=-2, keepdims=True))
        odds *= (1 - _LEAST * odds.shape[-2]) / odds.sum(axis=-2, keepdims=True)
        return np.asarray(odds + _LEAST)

    def threshold(self, probability: float) -> float:
        """Two classes: the score above which the positive is likelier than this."""
        wanted = (
            logit(probability) + 1e-9
        )  # Or rounding would decide for a flat stretch right at it.
        return float(np.interp(wanted, self.logits, self.knots, -_UNREACHED, _UNREACHED))
