"""Kernel ridge: minimise ½ Σ wᵢrᵢ² + (λ/2) αᵀKα, with an unpenalised intercept."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, StrictInt

from foldwise.data.arrays import Floats
from foldwise.data.bases import Rbf
from foldwise.data.fit import Encoder
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.fields import Notice, notice
from foldwise.solvers.costs import least_squares_cost, leverage_seconds, with_distances
from foldwise.solvers.design import Design
from foldwise.solvers.estimator import Cost, Estimator, LambdaRange, Options, Sigmas
from foldwise.solvers.kernel.exact import KernelPath
from foldwise.solvers.kernel.nystrom import nystrom_path
from foldwise.solvers.path import Path

_MOST_EXACT_ROWS = 3000
_DEFAULT_LANDMARKS = 1000
_FOLDS_TO_SHARE = 6  # From here one eigendecomposition beats a reduction for each fold.


class KernelOptions(Options):
    sigmas: Sigmas | None = None
    """Widths to try, used exactly. Default: from the data."""
    landmarks: Annotated[StrictInt, Field(ge=1, le=10**9)] | None = None
    """Nyström landmarks. Default: exact up to 3,000 rows."""

    def check(self) -> None:
        if 0 in (self.lambdas or ()):
            raise ValueError("kernel_ridge needs every λ above 0")


class KernelRidge(Estimator):
    name, title, options_type = "kernel_ridge", "kernel ridge", KernelOptions
    options: KernelOptions

    @property
    def given_sigmas(self) -> Sequence[float]:
        return self.options.sigmas or ()

    def variants(self, sample: Sample) -> list[Self]:
        return self.at_first_widths(sample)

    def width(self, sample: Sample, rows: int) -> int:
        return min(self._landmarks, rows)

    @property
    def _landmarks(self) -> int:
        rows = self.table_rows
        return self.options.landmarks or (rows if rows <= _MOST_EXACT_ROWS else _DEFAULT_LANDMARKS)

    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path:
        assert self.sigma is not None
        intercept = self.options.intercept
        if self._landmarks < len(sample):
            settings = self.sigma, self._landmarks, self.seed, intercept
            return nystrom_path(sample, preparation, *settings)
        basis = Rbf(self.sigma, preparation.apply(sample.features, sample.rows))
        return KernelPath(Design(sample, Encoder(preparation, basis), intercept))

    def deletes_folds(self, sample: Sample, folds: Blocks) -> bool:
        same_kernel = not self.standardize and not len(sample.moments.incomplete)
        return same_kernel and self._landmarks >= len(sample) and len(folds) >= _FOLDS_TO_SHARE

    def lambda_range(self, sample: Sample) -> LambdaRange:
        total = sample.total_weight  # The sum of the kernel's eigenvalues.
        # On few rows a tiny λ wins mostly by luck, so the grid goes there only if led.
        low = total / len(sample) * max(10 / len(sample) ** 2, 1e-6)
        return LambdaRange(low, 10 * total, per_decade=3, floor=1e-13 * total)

    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost:
        width, solutions = self.width(sample, rows), lambdas * len(sample.targets)
        if width < rows:
            seconds, memory = least_squares_cost(rows, width, solutions)
            cost = Cost(2 * seconds, memory)  # Whitening costs as much as the Gram matrix.
        else:
            seconds = 3e-4 + rows**2 * (1e-8 + solutions * 1e-10) + rows**3 * 3e-11
            cost = Cost(seconds, 8 * 4 * rows**2)
        return with_distances(cost, sample, rows, width)

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        if self._landmarks < len(sample):
            return leverage_seconds(len(sample), self._landmarks, lambdas * len(sample.targets))
        return self.fit_cost(sample, len(sample), lambdas).seconds

    def notices(self) -> list[Notice]:
        message = (
            f"Kernel ridge was approximated with {self._landmarks:,} landmark rows (Nyström). "
            "Raise 'landmarks' for a closer fit, at a cost that grows with its square; at the row "
            "count it is exact."
        )
        return [notice("kernel_approximated", message)] * (self._landmarks < self.table_rows)
