"""A fitted model as portable JSON. docs/model-format.md shows how to evaluate one."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from foldwise.fields import Items, Label, Number, Positive, Schema, Task
from foldwise.model.fitted import Model
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.model.members import Member, expect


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
            expect("divisors", [self.divisors], len(self.labels))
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
            member.check(
                len(self.numeric),
                len(self.categorical),
                levels,
                outputs=labels if labels > 2 else 1,
            )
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
            return Model(members, divisors=np.array(classes.divisors, float))
        return Model(members, classes.threshold if classes else None)
