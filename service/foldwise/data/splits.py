"""Which rows each fit trains on, and which it is tested on."""

from dataclasses import dataclass
from functools import cached_property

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

    def training_positions(self, rows: int, split: int) -> Ints:
        if self.trainings is None:
            return np.delete(np.arange(rows), self.tests[split])
        return self.trainings[split]

    def training(self, sample: Sample, split: int) -> Sample:
        return sample.take(self.training_positions(len(sample), split))

    def training_sizes(self, rows: int) -> Ints:
        if self.trainings is None:
            return rows - self.tests.sizes
        return np.array([len(training) for training in self.trainings])
