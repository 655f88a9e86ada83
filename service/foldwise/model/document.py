"""A fitted model as portable JSON. docs/model-format.md shows how to evaluate one."""

from collections.abc import Sequence, Sized
from math import comb
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from foldwise.fields import Items, Label, Number, Positive, Schema
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.schemas.selection_request import Family, Task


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

    family: Family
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
    """All that is needed to predict. The score is the mean over `members`."""

    format_version: Literal[1]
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


def _expect(what: str, lists: Sequence[Sized], length: int) -> None:
    if any(len(entries) != length for entries in lists):
        raise ValueError(f"the model is damaged: {what} should have {length} entries")
