"""What the linear families share: an optional basis, and the scales that λ is weighed against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from foldwise.data.arrays import Floats, Ints
from foldwise.data.curves import Curves
from foldwise.data.fit import Encoder
from foldwise.data.kernels import Rbf
from foldwise.data.polynomial import Polynomial
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Sample
from foldwise.data.shaping import ramp_count, ramps
from foldwise.errors import UnusableError
from foldwise.fields import Number, Schema, refuse_unless
from foldwise.limits import Limits, check_cells
from foldwise.solvers.design import Design
from foldwise.solvers.estimator import Estimator, Options, Sigmas
from foldwise.solvers.seasonal import Decomposition

Degrees = Annotated[list[Annotated[StrictInt, Field(ge=1, le=30)]], Field(min_length=1)]

_LARGEST_TERM = 1e100
_ROWS_A_COLUMN = 4  # With fewer, a fit can follow single rows.
_PROBE_ROWS = 600
_PROBE_COLUMNS = 300
_SEASONAL_COLUMNS = 150  # About, beside those of the other features.
_BASIS_KEYS = {
    "degrees": {"polynomial"},
    "sigmas": {"rbf"},
    "trend": {"seasonal"},
    "half_life": {"seasonal"},
}


class BasisSpec(Schema):
    """Features derived from the prepared ones, and selected together with λ."""

    kind: Literal["polynomial", "rbf", "additive", "seasonal"]
    """`additive` fits a curve to each numeric column. `seasonal` adds a trend and seasons in
    `validation.order_by`."""
    degrees: Degrees | None = None
    """`polynomial`: the total degrees to try. Default: 1, 2 and 3."""
    sigmas: Sigmas | None = None
    """`rbf`: the widths to try. Default: from the data."""
    trend: Literal["damped", "flat"] | None = None
    """`seasonal`: past the last row, the slope dies away or stops. Default: `damped`."""
    half_life: Annotated[Number, Field(ge=1e-60, le=1e60)] | None = None
    """`seasonal`: a row weighs half as much for each such age, in days for dates."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse_unless(self, _BASIS_KEYS, "kind", self.kind)
        if self.kind == "seasonal" and not self.trend:
            self.trend = "damped"
        if self.kind == "polynomial" and not self.degrees:
            self.degrees = [1, 2, 3]
        return self


class LinearOptions(Options):
    basis: BasisSpec | None = None
    """Columns to derive from the features."""

    @property
    def needs_timeline(self) -> bool:
        return self.basis is not None and self.basis.kind == "seasonal"


