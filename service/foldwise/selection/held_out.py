"""An estimator's held-out predictions. The one place that chooses between shortcuts and refits."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks, Sample
from foldwise.data.splits import Splits
from foldwise.parallel import parallel_map
from foldwise.solvers.estimator import Estimator
from foldwise.solvers.path import LeftOut, Path

_MOST_KEPT_CELLS = 2**23
_BATCH_CELLS = 6_000_000


def lambda_batches(sample: Sample, splits: Splits, count: int) -> list[slice]:
    """λ to predict at once: up to a fixed size, or an eighth of the features' own."""
    slots = len(splits.tests.positions) * len(sample.targets)
    size = max(max(_BATCH_CELLS, len(sample) * sample.features.width // 8) // slots, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def split_fit_cells(sample: Sample, splits: Splits, estimator: Estimator, lambdas: int) -> int:
    centres = 0 if estimator.has_formula else sample.features.width
    each_column = lambdas * len(sample.targets) + centres
    return len(splits) * estimator.width(sample, len(sample)) * each_column


def keeps_split_fits(cells: int) -> bool:
    """Otherwise each batch of λ fits every split again."""
    return cells <= _MOST_KEPT_CELLS


class Validator:
    """Predicts the transformed target for any slice of `lambdas`: λ × outputs × slots."""

    def __init__(
        self, sample: Sample, splits: Splits, estimator: Estimator, lambdas: Floats
    ) -> None:
        self._splits = splits
        self._sample = sample = estimator.transformed(sample)
        self._estimator, self._lambdas = estimator, lambdas
        self._whole: Path | None = None
        self._fits: list[Fit] = []
        self._whole_fit: Fit | None = None
        partitions = splits.trainings is None
        if splits.leave_out or (partitions and estimator.deletes_folds(sample, splits.repeats[0])):
            self._whole = estimator.train(sample, lambdas)
        elif keeps_split_fits(split_fit_cells(sample, splits, estimator, len(lambdas))):
            for folds in splits.repeats:
                first = len(self._fits)
                if shared := estimator.fit_splits(
                    sample, Splits((folds,), splits.trainings), lambdas
                ):
                    self._fits += shared.by_split
                    self._whole_fit = shared.whole
                else:
                    self._fits += parallel_map(self._fit_split, range(first, first + len(folds)))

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

    def split_fits(self, strength: float) -> list[Fit]:
        """The first repeat's, if they are at hand."""
        step = int((self._lambdas == strength).argmax())
        return [fit[step : step + 1] for fit in self._fits[: len(self._splits.repeats[0])]]

    def _fit_split(self, split: int, steps: slice = slice(None)) -> Fit:
        return self._fit(self._splits.training(self._sample, split), self._lambdas[steps])

    def _fit(self, training: Sample, lambdas: Floats, prepared_on: Sample | None = None) -> Fit:
        preparation = self._estimator.prepare(training, prepared_on)
        return self._estimator.path(training, preparation, lambdas).fit(lambdas)

    def _leave_out(self, whole: Path, blocks: Blocks, lambdas: Floats) -> Floats:
        sample = self._sample
        left_out = whole.leave_out(blocks, lambdas) or LeftOut(
            np.empty((len(lambdas), *sample.targets.shape)), unsafe=np.arange(len(blocks))
        )
        own_preparation: set[int] = set()
        if len(rows := self._estimator.rows_needing_own_preparation(sample)):
            slots = np.flatnonzero(np.isin(blocks.positions, rows))
            own_preparation = set((np.searchsorted(blocks.starts, slots, "right") - 1).tolist())

        def refit(block: int) -> None:
            prepared_on = None if block in own_preparation else sample
            fit = self._fit(sample.without(blocks[block]), lambdas, prepared_on)
            out = left_out.scores[:, :, blocks.slots(block)]
            fit.predict(sample.features, sample.rows[blocks[block]], out)

        parallel_map(refit, sorted(own_preparation.union(left_out.unsafe.tolist())))
        return left_out.scores
