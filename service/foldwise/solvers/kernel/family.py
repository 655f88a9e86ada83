"""Kernel ridge: minimise ½ Σ wᵢrᵢ² + (λ/2) αᵀKα, with an unpenalised intercept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, StrictInt

from foldwise.data.arrays import Floats, Ints
from foldwise.data.curves import Curves
from foldwise.data.fit import Encoder, Fit
from foldwise.data.kernels import KernelName, Rbf
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.data.shaping import (
    ENOUGH_ROWS,
    KernelInputs,
    input_count,
    kernel_inputs,
    ramp_count,
    ramps,
    trend_levels,
)
from foldwise.data.splits import Splits
from foldwise.fields import Notice, notice
from foldwise.solvers.costs import least_squares_cost, leverage_seconds, with_distances
from foldwise.solvers.design import Design
from foldwise.solvers.estimator import Cost, Estimator, LambdaRange, Options, Sigmas, SplitFits
from foldwise.solvers.factorise import factorise
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.kernel.exact import KernelPath
from foldwise.solvers.kernel.fitted_curves import with_fitted_curves
from foldwise.solvers.kernel.nystrom import landmark_design
from foldwise.solvers.kernel.patchwork import MOST_INPUTS, patch_numbers, patched_rows, with_patches
from foldwise.solvers.kernel.widths import (
    Likelihood,
    Widths,
    learn_widths,
    pool_bytes,
    step_count,
    step_seconds,
)
from foldwise.solvers.path import Path
from foldwise.solvers.split_grams import can_share, fit_splits

_MOST_EXACT_ROWS = 3000
_DEFAULT_LANDMARKS = 1000
_FOLDS_TO_SHARE = 6  # From here one eigendecomposition beats a reduction for each fold.
_TITLES = {"gaussian": "", "matern": "Matérn ", "laplace": "Laplace "}


class KernelOptions(Options):
    sigmas: Sigmas | None = None
    """Widths to try, used exactly; or multiples of the learned ones. Default: from the data."""
    landmarks: Annotated[StrictInt, Field(ge=1, le=10**9)] | None = None
    """Nyström landmarks. Default: exact up to 3,000 rows."""
    kernel: KernelName = "gaussian"
    """From the smoothest to the roughest: `gaussian`, `matern`, `laplace`."""
    widths: Literal["shared", "learned"] = "shared"
    """One width for all columns, or one learned for each."""
    ranked: StrictBool = False
    """With learned widths: move each number halfway to its rank, which evens out skew."""
    trend: Literal["linear", "additive"] | None = None
    """With learned widths: a part of this kind, fitted beside the kernel."""
    patch_rows: Annotated[StrictInt, Field(ge=16, le=2000)] | None = None
    """With learned widths: fit what is left exactly, in patches of up to about this many rows."""

    def check(self) -> None:
        if 0 in (self.lambdas or ()):
            raise ValueError("kernel_ridge needs every λ above 0")
        if self.widths == "shared" and (self.ranked or self.trend or self.patch_rows):
            raise ValueError("'ranked', 'trend' and 'patch_rows' need \"widths\": \"learned\"")


@dataclass(frozen=True, eq=False)
class KernelRidge(Estimator):
    name, title, options_type = "kernel_ridge", "kernel ridge", KernelOptions
    options: KernelOptions
    learned: tuple[KernelInputs, Widths] | None = None

    @classmethod
    def describe(cls, options: KernelOptions) -> str:
        return _TITLES[options.kernel] + cls.title

    @property
    def gloss(self) -> str:
        return "a width for each column" if self.options.widths == "learned" else ""

    def learn_seconds(self, sample: Sample) -> float:
        if self.options.widths == "shared":
            return 0
        rows, trend = len(sample), self._trend_width(sample)
        additive = least_squares_cost(min(rows, ENOUGH_ROWS), trend, 0).seconds * self._is_additive
        return additive + step_count(rows) * step_seconds(rows, input_count(sample) + trend // 8)

    def learn_bytes(self, sample: Sample) -> float:
        if self.options.widths == "shared":
            return 0
        rows, trend = min(len(sample), ENOUGH_ROWS), self._trend_width(sample)
        additive = least_squares_cost(rows, trend, 0).bytes * self._is_additive
        return max(additive, pool_bytes(len(sample), input_count(sample), trend))

    def _learn(self, sample: Sample) -> Self:
        inputs = kernel_inputs(sample, ranked=self.options.ranked)
        trend = inputs.curves if self.options.trend else None
        if self._is_additive:
            trend = ramps(sample, self.table_rows, trend_levels(sample))
            if len(sample.targets) == 1 and self.structure.are_independent:
                inputs = with_fitted_curves(inputs, trend, sample)
        likelihood = replace(self._likelihood(inputs, sample), trend=trend)
        return replace(self, learned=(inputs, learn_widths(likelihood, self.seed)))

    def _likelihood(self, inputs: KernelInputs, sample: Sample) -> Likelihood:
        kernel = self.options.kernel
        return Likelihood(kernel, inputs, sample, sample.targets, row_groups=self.structure.groups)

    @property
    def _is_additive(self) -> bool:
        return self.options.trend == "additive"

    @property
    def given_sigmas(self) -> Sequence[float]:
        return self.options.sigmas or ()

    def variants(self, sample: Sample) -> list[Self]:
        is_settled = self.options.widths == "learned" and not self.given_sigmas
        return [self] if is_settled else self.at_first_widths(sample)

    def lambda_range(self, sample: Sample) -> LambdaRange:
        if self.learned:  # The likelihood has all but settled it.
            noise = self.learned[1].noise
            return LambdaRange(noise / 10**0.5, noise * 10**0.5, per_decade=2, floor=None)
        total = sample.total_weight  # The sum of the kernel's eigenvalues.
        # On few rows a tiny λ wins mostly by luck, so the grid goes there only if led.
        low = total / len(sample) * max(10 / len(sample) ** 2, 1e-6)
        return LambdaRange(low, 10 * total, per_decade=3, floor=1e-13 * total)

    @property
    def typical_lambdas(self) -> int:
        return 3 if self.options.widths == "learned" else super().typical_lambdas

    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path:
        design = self._design(sample, preparation)
        path = KernelPath(design) if design.whitener is None else SpectralPath(factorise(design, 0))
        return _PatchedPath(path, self, sample) if self.options.patch_rows else path

    def fit_splits(self, sample: Sample, splits: Splits, lambdas: Floats) -> SplitFits | None:
        if not self.learned or self._is_exact(sample):
            return None
        found = fit_splits(self._design(sample, self.prepare(sample)), splits, lambdas)
        if not (found and self.options.patch_rows):
            return found
        trainings = [splits.training_positions(len(sample), k) for k in range(len(splits))]
        *by_split, whole = self.patched([*found.by_split, found.whole], trainings, sample)
        return SplitFits(by_split, whole)

    def patched(self, fits: list[Fit], trainings: Sequence[Ints], sample: Sample) -> list[Fit]:
        assert self.learned and self.options.patch_rows
        likelihood = self._likelihood(self.learned[0], sample)
        return with_patches(fits, trainings, likelihood, self.options.patch_rows, self.seed)

    def _design(self, sample: Sample, standard: Preparation) -> Design:
        inputs: Preparation | Curves = standard
        preparation = inputs
        if self.learned:
            inputs, _, trend = self.learned[1]
            preparation = inputs + trend if trend else inputs
        rows, is_exact = sample.rows, self._is_exact(sample)
        if not is_exact:
            rows = np.sort(np.random.default_rng(self.seed).choice(rows, self._landmarks, False))
        basis = Rbf(self.sigma or 1.0, inputs.apply(sample.features, rows), self.options.kernel)
        make = Design if is_exact else landmark_design
        return make(sample, Encoder(preparation, basis), self.options.intercept)

    def deletes_folds(self, sample: Sample, folds: Blocks) -> bool:
        same_kernel = not self.standardize and not len(sample.moments.incomplete)
        is_exact = self._is_exact(sample) and not self.options.patch_rows
        return (same_kernel or bool(self.learned)) and is_exact and len(folds) >= _FOLDS_TO_SHARE

    def _is_exact(self, sample: Sample) -> bool:
        return self._landmarks >= len(sample)

    @property
    def _landmarks(self) -> int:
        rows = self.table_rows
        return self.options.landmarks or (rows if rows <= _MOST_EXACT_ROWS else _DEFAULT_LANDMARKS)

    def _trend_width(self, sample: Sample) -> int:
        if self._is_additive:
            return ramp_count(sample, self.table_rows, trend_levels(sample))
        return input_count(sample) if self.options.trend else 0

    def width(self, sample: Sample, rows: int) -> int:
        return min(self._landmarks, rows) + self._trend_width(sample)

    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost:
        centres, solutions = min(self._landmarks, rows), lambdas * len(sample.targets)
        if centres < rows:
            seconds, memory = least_squares_cost(rows, self.width(sample, rows), solutions)
            seconds += rows * centres**2 * 3e-11  # Whitening.
        else:
            solving = rows**3 * min(lambdas * 8e-12, 3e-11)  # By Cholesky, or one reduction.
            seconds, memory = 3e-4 + rows**2 * (1e-8 + solutions * 1e-10) + solving, 32 * rows**2
            memory += 32 * rows * solutions
        if size := self.options.patch_rows:
            inputs, patched = min(input_count(sample), MOST_INPUTS), min(rows, patched_rows(sample))
            seconds += step_count(rows) * step_seconds(rows, inputs)
            seconds += patched * size * (size * 4e-11 + 1e-8 + inputs * 3e-10)
            memory += 8 * patched * (3 * inputs + 18 * solutions)
            memory += pool_bytes(patched, input_count(sample), 0, is_local=True)
        return with_distances(Cost(seconds, memory), sample, rows, centres)

    def model_numbers(self, sample: Sample) -> float:
        outputs, inputs = len(sample.targets), input_count(sample)
        numbers = min(self._landmarks, len(sample)) * (outputs + inputs)
        numbers += self._trend_width(sample) * (outputs + 8)
        return numbers + (patch_numbers(sample, inputs) if self.options.patch_rows else 0)

    def shares_splits(self, sample: Sample, splits: int) -> bool:
        width = self.width(sample, len(sample))
        return self.options.widths == "learned" and can_share(len(sample), width, splits)

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        rows = len(sample)
        if self.options.patch_rows:
            return super().leave_out_seconds(sample, blocks, lambdas)
        if self._landmarks < rows:
            return leverage_seconds(rows, self.width(sample, rows), lambdas * len(sample.targets))
        return self.fit_cost(sample, rows, max(lambdas, 4)).seconds

    def notices(self) -> list[Notice]:
        message = (
            f"Kernel ridge was approximated with {self._landmarks:,} landmark rows (Nyström). "
            "Raise 'landmarks' for a closer fit, at a cost that grows with its square; at the row "
            "count it is exact."
        )
        # Patches supply the detail that more landmarks would.
        is_coarse = self._landmarks < self.table_rows and not self.options.patch_rows
        return [notice("kernel_approximated", message)] * is_coarse


@dataclass(frozen=True)
class _PatchedPath(Path):
    smooth: Path
    estimator: KernelRidge
    sample: Sample

    def fit(self, lambdas: Floats) -> Fit:
        return self.estimator.patched([self.smooth.fit(lambdas)], [], self.sample)[0]
