"""What the rest of Foldwise asks of a model family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, StrictBool

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.data.splits import Splits
from foldwise.data.timeline import Timeline
from foldwise.fields import Notice, Number, Schema
from foldwise.limits import Limits
from foldwise.solvers.path import Path

Lambdas = Annotated[list[Annotated[Number, Field(ge=0, le=1e200)]], Field(min_length=1)]
Sigmas = Annotated[list[Annotated[Number, Field(ge=1e-100, le=1e100)]], Field(min_length=1)]

_LOG_HEADROOM = 3
_NARROWEST, _WIDEST = 2.0**-10, 2.0**6  # Automatic widths, in spreads of the data.


class Options(Schema):
    """The keys of a `models` entry that every family takes. A family's subclass adds its own."""

    lambdas: Lambdas | None = None
    """Penalties to try, used exactly. Default: from the data."""
    intercept: StrictBool = True
    transform: Literal["log"] | None = None
    """Fit the target's log. Scores and predictions stay in the target's own units."""

    def check(self) -> None:
        """Raises ValueError if keys that are each valid do not go together."""

    @property
    def needs_timeline(self) -> bool:
        return False


class LambdaRange(NamedTuple):
    """Where an automatic grid starts, and how far down it may extend."""

    low: float
    high: float
    per_decade: int
    floor: float | None  # None if it may not extend at all.


class Cost(NamedTuple):
    """Rough needs, known before any fitting.

    The seconds also set how many rows importance samples. To correct them and change no answer,
    use `Estimator.slowness`.
    """

    seconds: float  # Of one core.
    bytes: float  # For each core at work.


class Structure(NamedTuple):
    """How the rows are related, for what is learned from all of them at once."""

    groups: Ints | None = None  # Over the observations: the groups and copies that are kept whole.
    are_independent: bool = True  # Not in groups, nor in periods, nor many of them copies.


INDEPENDENT = Structure()


