"""Random splits: k-fold, holdout and leave-one-out, which all nest in random outer folds."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Ints, renumber
from foldwise.data.sample import Blocks
from foldwise.data.splits import Splits
from foldwise.errors import UnusableError
from foldwise.selection.splits import Scheme


@dataclass(frozen=True)
class Population:
    """What a random split must respect. Arrays run over all the observations."""

    seed: int = 0
    classes: Ints | None = None
    stratify: bool = False
    needs_every_class: bool = False  # The metric is undefined on a fold that lacks one.
    groups: Ints | None = None
    outer_groups: Ints | None = None

    def group_ids(self, rows: Ints) -> Ints:
        """Numbered from 0, with no gaps. Splitting needs two of them."""
        ids = np.arange(len(rows)) if self.groups is None else renumber(self.groups[rows])
        if ids.max() < 1:
            what = "rows" if self.groups is None else "groups"
            detail = (
                f"There are too few {what} to split: validation needs 2, and an assessment "
                f'needs more. Send more, or set "assessment": {{"method": "none"}}.'
            )
            raise UnusableError("too_few_rows", detail, "/dataset")
        return ids

    def most_folds(self, rows: Ints) -> int:
        ids = self.group_ids(rows)
        if self.classes is None or not self.needs_every_class:
            return int(ids.max()) + 1
        classes, count = self.classes[rows], int(self.classes.max()) + 1
        if self.groups is not None:
            classes = np.flatnonzero(np.bincount(ids * count + classes)) % count
        holders = np.bincount(classes)
        return max(int(holders[holders > 0].min()), 2)

    def shuffled(self, rows: Ints, ids: Ints, repeat: int) -> tuple[Ints, Ints, Ints]:
        """The groups in random order within their strata; and each group's stratum and size."""
        sizes = np.bincount(ids)
        order = np.random.default_rng([self.seed, repeat]).permutation(len(sizes))
        strata = np.zeros(len(sizes), dtype=np.int64)
        if self.classes is not None and self.stratify:
            # A group counts as the rarest class that it holds; those are dealt first.
            classes = self.classes[rows]
            rarity = np.bincount(classes).argsort(kind="stable").argsort()
            strata[:] = len(rarity)
            np.minimum.at(strata, ids, rarity[classes])
            order = order[Blocks.by(strata[order]).positions]
        return order, strata, sizes


@dataclass(frozen=True)
class Shuffled(Scheme):
    population: Population

    def outer(self, folds: int) -> Scheme:
        return KFold(self._outer_population(), folds)

    def set_aside(self, fraction: float) -> Scheme:
        return Holdout(self._outer_population(), fraction)

    def clusters(self, rows: Ints) -> Ints | None:
        return None if self.population.groups is None else self.population.groups[rows]

    def row_groups(self) -> Ints | None:
        return self.population.outer_groups

    def _outer_population(self) -> Population:
        return replace(self.population, groups=self.population.outer_groups)


@dataclass(frozen=True)
class KFold(Shuffled):
    folds: int
    repeats: int = 1

    def split(self, rows: Ints) -> Splits:
        ids = self.population.group_ids(rows)
        folds = min(self.folds, self.population.most_folds(rows))

        def deal(repeat: int) -> Blocks:
            order, strata, sizes = self.population.shuffled(rows, ids, repeat)
            if self.population.groups is not None:
                # Large groups go first, so that small ones can even the folds out.
                order = order[np.lexsort((-np.log2(sizes[order]).astype(int), strata[order]))]
            return Blocks.by(_deal(order, strata, sizes, folds)[ids])

        return Splits(tuple(map(deal, range(self.repeats))))


@dataclass(frozen=True)
class Holdout(Shuffled):
    fraction: float

    def split(self, rows: Ints) -> Splits:
        ids = self.population.group_ids(rows)
        order, strata, sizes = self.population.shuffled(rows, ids, 0)
        held = np.zeros(len(sizes), dtype=bool)
        parts = np.split(order, np.flatnonzero(np.diff(strata[order])) + 1)
        for part in [part for part in parts if len(part) > 1] or [order]:
            taken = sizes[part].cumsum()
            count = np.abs(taken[:-1] - self.fraction * taken[-1]).argmin() + 1
            held[part[:count]] = True
        test = np.flatnonzero(held[ids])
        return Splits((Blocks(test, np.array([0, len(test)])),), (np.flatnonzero(~held[ids]),))


@dataclass(frozen=True)
class LeaveOneOut(Shuffled):
    def split(self, rows: Ints) -> Splits:
        return Splits((Blocks.by(self.population.group_ids(rows)),), leave_out=True)


@compiled
def _deal(order: Ints, strata: Ints, sizes: Ints, folds: int) -> Ints:
    """Each group goes to the fold with least of its stratum, then with fewest rows."""
    dealt = np.empty(len(order), np.int64)
    in_stratum, in_all = np.zeros(folds, np.int64), np.zeros(folds, np.int64)
    stratum = -1
    for group in order:
        if strata[group] != stratum:
            stratum, in_stratum[:] = strata[group], 0
        best = 0
        for fold in range(1, folds):
            if (in_stratum[fold], in_all[fold]) < (in_stratum[best], in_all[best]):
                best = fold
        dealt[group] = best
        in_stratum[best] += sizes[group]
        in_all[best] += sizes[group]
    return dealt
