"""A fitted model as portable JSON. docs/model-format.md shows how to evaluate one."""

from collections.abc import Sequence, Sized
from math import comb
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from foldwise.data.arrays import Floats
from foldwise.data.bases import Basis, Polynomial, Rbf
from foldwise.data.fit import Encoder, Fit
from foldwise.data.preparation import Preparation
from foldwise.fields import Items, Label, Number, Positive, Schema, Task
from foldwise.model.fitted import FittedMember, Model
from foldwise.model.inputs import CategoricalInput, NumericInput


class PolynomialBasis(Schema):
    kind: Literal["polynomial"]
    degree: Annotated[StrictInt, Field(ge=1, le=30)]


class RbfBasis(Schema):
    kind: Literal["rbf"]
    sigma: Annotated[Number, Field(ge=1e-150, le=1e150)]
    centres: Annotated[Items[Items[Number]], Field(min_length=1)]
    """Prepared rows."""


class Member(Schema):
    """scores = intercepts + weights · basis(prepared row)."""

    family: str
    weight: Positive = 1
    """Its share in the model's score."""
    fill: Items[Number]
    """For each numeric input, what a missing cell becomes."""
    centre: Items[Number]
    """For each numeric input, what is then subtracted."""
    factor: Items[Number]
    """For each numeric input, what the difference is multiplied by."""
    basis: PolynomialBasis | RbfBasis | None
    weights: Items[Items[Number]]
    """outputs × basis columns."""
    intercepts: Items[Number]

    @classmethod
    def of(cls, member: FittedMember) -> "Member":
        fit, preparation = member.fit, member.fit.encoder.preparation
        basis: PolynomialBasis | RbfBasis | None = None
        match fit.encoder.basis:
            case Rbf(sigma, centres):
                basis = RbfBasis(kind="rbf", sigma=sigma, centres=centres.tolist())
            case Polynomial(degree):
                basis = PolynomialBasis(kind="polynomial", degree=degree)
        return cls(
            family=member.family,
            weight=member.weight,
            fill=preparation.fill.tolist(),
            centre=preparation.centre.tolist(),
            factor=preparation.factor.tolist(),
            basis=basis,
            weights=fit.weights[0].tolist(),
            intercepts=fit.intercepts[0].tolist(),
        )

    def fitted(self) -> FittedMember:
        basis: Basis | None = None
        match self.basis:
            case RbfBasis(sigma=sigma, centres=centres):
                basis = Rbf(sigma, _array(centres))
            case PolynomialBasis(degree=degree):
                basis = Polynomial(degree, len(self.fill))
        preparation = Preparation(_array(self.fill), _array(self.centre), _array(self.factor))
        fit = Fit(Encoder(preparation, basis), _array([self.weights]), _array([self.intercepts]))
        return FittedMember(self.family, fit, self.weight)

    def check(self, numeric: int, levels: int, outputs: int) -> None:
        _expect("fill, centre and factor", [self.fill, self.centre, self.factor], numeric)
        _expect("weights and intercepts", [self.weights, self.intercepts], outputs)
        width = numeric + levels
        if isinstance(self.basis, RbfBasis):
            _expect("each centre", self.basis.centres, width)
            width = len(self.basis.centres)
        elif self.basis:
            width = comb(numeric + self.basis.degree, numeric) - 1 + levels
        _expect("each row of weights", self.weights, width)


class Classes(Schema):
    labels: Annotated[Items[Label], Field(min_length=2)]
    """With two, the negative comes first."""
    threshold: Number | None
    """Two classes: a score above it is positive."""
    divisors: Items[Positive] | None
    """More classes: the largest (score + 1) / divisor wins."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.labels) > 2:
            _expect("divisors", [self.divisors or []], len(self.labels))
        elif self.threshold is None:
            raise ValueError("two classes need a threshold")
        return self


class Residuals(Schema):
    """Held-out residuals, actual less predicted, for prediction intervals."""

    count: Annotated[StrictInt, Field(ge=1, le=2**53)]
    quantiles: Annotated[Items[Number], Field(min_length=1)]
    """Ascending, at evenly spaced ranks from the first to the last."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.quantiles != sorted(self.quantiles):
            raise ValueError("quantiles must ascend")
        return self


class ModelDocument(Schema):
    """All that is needed to predict. The score is the weighted mean over `members`."""

    format_version: Literal[1, 2]
    task: Task
    target: str
    numeric: Items[NumericInput]
    categorical: Items[CategoricalInput]
    members: Annotated[Items[Member], Field(min_length=1, max_length=100)]
    classes: Classes | None
    residuals: Residuals | None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.task == "classification") != bool(self.classes) or bool(self.classes) == bool(
            self.residuals
        ):
            raise ValueError("classification needs 'classes', and regression 'residuals'")
        names = [column.name for column in self.numeric] + [c.name for c in self.categorical]
        if not names or len(set(names)) < len(names):
            raise ValueError("a model needs inputs, each with its own name")
        labels = len(self.classes.labels) if self.classes else 0
        levels = sum(len(column.levels) for column in self.categorical)
        for member in self.members:
            member.check(len(self.numeric), levels, outputs=labels if labels > 2 else 1)
        return self

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        """Version 1's members count equally. Every other new field has its default."""
        if self.format_version == 1:
            self.format_version = 2
            for member in self.members:
                member.weight = 1 / len(self.members)
        return self

    def fitted(self) -> Model:
        members, classes = tuple(member.fitted() for member in self.members), self.classes
        if classes and len(classes.labels) > 2:
            return Model(members, divisors=_array(classes.divisors))
        return Model(members, classes.threshold if classes else None)


def _array(numbers: object) -> Floats:
    return np.array(numbers, dtype=float)


def _expect(what: str, lists: Sequence[Sized], length: int) -> None:
    if any(len(entries) != length for entries in lists):
        raise ValueError(f"the model is damaged: {what} should have {length} entries")