@dataclass(frozen=True, eq=False)
class Linear(Estimator):
    """Its `sigma` is an RBF basis's, and its `degree` a polynomial one's."""

    options_type: ClassVar[type[Options]] = LinearOptions
    options: LinearOptions
    ramps: Curves | None = None  # An additive basis, once it is learned.
    decomposition: Decomposition | None = None  # A seasonal one.

    @classmethod
    def describe(cls, options: LinearOptions) -> str:
        if (basis := options.basis) is None or basis.kind not in ("additive", "seasonal"):
            return cls.title
        manner = "recency-weighted " * bool(basis.half_life) + "flat " * (basis.trend == "flat")
        return f"{manner}{basis.kind} {cls.title}"

    @property
    def gloss(self) -> str:
        if self.decomposition:
            return self.decomposition.gloss
        return "a curve for each column" if self.is_additive else ""

    @property
    def is_additive(self) -> bool:
        return self.options.basis is not None and self.options.basis.kind == "additive"

    def learn_seconds(self, sample: Sample) -> float:
        if self.options.needs_timeline:
            return 0.02 + 1e-10 * (len(sample) + 5000) * self.width(sample, len(sample)) ** 2
        return 2e-4 * sample.features.width * self.is_additive

    def learn_bytes(self, sample: Sample) -> float:
        """Every column that a seasonal basis might keep is weighed first."""
        if not self.options.needs_timeline:
            return 0
        return 8 * 7 * (self.width(sample, len(sample)) + sample.features.count) ** 2

    def slowness(self, sample: Sample, *, leave_out: bool) -> float:
        """An RBF basis's grids usually extend, and a seasonal one is laid out for every fit."""
        if self.options.needs_timeline:
            return 1 + 600 / self.width(sample, len(sample))
        return 3 if self.has_row_columns else 1

    def _learn(self, sample: Sample) -> Self:
        if self.timeline and (basis := self.options.basis) and basis.trend:
            slopes = basis.trend == "damped"
            learn = Decomposition.learn_on_logs if self.options.transform else Decomposition.learn
            found = learn(sample, self.timeline, basis.half_life, slopes=slopes)
            return replace(self, decomposition=found)
        return replace(self, ramps=ramps(sample, self.table_rows))

    @property
    def has_row_columns(self) -> bool:
        """An RBF basis has a column for each training row, which must leave with that row."""
        return self.sigma is not None

    @property
    def has_formula(self) -> bool:
        has_curves = self.is_additive or self.options.needs_timeline
        return not (self.has_row_columns or has_curves or self.options.transform)

    @property
    def ignores_shifts(self) -> bool:
        return self.has_row_columns or (self.options.intercept and self.degree is None)

    @property
    def given_sigmas(self) -> Sequence[float]:
        return (self.options.basis and self.options.basis.sigmas) or ()

    def variants(self, sample: Sample) -> list[Self]:
        if (basis := self.options.basis) is None or self.is_additive or basis.trend:
            return [self]
        if basis.degrees:
            return [replace(self, degree=degree) for degree in dict.fromkeys(basis.degrees)]
        return self.at_first_widths(sample)

    def design(self, sample: Sample, preparation: Preparation) -> Design:
        if self.decomposition:
            return self.decomposition.design(sample, self.options.intercept)
        encoder = Encoder(self.ramps or preparation)
        if self.sigma is not None:
            centres = preparation.apply(sample.features, sample.rows)
            encoder = Encoder(preparation, Rbf(self.sigma, centres))
        elif self.degree is not None:
            encoder = Encoder(preparation, Polynomial(self.degree, len(sample.features.numeric)))
        return Design(sample, encoder, self.options.intercept)

    def width(self, sample: Sample, rows: int) -> int:
        if self.has_row_columns:
            return rows
        if self.is_additive:
            return ramp_count(sample, self.table_rows)
        if self.timeline and self.options.needs_timeline:
            return ramp_count(sample, 0) + _SEASONAL_COLUMNS * (1 + 2 * bool(self.timeline.series))
        features = sample.features
        if self.degree is None:
            return features.width
        return Polynomial(self.degree, len(features.numeric)).width(features.width)

    def rows_needing_own_preparation(self, sample: Sample) -> Ints:
        """Held at its all-rows value, a column's scale would hide the row that dominates it."""
        return sample.dominant_rows if self.standardize and not self.is_additive else np.arange(0)

    def may_memorise(self, sample: Sample) -> bool:
        return (self.options.basis is not None and self.options.basis.kind == "rbf") or any(
            _ROWS_A_COLUMN * own.width(sample, len(sample)) >= len(sample)
            for own in self.variants(sample)
        )

    def check(self, sample: Sample, limits: Limits) -> None:
        if self.degree or self.sigma:  # Curves are made a block at a time.
            check_cells(len(sample), self.width(sample, len(sample)), "basis columns", limits)
        if self.degree and not self.standardize:
            size = np.maximum(sample.moments.high, -sample.moments.low).max(initial=1)
            if size > _LARGEST_TERM ** (1 / self.degree):
                detail = f"Degree {self.degree} overflows here. Set 'standardize' to true."
                raise UnusableError("extreme_value", detail, "/standardize")

    def column_scales(self, sample: Sample) -> tuple[float, float]:
        """Sums of squares: about the least that matters in any direction, and the total."""
        if self.is_additive:  # Ramps have the same scale whatever the data.
            return 100 * sample.weights.mean(), sample.total_weight * sample.features.width / 10
        if self.options.needs_timeline:  # Its heights were learned for a λ of the mean weight.
            return 100 * sample.weights.mean(), sample.weights.mean()
        preparation, has_basis = self.prepare(sample), self.options.basis is not None
        some = sample.take(np.arange(0, len(sample), 1 + len(sample) // _PROBE_ROWS))
        design, weakness = self.design(some, preparation), 1.0
        is_small = design.width < min(_PROBE_COLUMNS, len(some))
        if has_basis or is_small:
            columns = design.encoded(slice(None))
            weakness = _weakest_combination(columns) if is_small else 1.0
        variances = columns.var(axis=0) if has_basis else preparation.variances(sample)
        if self.has_row_columns:
            variances = variances.mean() * np.array([1, len(sample)])
        varying = variances[variances > 0] if variances.any() else np.ones(1)
        least = max(varying.min() * min(100 * weakness, 1), 1e-40 * varying.sum())
        return sample.total_weight * float(least), sample.total_weight * float(varying.sum())


def _weakest_combination(columns: Floats) -> float:
    """The correlation matrix's least eigenvalue, exact dependences aside.

    A target may follow the small difference of two large columns, such as start and end times.
    The score is flat until λ falls that far, so an extending grid would stop short of it.
    """
    centred = columns - columns.mean(axis=0)
    gram = centred.T @ centred
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    eigenvalues = np.linalg.eigvalsh(gram / sizes / sizes[:, None])
    return float(eigenvalues[eigenvalues > 1e-13 * eigenvalues[-1]].min(initial=1))
