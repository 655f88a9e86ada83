"""How alike two rows are, by their distance d and a width σ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats

# gaussian: exp(−d² / 2σ²). matern: (1 + r) exp(−r), with r = √3 d / σ.
# laplace: exp(−d / σ), where d sums the columns' absolute differences.
KernelName = Literal["gaussian", "matern", "laplace"]

LOWEST_EXPONENT = -200.0  # As good as zero, and clear of slow subnormal numbers.
_FEW_COLUMNS = 24
_NEAR_ORIGIN = 1e3  # In squared widths; within it, ‖a‖² + ‖b‖² − 2a·b keeps 13 digits.


@dataclass(frozen=True)
class Rbf:
    """The kernel at each centre. Prepared columns beyond the centres' own follow unchanged."""

    sigma: float
    centres: Floats
    kernel: KernelName = "gaussian"

    def width(self, prepared_width: int) -> int:
        return len(self.centres) + prepared_width - int(self.centres.shape[1])

    def __call__(self, prepared: Floats) -> Floats:
        if prepared.shape[1] == (inputs := self.centres.shape[1]):
            return self.with_slopes(prepared)[0]
        alike = self.with_slopes(np.ascontiguousarray(prepared[:, :inputs]))[0]
        return np.hstack((alike, prepared[:, inputs:]))

    def with_slopes(self, rows: Floats) -> tuple[Floats, Floats]:
        """The kernel, and a multiple of how fast it falls as d² grows; or d, for `laplace`."""
        return self.from_exponents(self._exponents(rows))

    def from_exponents(self, exponents: Floats) -> tuple[Floats, Floats]:
        """Overwrites them."""
        if self.kernel != "matern":
            return (alike := np.exp(exponents, out=exponents)), alike
        _matern_exponents(exponents)
        falls = np.exp(exponents)
        _matern(exponents, falls)
        return exponents, falls

    @property
    def scaling(self) -> tuple[bool, float]:
        """Whether differences are squared, and what turns their sum into an exponent."""
        return (
            (False, -1 / self.sigma) if self.kernel == "laplace" else (True, -0.5 / self.sigma**2)
        )

    @cached_property
    def _own_exponents(self) -> Floats:
        """Of the centres, at the origin."""
        return np.asarray(np.einsum("ij,ij->i", self.centres, self.centres) * self.scaling[1])

    @cached_property
    def _by_column(self) -> Floats:
        return np.ascontiguousarray(self.centres.T)

    def _exponents(self, rows: Floats) -> Floats:
        squared, scale = self.scaling
        if squared and rows.shape[1] > _FEW_COLUMNS:
            left, right = np.einsum("ij,ij->i", rows, rows) * scale, self._own_exponents
            if right.min() > -_NEAR_ORIGIN:
                exponents: Floats = rows @ self.centres.T
                _from_products(exponents, -2 * scale, left, right)
                return exponents
        exponents = np.empty((len(rows), len(self.centres)))
        _by_differences(rows, self._by_column, squared, scale, exponents)
        return exponents


@compiled
def _by_differences(
    rows: Floats, by_column: Floats, squared: bool, scale: float, out: Floats
) -> None:
    for i in range(len(rows)):
        line = out[i]
        line[:] = 0.0
        for column in range(rows.shape[1]):
            cell, centres = rows[i, column], by_column[column]
            if squared:
                for j in range(len(line)):
                    line[j] += (cell - centres[j]) ** 2
            else:
                for j in range(len(line)):
                    line[j] += abs(cell - centres[j])
        for j in range(len(line)):
            exponent = line[j] * scale
            line[j] = exponent if exponent > LOWEST_EXPONENT else LOWEST_EXPONENT


@compiled
def _from_products(products: Floats, scale: float, left: Floats, right: Floats) -> None:
    for i in range(len(left)):
        line = products[i]
        for j in range(len(right)):
            exponent = line[j] * scale + left[i] + right[j]
            line[j] = min(exponent, 0.0) if exponent > LOWEST_EXPONENT else LOWEST_EXPONENT


@compiled
def _matern_exponents(gaussian: Floats) -> None:
    for line in gaussian:
        for j in range(len(line)):
            line[j] = -np.sqrt(-6 * line[j])


@compiled
def _matern(exponents: Floats, powers: Floats) -> None:
    for i in range(len(powers)):
        for j in range(powers.shape[1]):
            exponents[i, j] = (1 - exponents[i, j]) * powers[i, j]
