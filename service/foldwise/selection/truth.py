"""What held-out predictions are compared with, and the predictions as metrics see them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints, renumber


@dataclass(frozen=True)
class Truth:
    """Arrays run over slots: the held-out rows of each fold in turn."""

    targets: Floats  # outputs × slots
    weights: Floats
    starts: Ints  # Of the folds, and the end.
    clusters: Ints | None = None  # Shared by slots that are not independent.
    quantile: float = 0.5
    tie_tolerance: float = 1e-10  # Scores this close, as a share of their range, are equal.

    @property
    def fold_count(self) -> int:
        return len(self.starts) - 1

    @property
    def folds(self) -> list[slice]:
        return list(map(slice, self.starts[:-1], self.starts[1:]))

    @property
    def class_count(self) -> int:
        return max(len(self.targets), 2)

    @cached_property
    def classes(self) -> Ints:
        return classes_of(self.targets)

    @cached_property
    def folds_hold_every_class(self) -> bool:
        present = np.count_nonzero(np.bincount(self.classes))
        return all(np.count_nonzero(np.bincount(self.classes[f])) == present for f in self.folds)

    @cached_property
    def pooled(self) -> "Truth":
        """The same slots as one fold."""
        return self if self.fold_count == 1 else replace(self, starts=self.starts[[0, -1]])

    @cached_property
    def cluster_ids(self) -> Ints:
        return np.arange(len(self.weights)) if self.clusters is None else renumber(self.clusters)

    @cached_property
    def cluster_count(self) -> int:
        return int(self.cluster_ids.max()) + 1

    def sum_by_fold(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self.starts[:-1], axis=-1)

    def sum_by_cluster(self, terms: Floats) -> Floats:
        if self.clusters is None:
            return terms
        flat = np.ascontiguousarray(terms.reshape(-1, terms.shape[-1]))
        return _sum_by(flat, self.cluster_ids, self.cluster_count).reshape(*terms.shape[:-1], -1)


@dataclass(frozen=True)
class HeldOut:
    """Several candidates' predictions for the same slots."""

    # candidates × outputs × slots. For classes, less each fit's featureless prediction.
    scores: Floats
    labels: Ints | None = None  # candidates × slots
    probabilities: Floats | None = None  # candidates × classes × slots


def class_codes(classes: Ints, count: int) -> Floats:
    """±1 targets: one output for two classes, otherwise one for each against the rest."""
    positives = np.arange(count) if count > 2 else np.array([1])
    return np.where(classes == positives[:, None], 1.0, -1.0)


def classes_of(codes: Floats) -> Ints:
    return np.asarray(codes[0] > 0 if len(codes) == 1 else codes.argmax(axis=0), dtype=np.int64)


@compiled
def _sum_by(terms: Floats, ids: Ints, count: int) -> Floats:
    sums = np.zeros((len(terms), count))
    for line in range(len(terms)):
        for slot in range(len(ids)):
            sums[line, ids[slot]] += terms[line, slot]
    return sums
