"""Held-out predictions for a recipe. The one place that chooses between shortcuts and refits."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.preparation import dominant_rows
from foldwise.data.sample import Sample
from foldwise.parallel import parallel_map
from foldwise.selection.splits import Splits
from foldwise.solvers.base import Path, Recipe
from foldwise.solvers.registry import SOLVERS, train


class Validator:
    """Predicts any batch of `lambdas`: λ × outputs × slots."""

    def __init__(self, sample: Sample, splits: Splits, recipe: Recipe, lambdas: Floats) -> None:
        self._sample, self._splits, self._recipe = sample, splits, recipe
        self._solver = SOLVERS[recipe.family]
        self._whole = train(sample, recipe, lambdas) if splits.leave_out else None

    def predict(self, lambdas: Floats) -> Floats:
        if self._whole is not None:
            return self._leave_out(self._whole, lambdas)
        if self._splits.trainings is None and (shared := self._share_work(lambdas)) is not None:
            return shared
        slots = len(self._splits.tests.positions)
        scores = np.empty((len(lambdas), len(self._sample.targets), slots))
        parallel_map(lambda split: self._refit(split, lambdas, scores), range(len(self._splits)))
        return scores

    def fit_if_at_hand(self, strength: float) -> Fit | None:
        """The fit to all rows, where validation has already done that work."""
        return self._whole.fit(np.array([strength])) if self._whole else None

    def _share_work(self, lambdas: Floats) -> Floats | None:
        parts = []
        for folds in self._splits.repeats:
            part = self._solver.cross_validate(self._sample, self._recipe, folds, lambdas)
            if part is None:
                return None
            parts.append(part)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def _leave_out(self, whole: Path, lambdas: Floats) -> Floats:
        sample, blocks = self._sample, self._splits.tests
        left_out = whole.leave_out(blocks, lambdas)
        # Held at its all-rows value, a column's scale would hide the row that dominates it.
        own_preparation: set[int] = set()
        if (
            self._solver.is_linear
            and self._recipe.standardize
            and len(rows := dominant_rows(sample))
        ):
            slots = np.flatnonzero(np.isin(blocks.positions, rows))
            own_preparation = set((np.searchsorted(blocks.starts, slots, "right") - 1).tolist())

        def refit(block: int) -> None:
            self._refit(block, lambdas, left_out.scores, block not in own_preparation)

        parallel_map(refit, sorted(own_preparation.union(left_out.unsafe.tolist())))
        return left_out.scores

    def _refit(
        self, split: int, lambdas: Floats, scores: Floats, fixed_preparation: bool = False
    ) -> None:
        sample, tests = self._sample, self._splits.tests
        training = self._splits.training(sample, split)
        preparation = self._recipe.prepare(training, sample if fixed_preparation else None)
        fit = self._solver.path(training, self._recipe, preparation, lambdas).fit(lambdas)
        scores[:, :, tests.slots(split)] = fit.predict(sample.features, sample.rows[tests[split]])
