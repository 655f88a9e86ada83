"""The caller's own folds."""

from dataclasses import dataclass, replace

from foldwise.data.arrays import Ints
from foldwise.data.sample import Blocks
from foldwise.data.splits import Splits
from foldwise.selection.schemes.shuffled import Holdout, KFold, Shuffled
from foldwise.selection.splits import Scheme

_FALLBACK_FOLDS = 5


@dataclass(frozen=True)
class GivenFolds(Shuffled):
    fold_ids: Ints

    def split(self, rows: Ints) -> Splits:
        folds = Blocks.by(self.fold_ids[rows])
        if len(folds) == 1:  # Inside an outer fold, when there were only two.
            return KFold(self.population, _FALLBACK_FOLDS).split(rows)
        return Splits((folds,))

    def outer(self, folds: int) -> Scheme:
        return self

    def clusters(self, rows: Ints) -> Ints | None:
        """Folds may be sites or batches, whose rows are alike."""
        return self.fold_ids[rows] if self.population.groups is None else super().clusters(rows)

    def set_aside(self, fraction: float) -> Scheme:
        return Holdout(replace(self.population, groups=self.fold_ids, stratify=False), fraction)
