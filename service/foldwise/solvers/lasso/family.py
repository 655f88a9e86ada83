"""The lasso as a model family: minimise ½ Σ wᵢrᵢ² + λ(α‖β‖₁ + (1 − α)‖β‖²/2)."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.data.splits import Splits
from foldwise.fields import Number
from foldwise.parallel import parallel_map
from foldwise.solvers.costs import with_distances
from foldwise.solvers.estimator import Cost, LambdaRange, SplitFits
from foldwise.solvers.fold_grams import FoldGrams
from foldwise.solvers.lasso.tall import TallPath
from foldwise.solvers.lasso.wide import DENSE, WidePath
from foldwise.solvers.linear import Linear, LinearOptions
from foldwise.solvers.path import Path

# The path without a fold, or with all rows. None where it cannot share the others' work.
FoldPaths = Callable[[int | None], Path | None]

_PER_DECADE = 10
_DENSE_RATIO = 0.3  # Below it, a wide table's path usually ends in the dual.
_FEW_COLUMNS = 200  # Their Gram matrix is cheaper than a working set, however few the rows.


class LassoOptions(LinearOptions):
    l1_ratio: Annotated[Number, Field(ge=0.001, le=1)] = 1.0
    """The penalty's share on |β|. Below 1 it is an elastic net, which keeps similar columns."""

    def check(self) -> None:
        if 0 in (self.lambdas or ()):
            raise ValueError("lasso needs every λ above 0; for no penalty, use ridge")


class Lasso(Linear):
    name, title, options_type = "lasso", "lasso", LassoOptions
    drops_columns = True
    options: LassoOptions

    @classmethod
    def describe(cls, options: LassoOptions) -> str:  # type: ignore[override]
        name = super().describe(options)
        return name if options.l1_ratio == 1 else name.replace(cls.title, "elastic net")

    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path:
        design, ratio = self.design(sample, preparation), float(self.options.l1_ratio)
        if self._is_tall(sample, len(sample)):
            return TallPath(design, design.gram(), ratio)
        return WidePath(design, ratio)

    def _is_tall(self, sample: Sample, rows: int) -> bool:
        # An RBF basis has a column for each row, which no Gram matrix can leave out with it.
        return not self.has_row_columns and self.width(sample, rows) <= max(rows, _FEW_COLUMNS)

    def fit_splits(self, sample: Sample, splits: Splits, lambdas: Floats) -> SplitFits | None:
        if (paths := self._fold_paths(sample, splits)) is None:
            return None

        def fit(fold: int | None) -> Fit:
            if path := paths(fold):
                return path.fit(lambdas)
            training = sample if fold is None else sample.without(splits.tests[fold])
            return self.train(training, lambdas).fit(lambdas)

        *by_split, whole = parallel_map(fit, [*range(len(splits)), None])
        return SplitFits(by_split, whole)

    def _fold_paths(self, sample: Sample, splits: Splits) -> FoldPaths | None:
        ratio = float(self.options.l1_ratio)
        if FoldGrams.suit(sample, self, splits):
            grams = FoldGrams(sample, self, splits.tests)

            def tall(fold: int | None) -> Path | None:
                design, gram = grams.without(fold)
                return None if gram is None else TallPath(design, gram, ratio)

            return tall
        is_plain = self.options.intercept and not self.options.basis and not splits.trainings
        if not is_plain or len(sample.moments.incomplete) or self._is_tall(sample, len(sample)):
            return None
        whole = WidePath(self.design(sample, self.prepare(sample)), ratio)
        scaled = len(sample.features.numeric) * self.standardize
        return lambda fold: whole if fold is None else whole.without(splits.tests[fold], scaled)

    def lambda_range(self, sample: Sample) -> LambdaRange:
        """Down from the least λ that zeroes everything, as far as glmnet goes on equal scales."""
        design = self.design(sample, self.prepare(sample))

        def products(positions: Ints) -> Floats:
            columns, others = design.weighted(positions)
            return others[:, 1:].T @ columns

        largest = np.abs(design.combine(np.arange(len(sample)), products)).max()
        high = (1 + 1e-9) * float(largest or 1) / self.options.l1_ratio
        decades = (4 if design.width < len(sample) else 2) - np.log10(self.options.l1_ratio)
        if not self.options.basis and (design.width < len(sample) or not self.standardize):
            least, total = self.column_scales(sample)  # Small or collinear columns enter late.
            decades += max(np.log10(total / design.width / least) / 2, 0)
        low = high * 10 ** (-round(decades * _PER_DECADE) / _PER_DECADE)
        return LambdaRange(low, high, _PER_DECADE, floor=1e-4 * low)

    @property
    def typical_lambdas(self) -> int:
        return 4 * _PER_DECADE + 1

    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost:
        width, outputs = self.width(sample, rows), len(sample.targets)
        cells = float(rows) * width
        seconds = 3e-4 + cells * 6e-9 + self._path_seconds(sample, rows, lambdas)
        if self._is_tall(sample, rows):
            seconds, memory = seconds + cells * width * 3e-11, 12.0 * width**2
        else:
            seconds += outputs * cells * (1e-8 + lambdas * 1e-10)
            if self.options.l1_ratio < _DENSE_RATIO:  # A few Newton steps for each λ.
                seconds += outputs * lambdas * cells * (2e-9 + rows * 1e-11)
            memory = 3 * cells + 5 * min(width, 1.5 * self._most_active(sample, rows)) ** 2
        cost = Cost(seconds, 8 * (memory + 2 * lambdas * outputs * width))
        return with_distances(cost, sample, rows, rows * self.has_row_columns)

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        rows, width = len(sample), self.width(sample, len(sample))
        if not self._is_tall(sample, rows):
            return super().leave_out_seconds(sample, blocks, lambdas)
        again = len(blocks) * (1e-4 + self._path_seconds(sample, rows, lambdas))
        if not blocks.are_single_rows:
            return again
        updates = rows * lambdas * len(sample.targets) * width * (2e-8 + width * 1e-10)
        return updates + again * min(1, width / rows**0.5 / 4)  # About the share that changes.

    def slowness(self, sample: Sample, *, leave_out: bool) -> float:
        """Midway between that of few columns that matter, and that of many correlated ones."""
        of_a_net = 1.3 if self._is_tall(sample, len(sample)) else 0.5
        share = 0.8 if self.options.l1_ratio == 1 else of_a_net
        return share * super().slowness(sample, leave_out=leave_out)

    def _most_active(self, sample: Sample, rows: int) -> int:
        return min(self.width(sample, rows), rows * (1 if self.options.l1_ratio == 1 else DENSE))

    def _path_seconds(self, sample: Sample, rows: int, lambdas: int) -> float:
        """Each column enters or leaves about twice, and an elastic net factorises at every λ."""
        active = self._most_active(sample, rows)
        seconds = (2 * active + 3 * lambdas) * (1e-6 + active**2 * 2e-10)
        if self.options.l1_ratio < 1:
            seconds += lambdas * active**2 * (2e-9 + active * 1e-11)
        return len(sample.targets) * seconds
