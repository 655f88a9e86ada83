"""What the rest of Foldwise asks of a model family."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.bases import Polynomial, Rbf
from foldwise.data.fit import Encoder, Fit
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Features, Sample


@dataclass(frozen=True)
class Recipe:
    """Everything about a candidate but its λ."""

    family: str
    standardize: bool = True
    intercept: bool = True
    sigma: float | None = None  # Of the kernel; for a linear family, of an RBF basis.
    degree: int | None = None
    quantile: float = 0.5
    landmarks: int | None = None
    seed: int = 0

    def prepare(self, sample: Sample, learn_from: Sample | None = None) -> Preparation:
        learned = Preparation.learn(learn_from or sample, standardize=self.standardize)
        if self.sigma is None and not (self.intercept and self.degree is None):
            return learned
        # A shift cannot change this model, and centring on its own rows keeps the most digits.
        return Preparation(learned.fill, sample.moments.mean, learned.factor)

    def encoder(self, sample: Sample, preparation: Preparation) -> Encoder:
        if self.sigma is not None:
            centres = preparation.apply(sample.features, sample.rows)
            return Encoder(preparation, Rbf(self.sigma, centres))
        if self.degree is not None:
            return Encoder(preparation, Polynomial(self.degree, len(sample.features.numeric)))
        return Encoder(preparation)

    def width(self, features: Features, rows: int) -> int:
        """How many columns a fit to that many rows weighs, without building them."""
        if self.sigma is not None:
            return min(rows, self.landmarks or rows)
        return Polynomial(self.degree or 1, len(features.numeric)).width(features.width)

    def featureless(self, sample: Sample) -> Floats:
        """What a least-squares fit predicts from no features, for each output."""
        return sample.target_means if self.intercept else np.zeros(len(sample.targets))


@dataclass(frozen=True)
class LeftOut:
    """Predictions for each block from a fit without it, preparation held fixed."""

    scores: Floats  # λ × outputs × the blocks' rows
    unsafe: Ints  # Blocks that the shortcut cannot vouch for; the caller refits them.

    @classmethod
    def by_refits(cls, sample: Sample, blocks: Blocks, lambdas: Floats) -> "LeftOut":
        return cls(np.empty((len(lambdas), *sample.targets.shape)), np.arange(len(blocks)))


@dataclass(frozen=True)
class FoldFits:
    without_each: list[Fit]
    whole: Fit


@dataclass(frozen=True)
class LambdaRange:
    """Where an automatic grid starts, and how far down it may extend."""

    low: float
    high: float
    per_decade: int
    floor: float


@dataclass(frozen=True)
class Cost:
    """Rough needs of one path: core-seconds to fit it, and to then leave out each row."""

    seconds: float
    leave_out_seconds: float
    bytes: float


class Path(Protocol):
    """A factorised problem, ready for any of the λ that it was made for."""

    def fit(self, lambdas: Floats) -> Fit: ...

    def leave_out(self, blocks: Blocks, lambdas: Floats) -> LeftOut: ...

    def effective_df(self, lambdas: Floats) -> Floats:
        """The trace of the hat matrix; NaN for a family that has none."""


class Solver(Protocol):
    # Whether one extreme cell can sway the predictions through the scale of its column.
    is_linear: bool
    classifies: bool = True

    def path(
        self, sample: Sample, recipe: Recipe, preparation: Preparation, lambdas: Floats
    ) -> Path: ...

    def lambda_range(self, sample: Sample, recipe: Recipe) -> LambdaRange: ...

    def cost(self, rows: int, width: int, recipe: Recipe, lambdas: int) -> Cost: ...

    def fit_folds(
        self, sample: Sample, recipe: Recipe, folds: Blocks, lambdas: Floats
    ) -> FoldFits | None:
        """None unless sharing work between the folds is faster than fitting each."""
        return None

    def deletes_folds(self, sample: Sample, recipe: Recipe, folds: Blocks) -> bool:
        """Whether `Path.leave_out` gives what refitting these folds would, and sooner."""
        return False
