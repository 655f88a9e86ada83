"""Features, targets and weights, and subsets of their rows that copy none of the features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.moments import Moments, measure

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class Features:
    """Columns before preparation. Once prepared, numbers come first, then one column a level."""

    values: Floats  # The table's own array, rows × all its columns; NaN is missing.
    numeric: Ints  # Which of those columns are features.
    codes: Ints  # rows × categorical features; -1 is a level that training never saw.
    level_counts: Ints

    @property
    def count(self) -> int:
        return len(self.numeric) + len(self.level_counts)

    @cached_property
    def width(self) -> int:
        return len(self.numeric) + sum(self.level_counts.tolist())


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

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def target_means(self) -> Floats:
        return self.targets @ self.weights / self.total_weight

    @cached_property
    def moments(self) -> Moments:
        """Of the numeric features."""
        return measure(self.features.values, self.features.numeric, self.rows, self.weights)

    @cached_property
    def dominant_rows(self) -> Ints:
        """Positions of the rows that hold over a quarter of some numeric column's variance."""
        moments, features = self.moments, self.features
        limit = moments.variance / 4 * (1 + 1e-9)  # Exactly a quarter is common, and is not over.
        dominated = np.flatnonzero(moments.largest_term > limit)
        found = np.zeros(len(self), dtype=bool)
        for part in blocks(len(dominated), len(self)):
            columns = dominated[part]
            cells = features.values[np.ix_(self.rows, features.numeric[columns])]
            terms = (cells - moments.mean[columns]) ** 2 * self.weights[:, None]
            found |= (terms > limit[columns] * self.total_weight).any(axis=1)
        return np.flatnonzero(found)

    @cached_property
    def logged(self) -> "Sample":
        """The same rows, with the target's log."""
        targets = np.log(self.observations.targets)
        return Sample(replace(self.observations, targets=targets), self.rows)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Sample, (self.observations, self.rows)  # Without what it has cached.

    def take(self, positions: Ints) -> "Sample":
        return Sample(self.observations, self.rows[positions])

    def some(self, count: int) -> "Sample":
        """At most that many rows, always the same ones. Every k-th row could fall in a rhythm."""
        if len(self) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), count, replace=False)))

    def without(self, positions: Ints) -> "Sample":
        kept = np.ones(len(self), dtype=bool)
        kept[positions] = False
        return Sample(self.observations, self.rows[kept])


@dataclass(frozen=True)
class Blocks:
    """Disjoint sets of a sample's rows, laid end to end."""

    positions: Ints
    starts: Ints  # One more than there are blocks.

    @classmethod
    def by(cls, ids: Ints) -> "Blocks":
        """One block for each distinct id, in order."""
        counts = np.bincount(ids)
        small_ids = ids.astype(np.min_scalar_type(len(counts)))  # These sort in linear time.
        starts = np.concatenate(([0], counts[counts > 0].cumsum()))
        return cls(np.argsort(small_ids, kind="stable"), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, block: int) -> Ints:
        return self.positions[self.slots(block)]

    def slots(self, block: int) -> slice:
        return slice(self.starts[block], self.starts[block + 1])

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def are_single_rows(self) -> bool:
        return len(self) == len(self.positions)

    def spread(self, by_block: NDArray[Scalar]) -> NDArray[Scalar]:
        """Each block's entry of the last axis, once for each of its rows."""
        return np.repeat(by_block, self.sizes, axis=-1)
