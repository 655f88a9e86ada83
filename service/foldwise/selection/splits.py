"""Which rows each fit trains on, and which it is tested on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.sample import Blocks, Sample


@dataclass(frozen=True)
class Splits:
    """Test sets, as positions in the rows that were split."""

    repeats: tuple[Blocks, ...]
    trainings: tuple[Ints, ...] | None = None  # Unless each trains on all the other rows.
    leave_out: bool = False  # Many small test sets, scored together, with preparation held fixed.

    @cached_property
    def tests(self) -> Blocks:
        """Every repeat's test sets. A *slot* is an index into `tests.positions`."""
        if len(self.repeats) == 1:
            return self.repeats[0]
        sizes = np.concatenate([[0], *(blocks.sizes for blocks in self.repeats)])
        return Blocks(np.concatenate([b.positions for b in self.repeats]), sizes.cumsum())

    def __len__(self) -> int:
        return len(self.tests)

    def training(self, sample: Sample, split: int) -> Sample:
        if self.trainings is None:
            return sample.without(self.tests[split])
        return sample.take(self.trainings[split])

    def training_sizes(self, rows: int) -> Ints:
        if self.trainings is None:
            return rows - self.tests.sizes
        return np.array([len(training) for training in self.trainings])


class Scheme(Protocol):
    """A way to split. `rows` index the observations, so it serves any subset of them."""

    def split(self, rows: Ints) -> Splits:
        """With fewer folds than asked for if need be; an UnusableError if none can be made."""

    def outer(self, folds: int) -> "Scheme":
        """The same structure, for the outer folds of a nested assessment."""

    def set_aside(self, fraction: float) -> "Scheme":
        """The same structure, for one test set."""

    def clusters(self, rows: Ints) -> Ints | None:
        """An id for each row, shared by rows that are not independent; None if all are."""


def several(clusters: Ints | None) -> Ints | None:
    """One cluster shows no variation, where its rows at least show some."""
    return None if clusters is None or clusters.min() == clusters.max() else clusters
