"""A finished model: a weighted blend of fits, and how its scores become classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.sample import Features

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

    def take(self, positions: Ints) -> "Scores":
        spread = None if self.spread is None else self.spread[positions]
        labels = None if self.labels is None else self.labels[positions]
        return Scores(self.values[:, positions], spread, labels)


@dataclass(frozen=True)
class Model:
    members: tuple[FittedMember, ...]
    threshold: float | None = None  # Two classes.
    divisors: Floats | None = None  # More classes.

    def scores(self, features: Features, rows: Ints) -> Scores:
        by_member = [member.fit.predict(features, rows)[0] for member in self.members]
        values, spread, _ = blend(by_member, [member.weight for member in self.members])
        if self.threshold is not None:
            return Scores(values, spread, above(values, self.threshold))
        if self.divisors is not None:
            return Scores(values, spread, largest(values, self.divisors[:, None]))
        return Scores(values, spread)


def blend(by_member: Sequence[Floats], weights: Sequence[float]) -> Scores:
    """The weighted mean; and the standard deviation, as a root mean square over the outputs."""
    if len(by_member) == 1:
        return Scores(by_member[0], None)
    mean = np.average(by_member, axis=0, weights=weights)
    variance = np.average([((own - mean) ** 2).mean(axis=0) for own in by_member], 0, weights)
    return Scores(mean, np.sqrt(variance))


def above(scores: Floats, threshold: Floats | float) -> Ints:
    """Two classes. A score that is the threshold, to rounding, is not above it."""
    return (scores[..., 0, :] > threshold + SCORE_ROUNDING).astype(np.int64)


def largest(scores: Floats, divisors: Floats) -> Ints:
    return np.asarray(((scores + 1) / divisors).argmax(axis=-2))
