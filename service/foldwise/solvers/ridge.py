"""Ridge regression: minimise ½ Σ wᵢrᵢ² + (λ/2)‖β‖², tall or wide."""

from foldwise.data.arrays import Floats
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.parallel import parallel_map
from foldwise.solvers.costs import least_squares_cost, leverage_seconds, with_distances
from foldwise.solvers.estimator import Cost, FoldFits, LambdaRange
from foldwise.solvers.factorise import factorise
from foldwise.solvers.fold_grams import FoldGrams
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.linear import Linear
from foldwise.solvers.path import Path


class Ridge(Linear):
    name = title = "ridge"

    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path:
        spectrum = factorise(self.design(sample, preparation), float(lambdas.min()))
        return SpectralPath(spectrum, column_for_each_row=self.has_row_columns)

    def fit_folds(self, sample: Sample, folds: Blocks, lambdas: Floats) -> FoldFits | None:
        if self.options.basis or not self.options.intercept or not FoldGrams.suit(sample, folds):
            return None
        grams, least = FoldGrams(sample, self, folds), float(lambdas.min())
        *without_each, whole = parallel_map(
            lambda fold: SpectralPath(grams.spectrum_without(fold, least)).fit(lambdas),
            [*range(len(folds)), None],
        )
        return FoldFits(without_each, whole)

    def lambda_range(self, sample: Sample) -> LambdaRange:
        least, total = self.column_scales(sample)
        return LambdaRange(1e-4 * least, 1e2 * total, per_decade=4, floor=1e-16 * least)

    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost:
        cost = least_squares_cost(rows, self.width(sample, rows), lambdas * len(sample.targets))
        return with_distances(cost, sample, rows, rows * self.has_row_columns)

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        if self.has_row_columns and not blocks.are_single_rows:
            return super().leave_out_seconds(sample, blocks, lambdas)
        rows = len(sample)
        return leverage_seconds(rows, self.width(sample, rows), lambdas * len(sample.targets))
