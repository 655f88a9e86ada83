"""Held-out predictions for a recipe. The one place that chooses between shortcuts and refits."""

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.preparation import dominant_rows
from foldwise.data.sample import Blocks, Sample
from foldwise.parallel import parallel_map
from foldwise.selection.splits import Splits
from foldwise.solvers.base import Path, Recipe
from foldwise.solvers.registry import SOLVERS, train

_MOST_KEPT_CELLS = 2**23


class Validator:
    """Predicts for any slice of `lambdas`: λ × outputs × slots."""

    def __init__(self, sample: Sample, splits: Splits, recipe: Recipe, lambdas: Floats) -> None:
        self._sample, self._splits, self._recipe, self._lambdas = sample, splits, recipe, lambdas
        self._solver = solver = SOLVERS[recipe.family]
        self._whole: Path | None = None
        self._fits: list[Fit] = []
        self._whole_fit: Fit | None = None
        partitions = splits.trainings is None
        if splits.leave_out or (
            partitions and solver.deletes_folds(sample, recipe, splits.repeats[0])
        ):
            self._whole = train(sample, recipe, lambdas)
        elif self._fits_are_small():
            for blocks in splits.repeats:
                first = len(self._fits)
                if partitions and (shared := solver.fit_folds(sample, recipe, blocks, lambdas)):
                    self._fits += shared.without_each
                    self._whole_fit = shared.whole
                else:
                    self._fits += parallel_map(self._fit_split, range(first, first + len(blocks)))

    def predict(self, steps: slice) -> Floats:
        sample, splits, lambdas = self._sample, self._splits, self._lambdas[steps]
        if self._whole:
            parts = [self._leave_out(self._whole, blocks, lambdas) for blocks in splits.repeats]
            return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        scores = np.empty((len(lambdas), len(sample.targets), len(splits.tests.positions)))

        def fill(split: int) -> None:
            fit = self._fits[split][steps] if self._fits else self._fit_split(split, steps)
            rows = sample.rows[splits.tests[split]]
            fit.predict(sample.features, rows, out=scores[:, :, splits.tests.slots(split)])

        parallel_map(fill, range(len(splits)))
        return scores

    def fit_if_at_hand(self, strength: float) -> Fit | None:
        """The fit to all rows, where validation has already done that work."""
        if self._whole_fit:
            step = int((self._lambdas == strength).argmax())
            return self._whole_fit[step : step + 1]
        return self._whole.fit(np.array([strength])) if self._whole else None

    def _fits_are_small(self) -> bool:
        features = self._sample.features
        centres = 0 if self._recipe.sigma is None else features.width
        each_column = len(self._lambdas) * len(self._sample.targets) + centres
        width = self._recipe.width(features, len(self._sample))
        return len(self._splits) * width * each_column <= _MOST_KEPT_CELLS

    def _fit_split(self, split: int, steps: slice = slice(None)) -> Fit:
        return self._fit(self._splits.training(self._sample, split), self._lambdas[steps])

    def _fit(self, training: Sample, lambdas: Floats, prepared_on: Sample | None = None) -> Fit:
        preparation = self._recipe.prepare(training, prepared_on)
        return self._solver.path(training, self._recipe, preparation, lambdas).fit(lambdas)

    def _leave_out(self, whole: Path, blocks: Blocks, lambdas: Floats) -> Floats:
        sample, left_out = self._sample, whole.leave_out(blocks, lambdas)
        own_preparation: set[int] = set()
        if len(rows := rows_needing_own_preparation(sample, self._recipe)):
            slots = np.flatnonzero(np.isin(blocks.positions, rows))
            own_preparation = set((np.searchsorted(blocks.starts, slots, "right") - 1).tolist())

        def refit(block: int) -> None:
            prepared_on = None if block in own_preparation else sample
            fit = self._fit(sample.without(blocks[block]), lambdas, prepared_on)
            out = left_out.scores[:, :, blocks.slots(block)]
            fit.predict(sample.features, sample.rows[blocks[block]], out)

        parallel_map(refit, sorted(own_preparation.union(left_out.unsafe.tolist())))
        return left_out.scores


def rows_needing_own_preparation(sample: Sample, recipe: Recipe) -> Ints:
    """Held at its all-rows value, a column's scale would hide the row that dominates it."""
    at_risk = SOLVERS[recipe.family].is_linear and recipe.standardize
    return dominant_rows(sample) if at_risk else np.arange(0)
