"""Ridge regression: minimise ½ Σ wᵢrᵢ² + (λ/2)‖β‖², tall or wide."""

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.data.splits import Splits
from foldwise.parallel import parallel_map
from foldwise.solvers.costs import least_squares_cost, leverage_seconds, with_distances
from foldwise.solvers.estimator import Cost, LambdaRange, SplitFits
from foldwise.solvers.factorise import factorise, from_gram
from foldwise.solvers.fold_grams import FoldGrams
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.linear import Linear
from foldwise.solvers.path import Path
from foldwise.solvers.split_grams import can_share, fit_splits


class Ridge(Linear):
    name = title = "ridge"

    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path:
        spectrum = factorise(self.design(sample, preparation), float(lambdas.min()))
        return SpectralPath(spectrum, column_for_each_row=self.has_row_columns)

    def fit_splits(self, sample: Sample, splits: Splits, lambdas: Floats) -> SplitFits | None:
        if self.is_additive:
            return fit_splits(self.design(sample, self.prepare(sample)), splits, lambdas)
        if not FoldGrams.suit(sample, self, splits):
            return None
        grams, least = FoldGrams(sample, self, splits.tests), float(lambdas.min())

        def fit(fold: int | None) -> Fit:
            design, gram = grams.without(fold)
            spectrum = None if gram is None else from_gram(design, gram, least)
            if spectrum is None:
                return self.train(design.sample, lambdas).fit(lambdas)
            return SpectralPath(spectrum).fit(lambdas)

        *by_split, whole = parallel_map(fit, [*range(len(splits)), None])
        return SplitFits(by_split, whole)

    def shares_splits(self, sample: Sample, splits: int) -> bool:
        return self.is_additive and can_share(len(sample), self.width(sample, len(sample)), splits)

    def lambda_range(self, sample: Sample) -> LambdaRange:
        if self.options.needs_timeline:  # A few windows of time tell less than the likelihood did.
            weight = float(sample.weights.mean())
            return LambdaRange(weight / 10**0.5, weight * 10**0.5, per_decade=2, floor=None)
        least, total = self.column_scales(sample)
        return LambdaRange(1e-4 * least, 1e2 * total, per_decade=4, floor=1e-16 * least)

    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost:
        cost = least_squares_cost(rows, self.width(sample, rows), lambdas * len(sample.targets))
        return with_distances(cost, sample, rows, rows * self.has_row_columns)

    def slowness(self, sample: Sample, *, leave_out: bool) -> float:
        """A wide table's leverages come all but free with its factorisation."""
        is_wide = self.has_formula and sample.features.width > len(sample)
        return (0.6 if leave_out and is_wide else 1) * super().slowness(sample, leave_out=leave_out)

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        if self.has_row_columns and not blocks.are_single_rows:
            return super().leave_out_seconds(sample, blocks, lambdas)
        rows = len(sample)
        return leverage_seconds(rows, self.width(sample, rows), lambdas * len(sample.targets))
