"""Training on the past and testing on what came next."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Blocks
from foldwise.data.splits import Splits
from foldwise.errors import UnusableError
from foldwise.selection.splits import Scheme

_PERIODS = 10  # Errors close in time are alike, so intervals treat a period as one observation.


def longest_horizon(instants: int, gap: int) -> int:
    """Two blocks must leave enough before them to be split again."""
    return max((instants - 2 * gap - 3) // 2, 1)


@dataclass(frozen=True)
class Forward(Scheme):
    times: Floats  # A row without one is in no split.
    folds: int
    gap: int = 0
    groups: Ints | None = None
    horizon: int | None = None  # Instants in a test block. Without it, blocks share the history.
    last_fraction: float | None = None  # Test this share of the instants, once, instead.

    def split(self, rows: Ints) -> Splits:
        instants, count = self._instants(rows)
        tests, trainings = [], []
        for start, stop in pairwise(self._edges(count)):
            test = np.flatnonzero((start <= instants) & (instants < stop))
            earlier = instants < start - self.gap
            if self.groups is not None:
                earlier &= ~np.isin(self.groups[rows], self.groups[rows[test]])
            if len(test) and earlier.any():
                tests.append(test)
                trainings.append(np.flatnonzero(earlier))
        if not tests:
            detail = (
                "A forward split has no earlier rows to train on. Use fewer folds, a smaller gap "
                "or horizon, or a longer history."
            )
            if self.groups is not None:
                detail += (
                    " With 'group_by', it trains only on groups that it does not test. To forecast "
                    "for the same groups, leave that out."
                )
            raise UnusableError("too_few_rows", detail, "/validation")
        starts = np.cumsum([0, *map(len, tests)])
        return Splits((Blocks(np.concatenate(tests), starts),), tuple(trainings))

    def _instants(self, rows: Ints) -> tuple[Ints, int]:
        """Each row's rank among the distinct times, and their count: the rank of a missing one."""
        times = self.times[rows]
        distinct = np.unique(times[~np.isnan(times)])
        return np.searchsorted(distinct, times), len(distinct)

    def _edges(self, count: int) -> list[int]:
        """Where each test block starts, and the end. Earlier blocks take the remainder."""
        if self.last_fraction is not None:
            return [min(max(count - round(self.last_fraction * count), 1), count - 1), count]
        if self.horizon:
            # The early outer folds of a long horizon can only look less far ahead within.
            fits = self.horizon <= longest_horizon(count, self.gap)
            size = self.horizon if fits else max((count - self.gap) // 3, 1)
            edges = [count - block * size for block in range(self.folds + 1)]
            # A fold with little of the history says little about a model that has it all.
            return [own for at, own in enumerate(edges) if at <= 2 or 3 * own >= count][::-1]
        size, extra = divmod(count, self.folds + 1)
        return [block * size + min(block, extra) for block in range(1, self.folds + 2)]

    def outer(self, folds: int) -> Scheme:
        return replace(self, folds=folds)

    def set_aside(self, fraction: float) -> Scheme:
        return replace(self, last_fraction=fraction)

    def clusters(self, rows: Ints) -> Ints:
        instants, count = self._instants(rows)
        return instants * _PERIODS // max(count, 1)

    def row_groups(self) -> Ints | None:
        return self.groups
