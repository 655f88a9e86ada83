"""A model's members, as its document holds them."""

from collections.abc import Sequence, Sized
from itertools import pairwise
from math import comb
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from foldwise.data.arrays import Floats
from foldwise.data.curves import Curve, Curves
from foldwise.data.fit import Basis, Encoder, Fit
from foldwise.data.kernels import KernelName, Rbf
from foldwise.data.patches import Patches, Tree
from foldwise.data.polynomial import Polynomial
from foldwise.data.preparation import Preparation
from foldwise.data.seasons import Seasonal
from foldwise.data.timeline import Cycle
from foldwise.fields import Items, Number, Positive, Schema
from foldwise.model.fitted import FittedMember

Index = Annotated[StrictInt, Field(ge=0)]
Term = Annotated[Items[Index], Field(min_length=1, max_length=32)]
Matrix = Items[Items[Number]]


class InputCurve(Schema):
    """A column that is a broken line in one input, and flat beyond its knots."""

    input: Index
    """Counting the numeric inputs, then the categorical. A level counts as its index."""
    knots: Annotated[Items[Number], Field(min_length=1)]
    values: Items[Number]
    if_missing: Number
    """For a missing number, or a level that training never saw."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        expect_line(self.knots, self.values)
        return self


CurveList = Annotated[Items[InputCurve], Field(min_length=1)]


class PolynomialBasis(Schema):
    kind: Literal["polynomial"]
    degree: Annotated[StrictInt, Field(ge=1, le=30)]


class RbfBasis(Schema):
    kind: Literal["rbf"]
    kernel: KernelName = "gaussian"
    sigma: Annotated[Number, Field(ge=1e-150, le=1e150)]
    centres: Annotated[Matrix, Field(min_length=1)]
    """Prepared rows. Any prepared columns beyond theirs follow the kernel's, unchanged."""


class Wave(Schema):
    cycle: Cycle
    turns: Annotated[StrictInt, Field(ge=1, le=10_000)]
    """In one cycle."""


class YearlyDay(Schema):
    """A holiday: days of `month` from `first` to `last` that fall on `weekday`, if it is set."""

    month: Annotated[StrictInt, Field(ge=1, le=12)]
    first: Annotated[StrictInt, Field(ge=1, le=31)]
    last: Annotated[StrictInt, Field(ge=1, le=31)]
    weekday: Annotated[StrictInt, Field(ge=0, le=6)] | None
    """From Monday = 0."""


class SeasonalBasis(Schema):
    """The first curve is the date. Factors are 1, the other curves, each wave's cosine and sine,
    and each holiday's 0 or 1."""

    kind: Literal["seasonal"]
    waves: Items[Wave]
    holidays: Items[YearlyDay] = Field(default=[])
    terms: Annotated[Items[Term], Field(min_length=1)]
    """For each column, the factors that it multiplies."""
    heights: Items[Number]
    """And the number that multiplies those."""

    @classmethod
    def of(cls, basis: Seasonal) -> "SeasonalBasis":
        waves = [Wave(cycle=cycle, turns=turns) for cycle, turns in basis.waves]
        terms, heights = basis.terms.tolist(), basis.heights.tolist()
        days = [YearlyDay(month=m, first=a, last=b, weekday=w) for m, a, b, w in basis.holidays]
        return cls(kind="seasonal", waves=waves, holidays=days, terms=terms, heights=heights)

    def fitted(self) -> Seasonal:
        waves = [(wave.cycle, wave.turns) for wave in self.waves]
        days = [(day.month, day.first, day.last, day.weekday) for day in self.holidays]
        return Seasonal(waves, np.array(self.terms), _array(self.heights), days)

    def check(self, curves: int) -> None:
        expect("heights", [self.heights], len(self.terms))
        expect("each term", self.terms, len(self.terms[0]))
        factors = curves + 2 * len(self.waves) + len(self.holidays)
        used = {factor for term in self.terms for factor in term}
        # Unused ones would take memory that the model's width does not show.
        if not curves or max(used) >= factors or factors > 1 + 2 * len(used):
            raise ValueError("the model is damaged: its terms do not match its factors")


class Patchwork(Schema):
    """Laplace kernel models, of which the one in a row's own patch adds to its score."""

    curves: CurveList
    columns: Items[Index]
    """With `cuts`, a tree: node k leads to 2k + 1, or to 2k + 2 if its column is above its cut."""
    cuts: Items[Number]
    centres: Items[Matrix]
    """leaves × rows × curves."""
    weights: Items[Matrix]
    """leaves × outputs × rows."""

    @classmethod
    def of(cls, patches: Patches) -> "Patchwork":
        return cls(
            curves=_written(patches.curves),
            columns=patches.tree.columns.tolist(),
            cuts=patches.tree.cuts.tolist(),
            centres=[own.tolist() for own in patches.centres],
            weights=[own[0].tolist() for own in patches.weights],
        )

    def fitted(self) -> Patches:
        tree = Tree(np.array(self.columns, np.int64), _array(self.cuts))
        centres = [_array(own).reshape(-1, len(self.curves)) for own in self.centres]
        return Patches(_read(self.curves), tree, centres, [_array([own]) for own in self.weights])

    def check(self, outputs: int) -> None:
        leaves = 2 ** len(self.cuts).bit_length()
        expect("columns and cuts", [self.columns, self.cuts], leaves - 1)
        expect("a patchwork's centres and weights", [self.centres, self.weights], leaves)
        expect("each patch's weights", self.weights, outputs)
        for centres, weights in zip(self.centres, self.weights, strict=True):
            expect("each centre", centres, len(self.curves))
            expect("each row of weights", weights, len(centres))
        if max(self.columns, default=0) >= len(self.curves):
            raise ValueError("the model is damaged: its tree cuts a column that it lacks")