class SplitFits(NamedTuple):
    by_split: list[Fit]
    whole: Fit


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """A family's subclass. An instance is everything about a candidate but its λ."""

    name: ClassVar[str]  # As requests spell it.
    title: ClassVar[str]  # As people say it.
    options_type: ClassVar[type[Options]]
    classifies: ClassVar[bool] = True
    drops_columns: ClassVar[bool] = False  # Whether it sets weights to exactly 0.

    options: Any  # Of `options_type`, to which each family narrows it.
    standardize: bool
    seed: int
    table_rows: int  # Of the final fit, so that every fold takes the same route as it does.
    structure: Structure = INDEPENDENT
    timeline: Timeline | None = None  # The feature that orders the rows, under forward validation.
    log_shift: float = 0.0  # Added to a predicted log, so that its exponential is a mean.
    # The settings that are searched beside λ. Only the family knows what they do.
    sigma: float | None = None
    degree: int | None = None

    # What is learned once, from all the rows of a search, and then held while λ is chosen

    def learn_seconds(self, sample: Sample) -> float:
        """0 if there is nothing to learn. `_learn` is called only where it is more."""
        return 0

    def learn_bytes(self, sample: Sample) -> float:
        return 0

    def learn(self, sample: Sample) -> Self:
        return self._learn(self.transformed(sample)) if self.learn_seconds(sample) else self

    def _learn(self, sample: Sample) -> Self:
        return self

    # Fitting. Only `fit` takes and gives the target in its own units.

    def transformed(self, sample: Sample) -> Sample:
        return sample.logged if self.options.transform else sample

    def untransformed(self, fit: Fit, sample: Sample) -> Fit:
        if not self.options.transform:
            return fit
        intercepts = fit.intercepts + self.log_shift
        return replace(fit, intercepts=intercepts, log_ceiling=self.log_ceiling(sample))

    @staticmethod
    def log_ceiling(sample: Sample) -> float:
        """An exponential runs away, so a prediction stops at a few times the largest target."""
        return float(np.log(_LOG_HEADROOM * sample.targets.max()))

    def prepare(self, sample: Sample, learn_from: Sample | None = None) -> Preparation:
        learned = Preparation.learn(learn_from or sample, standardize=self.standardize)
        # A shift cannot change this model, and centring on its own rows keeps the most digits.
        return replace(learned, centre=sample.moments.mean) if self.ignores_shifts else learned

    @abstractmethod
    def path(self, sample: Sample, preparation: Preparation, lambdas: Floats) -> Path: ...

    def train(self, sample: Sample, lambdas: Floats) -> Path:
        """With preparation learned on `sample` too."""
        return self.path(sample, self.prepare(sample), lambdas)

    def fit(self, sample: Sample, lambdas: Floats) -> Fit:
        path = self.train(self.transformed(sample), lambdas)
        return self.untransformed(path.fit(lambdas), sample)

    @property
    def ignores_shifts(self) -> bool:
        return True

    @property
    def quantile(self) -> float | None:
        """Which one it predicts; None for the mean."""
        return None

    def may_memorise(self, sample: Sample) -> bool:
        """Whether it could recall a row's target from a copy of that row."""
        return True

    # Shortcuts, all optional

    def fit_splits(self, sample: Sample, splits: Splits, lambdas: Floats) -> SplitFits | None:
        """For one repeat. None unless sharing work between them is faster than fitting each."""
        return None

    def shares_splits(self, sample: Sample, splits: int) -> bool:
        """Whether `fit_splits` should cost little more than one fit."""
        return False

    def deletes_folds(self, sample: Sample, folds: Blocks) -> bool:
        """Whether `Path.leave_out` gives what refitting these folds would, and sooner."""
        return False

    def rows_needing_own_preparation(self, sample: Sample) -> Ints:
        """Those for which leaving out must not hold preparation at its all-rows values."""
        return np.arange(0)

    # Grids

    @abstractmethod
    def lambda_range(self, sample: Sample) -> LambdaRange: ...

    @property
    def typical_lambdas(self) -> int:
        """In an automatic grid."""
        return 32

    def variants(self, sample: Sample) -> list[Self]:
        """One for each σ or degree that a search starts with."""
        return [self]

    @property
    def given_sigmas(self) -> Sequence[float]:
        return ()

    def at_first_widths(self, sample: Sample) -> list[Self]:
        """As given; or doubling from about the distance between neighbouring rows."""
        if self.given_sigmas:
            return [replace(self, sigma=sigma) for sigma in dict.fromkeys(self.given_sigmas)]
        dimensions = sample.features.count
        narrowest = int(np.clip(round(1 - np.log2(len(sample)) / dimensions), -5, -1))
        spread = self._spread(sample)
        return [replace(self, sigma=spread * 2.0**power) for power in range(narrowest, 3)]

    def at_next_width(self, sample: Sample, direction: int) -> Self | None:
        """None where widths were given, or can go no further."""
        if self.sigma is None or self.given_sigmas:
            return None
        sigma = self.sigma * 2.0**direction
        in_range = _NARROWEST <= sigma / self._spread(sample) <= _WIDEST
        return replace(self, sigma=sigma) if in_range else None

    def _spread(self, sample: Sample) -> float:
        """The root mean square distance of the prepared rows from their centre."""
        return float(np.sqrt(self.prepare(sample).variances(sample).sum())) or 1.0

    # Size and cost

    @abstractmethod
    def width(self, sample: Sample, rows: int) -> int:
        """How many columns a fit to that many rows weighs, without building them."""

    @abstractmethod
    def fit_cost(self, sample: Sample, rows: int, lambdas: int) -> Cost: ...

    def leave_out_seconds(self, sample: Sample, blocks: Blocks, lambdas: int) -> float:
        """Beyond the fit to all rows."""
        return len(blocks) * self.fit_cost(sample, len(sample), lambdas).seconds

    def slowness(self, sample: Sample, *, leave_out: bool) -> float:
        """The time that validating it usually takes, as a multiple of those costs."""
        return 1

    def model_numbers(self, sample: Sample) -> float:
        """How many a fit to all the rows holds."""
        centres = 0 if self.sigma is None else sample.features.width
        return self.width(sample, len(sample)) * (len(sample.targets) + centres)

    def check(self, sample: Sample, limits: Limits) -> None:  # noqa: B027
        """Raises a FoldwiseError if it cannot be fitted to these rows."""

    # Words

    @classmethod
    def describe(cls, options: Any) -> str:
        """A short name, to stand in a sentence or a table."""
        return cls.title

    @property
    def gloss(self) -> str:
        """What sets it apart, to follow its name and "with"."""
        return ""

    @property
    def has_formula(self) -> bool:
        """Whether its weights can be written as coefficients in the caller's units."""
        return False

    def notices(self) -> list[Notice]:
        return []
