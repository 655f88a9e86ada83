"""A finished model: one fit or the mean of several, and how its scores become classes."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.sample import Features
from foldwise.selection.decision import above, largest


@dataclass(frozen=True)
class Predictor:
    members: tuple[Fit, ...]
    threshold: float | None = None  # Two classes.
    divisors: Floats | None = None  # More classes.

    def member_scores(self, features: Features, rows: Ints) -> Floats:
        """members × outputs × rows."""
        return np.concatenate([member.predict(features, rows) for member in self.members])

    def labels(self, scores: Floats) -> Ints | None:
        if self.threshold is not None:
            return above(scores, self.threshold)
        return None if self.divisors is None else largest(scores, self.divisors[:, None])
