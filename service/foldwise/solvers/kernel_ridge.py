"""RBF kernel ridge: minimise ½ Σ wᵢrᵢ² + (λ/2) αᵀKα, with an unpenalised intercept."""

from foldwise.data.arrays import Floats
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.solvers.base import Cost, LambdaRange, Path, Recipe, Solver
from foldwise.solvers.design import Design
from foldwise.solvers.kernel_path import KernelPath
from foldwise.solvers.nystrom import nystrom_path
from foldwise.solvers.ridge import least_squares_cost

MAX_EXACT_ROWS = 3000
DEFAULT_LANDMARKS = 1000
_FOLDS_TO_SHARE = 6  # From here one eigendecomposition beats a reduction for each fold.


def _is_exact(recipe: Recipe, rows: int) -> bool:
    return recipe.landmarks is None or recipe.landmarks >= rows


class KernelRidge(Solver):
    is_linear = False

    def path(
        self, sample: Sample, recipe: Recipe, preparation: Preparation, lambdas: Floats
    ) -> Path:
        if _is_exact(recipe, len(sample)):
            return KernelPath(Design(sample, recipe.encoder(sample, preparation), recipe.intercept))
        return nystrom_path(sample, recipe, preparation)

    def deletes_folds(self, sample: Sample, recipe: Recipe, folds: Blocks) -> bool:
        same_kernel = not recipe.standardize and not len(sample.moments.incomplete)
        return same_kernel and _is_exact(recipe, len(sample)) and len(folds) >= _FOLDS_TO_SHARE

    def lambda_range(self, sample: Sample, recipe: Recipe) -> LambdaRange:
        total = sample.total_weight  # The sum of the kernel's eigenvalues.
        # On few rows a tiny λ wins mostly by luck, so the grid goes there only if led.
        low = total / len(sample) * max(10 / len(sample) ** 2, 1e-6)
        return LambdaRange(low, 10 * total, per_decade=3, floor=1e-13 * total)

    def cost(self, rows: int, width: int, recipe: Recipe, lambdas: int) -> Cost:
        if not _is_exact(recipe, rows):
            plain = least_squares_cost(rows, width, lambdas)
            return Cost(2 * plain.seconds, plain.leave_out_seconds, plain.bytes)
        seconds = 3e-4 + rows**2 * (1e-8 + lambdas * 1e-10) + rows**3 * 3e-11
        return Cost(seconds, seconds, 8 * 4 * rows**2)
