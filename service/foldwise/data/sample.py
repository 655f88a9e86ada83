"""Features, targets and weights, and subsets of their rows that copy none of the features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.data.arrays import Floats, Ints


@dataclass(frozen=True)
class Features:
    """Columns before preparation. Once prepared, numbers come first, then one column a level."""

    values: Floats  # The table's own array, rows × all its columns; NaN is missing.
    numeric: Ints  # Which of those columns are features.
    codes: Ints  # rows × categorical features; -1 is a level that training never saw.
    level_counts: Ints

    @property
    def width(self) -> int:
        return len(self.numeric) + int(self.level_counts.sum())


@dataclass(frozen=True)
class Observations:
    features: Features
    targets: Floats  # outputs × rows: the numbers to predict, or ±1 class codes.
    weights: Floats


@dataclass(frozen=True)
class Sample:
    """Some rows of the observations, all with a target and a positive weight."""

    observations: Observations
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def features(self) -> Features:
        return self.observations.features

    @cached_property
    def targets(self) -> Floats:
        return self.observations.targets.take(self.rows, axis=1)

    @cached_property
    def weights(self) -> Floats:
        return self.observations.weights[self.rows]

    def take(self, positions: Ints) -> "Sample":
        return Sample(self.observations, self.rows[positions])

    def without(self, positions: Ints) -> "Sample":
        return Sample(self.observations, np.delete(self.rows, positions))