class Member(Schema):
    """scores = intercepts + weights · basis(prepared row) + patches."""

    family: str
    weight: Positive = 1
    """Its share in the model's score."""
    fill: Items[Number] | None
    """For each numeric input, what a missing cell becomes."""
    centre: Items[Number] | None
    """For each numeric input, what is then subtracted."""
    factor: Items[Number] | None
    """For each numeric input, what the difference is multiplied by."""
    curves: CurveList | None = None
    """The prepared columns, where the three above are null."""
    basis: PolynomialBasis | RbfBasis | SeasonalBasis | None
    weights: Matrix
    """outputs × basis columns."""
    intercepts: Items[Number]
    patches: Patchwork | None = None
    log_ceiling: Number | None = None
    """If set, all that gives the target's log: take the lesser of the two, and exponentiate."""

    @classmethod
    def of(cls, member: FittedMember) -> "Member":
        fit, prepared = member.fit, member.fit.encoder.preparation
        scaling = prepared if isinstance(prepared, Preparation) else None
        basis: PolynomialBasis | RbfBasis | SeasonalBasis | None = None
        match fit.encoder.basis:
            case Rbf(sigma, centres, kernel):
                basis = RbfBasis(kind="rbf", kernel=kernel, sigma=sigma, centres=centres.tolist())
            case Polynomial(degree):
                basis = PolynomialBasis(kind="polynomial", degree=degree)
            case Seasonal() as seasonal:
                basis = SeasonalBasis.of(seasonal)
        return cls(
            family=member.family,
            weight=member.weight,
            fill=scaling.fill.tolist() if scaling else None,
            centre=scaling.centre.tolist() if scaling else None,
            factor=scaling.factor.tolist() if scaling else None,
            curves=_written(prepared) if isinstance(prepared, Curves) else None,
            basis=basis,
            weights=fit.weights[0].tolist(),
            intercepts=fit.intercepts[0].tolist(),
            patches=Patchwork.of(fit.patches) if fit.patches else None,
            log_ceiling=fit.log_ceiling,
        )

    def fitted(self) -> FittedMember:
        basis: Basis | None = None
        match self.basis:
            case RbfBasis(sigma=sigma, centres=centres, kernel=kernel):
                basis = Rbf(sigma, _array(centres), kernel)
            case PolynomialBasis(degree=degree):
                basis = Polynomial(degree, len(self.fill or ()))
            case SeasonalBasis() as seasonal:
                basis = seasonal.fitted()
        scaling = map(_array, (self.fill, self.centre, self.factor))
        encoder = Encoder(_read(self.curves) if self.curves else Preparation(*scaling), basis)
        linear = _array([self.weights]), _array([self.intercepts])
        fit = Fit(
            encoder, *linear, self.patches.fitted() if self.patches else None, self.log_ceiling
        )
        return FittedMember(self.family, fit, self.weight)

    def check(self, numeric: int, categorical: int, levels: int, outputs: int) -> None:
        expect("weights and intercepts", [self.weights, self.intercepts], outputs)
        width = len(self.curves) if self.curves else numeric + levels
        if not self.curves:
            expect("fill, centre and factor", [self.fill, self.centre, self.factor], numeric)
        if isinstance(self.basis, RbfBasis):
            inputs = min(len(self.basis.centres[0]), width) if self.curves else width
            expect("each centre", self.basis.centres, inputs)
            width += len(self.basis.centres) - inputs
        elif isinstance(self.basis, SeasonalBasis):
            self.basis.check(len(self.curves or ()))
            width = len(self.basis.terms)
        elif self.basis and self.curves:
            raise ValueError("the model is damaged: curves take no polynomial basis")
        elif self.basis:
            width = comb(numeric + self.basis.degree, numeric) - 1 + levels
        expect("each row of weights", self.weights, width)
        if self.patches:
            self.patches.check(outputs)
        curves = (self.curves or []) + (self.patches.curves if self.patches else [])
        if any(curve.input >= numeric + categorical for curve in curves):
            raise ValueError("the model is damaged: a curve names an input that it lacks")


def expect(what: str, lists: Sequence[Sized | None], length: int) -> None:
    if any(entries is None or len(entries) != length for entries in lists):
        raise ValueError(f"the model is damaged: {what} should have {length} entries")


def expect_line(knots: Sequence[float], values: Sized) -> None:
    expect("a curve's values", [values], len(knots))
    if any(low >= high for low, high in pairwise(knots)):
        raise ValueError("knots must ascend")


def _written(curves: Curves) -> list[InputCurve]:
    return [
        InputCurve(input=feature, knots=[*knots], values=[*values], if_missing=if_missing)
        for feature, knots, values, if_missing in curves.curves
    ]


def _read(curves: list[InputCurve]) -> Curves:
    return Curves([Curve(own.input, own.knots, own.values, own.if_missing) for own in curves])


def _array(numbers: object) -> Floats:
    return np.array(numbers, dtype=float)
