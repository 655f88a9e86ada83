"""A finished model: a weighted blend of fits, and how its scores become classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.sample import Features
from foldwise.model.probabilities import Link

SCORE_ROUNDING = 1e-14  # Of a score near ±1.


@dataclass(frozen=True)
class FittedMember:
    family: str
    fit: Fit  # At one λ.
    weight: float  # A model's weights sum to 1.


class Scores(NamedTuple):
    values: Floats  # outputs × rows
    spread: Floats | None  # Among the members, if there are several.
    labels: Ints | None = None
    probabilities: Floats | None = None  # classes × rows

    def take(self, positions: Ints) -> "Scores":
        rest: list[Any] = [None if own is None else own[..., positions] for own in self[1:]]
        return Scores(self.values[:, positions], *rest)


@dataclass(frozen=True)
class Model:
    members: tuple[FittedMember, ...]
    threshold: float | None = None  # Two classes.
    divisors: Floats | None = None  # More classes.
    link: Link | None = None  # Classes, unless the model is older than probabilities.
    lowest: float | None = None  # Regression: no prediction is lower.

    def scores(self, features: Features, rows: Ints) -> Scores:
        return self.combine([member.fit.predict(features, rows)[0] for member in self.members])

    def combine(self, by_member: Sequence[Floats]) -> Scores:
        """From each member's own scores, … × outputs × rows."""
        values, spread, *_ = blend(by_member, [member.weight for member in self.members])
        if self.lowest is not None:
            values = np.maximum(values, self.lowest)
        labels = None
        if self.threshold is not None:
            labels = above(values, self.threshold)
        elif self.divisors is not None:
            labels = largest(values, self.divisors[:, None])
        probabilities = self.link.probabilities(values) if self.link else None
        return Scores(values, spread, labels, probabilities)


def blend(by_member: Sequence[Floats], weights: Sequence[float]) -> Scores:
    """The weighted mean; and the standard deviation, as a root mean square over the outputs."""
    if len(by_member) == 1:
        return Scores(by_member[0], None)
    pairs, total = list(zip(by_member, weights, strict=True)), sum(weights)
    mean = reduce(iadd, (weight * own for own, weight in pairs)) / total
    squares = reduce(iadd, (weight * (own - mean) ** 2 for own, weight in pairs))
    return Scores(mean, np.sqrt(squares.sum(axis=-2) / (total * mean.shape[-2])))


def above(scores: Floats, threshold: Floats | float) -> Ints:
    """Two classes. A score that is the threshold, to rounding, is not above it."""
    return (scores[..., 0, :] > threshold + SCORE_ROUNDING).astype(np.int64)


def largest(scores: Floats, divisors: Floats) -> Ints:
    return np.asarray(((scores + 1) / divisors).argmax(axis=-2))
