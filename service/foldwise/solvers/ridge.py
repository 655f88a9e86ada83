"""Ridge regression: minimise ½ Σ wᵢrᵢ² + (λ/2)‖β‖², tall or wide."""

from foldwise.data.arrays import Floats
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.parallel import parallel_map
from foldwise.solvers.base import Cost, FoldFits, LambdaRange, Path, Recipe, Solver
from foldwise.solvers.design import Design
from foldwise.solvers.factorise import factorise
from foldwise.solvers.fold_grams import FoldGrams
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.scales import column_scales


class Ridge(Solver):
    is_linear = True

    def path(
        self, sample: Sample, recipe: Recipe, preparation: Preparation, lambdas: Floats
    ) -> Path:
        design = Design(sample, recipe.encoder(sample, preparation), recipe.intercept)
        spectrum = factorise(design, float(lambdas.min()))
        return SpectralPath(spectrum, column_for_each_row=recipe.sigma is not None)

    def fit_folds(
        self, sample: Sample, recipe: Recipe, folds: Blocks, lambdas: Floats
    ) -> FoldFits | None:
        if not FoldGrams.suit(sample, recipe, folds):
            return None
        grams, least = FoldGrams(sample, recipe, folds), float(lambdas.min())
        *without_each, whole = parallel_map(
            lambda fold: SpectralPath(grams.spectrum_without(fold, least)).fit(lambdas),
            [*range(len(folds)), None],
        )
        return FoldFits(without_each, whole)

    def lambda_range(self, sample: Sample, recipe: Recipe) -> LambdaRange:
        least, total = column_scales(sample, recipe)
        return LambdaRange(1e-4 * least, 1e2 * total, per_decade=4, floor=1e-16 * least)

    def cost(self, rows: int, width: int, recipe: Recipe, lambdas: int) -> Cost:
        return least_squares_cost(rows, width, lambdas)


def least_squares_cost(rows: int, width: int, lambdas: int) -> Cost:
    rank, cells = min(rows, width), float(rows) * width
    fit = 2e-4 + cells * (3e-9 + rank * 3e-11) + rank**3 * 1.5e-10
    memory = 8 * (12 * rank**2 + (2 * cells if width >= rows else 0) + 2 * lambdas * width)
    return Cost(fit, rows * (width + 2 * lambdas) * (2e-9 + rank * 4e-11), memory)
