"""LAD as a model family: minimise Σ wᵢ·2·max(τrᵢ, (τ−1)rᵢ) + (λ/2)‖β‖²."""

from typing import Annotated

from pydantic import Field

from foldwise.data.arrays import Floats
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.fields import Number
from foldwise.solvers.costs import least_squares_cost, leverage_seconds, with_distances
from foldwise.solvers.estimator import Cost, LambdaRange
from foldwise.solvers.lad.solver import LadPath, centre_and_scale
from foldwise.solvers.linear import Linear, LinearOptions
from foldwise.solvers.path import Path


class LadOptions(LinearOptions):
    quantile: Annotated[Number, Field(ge=0.001, le=0.999)] = 0.5
    """The quantile to predict."""


class Lad(Linear):
    name, title, options_type = "lad", "least absolute deviations", LadOptions
    classifies = False
    options: LadOptions

    @classmethod
    def describe(cls, options: LadOptions) -> str:  # type: ignore[override]
        if options.quantile == 0.5:
            return super().describe(options)
        return f"quantile regression for the {options.quantile:g} quantile"

    @property
    def quantile(self) -> float:
        return self.options.quantile

    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path:
        return LadPath(self.design(sample, preparation), self.quantile)

    def lambda_range(self, sample: Sample) -> LambdaRange:
        least, total = self.column_scales(sample)
        scale = centre_and_scale(sample.targets[0], self.options.intercept)[1]
        low = 1e-3 * least / scale
        return LambdaRange(low, 30 * total / scale, per_decade=2, floor=1e-8 * low)

    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost:
        width = self.width(sample, rows)
        seconds, memory = least_squares_cost(rows, width, 0)
        rank = min(rows, width) + 1
        seconds += leverage_seconds(rows, width, 0)
        seconds += lambdas * (rank * _pivot_seconds(rank) + rows * (rank + 10) * 2e-9)
        cost = Cost(seconds, memory + 8 * rows * (rank + 20))
        return with_distances(cost, sample, rows, rows * self.has_row_columns)

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        refits = super().leave_out_seconds(sample, blocks, lambdas)
        rank = min(len(sample), self.width(sample, len(sample))) + 1
        re_solves = len(sample) * lambdas * (rank / 2 + 2) * _pivot_seconds(rank)
        return refits if self.has_row_columns else min(re_solves, refits)

    def slowness(self, sample: Sample, *, leave_out: bool) -> float:
        """Most rows leave without a pivot, and most λ need few."""
        share = 0.25 if leave_out and not self.has_row_columns else 0.7
        return share * super().slowness(sample, leave_out=leave_out)


def _pivot_seconds(rank: int) -> float:
    return 2e-6 + rank**2 * 5e-10
