"""A fitted model as portable JSON. docs/model-format.md shows how to evaluate one."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AwareDatetime, Field, StrictInt, model_validator

from foldwise.data.arrays import Floats
from foldwise.fields import Count, Items, Label, Name, Number, Positive, Schema, Share, Task
from foldwise.model.estimate import Estimate
from foldwise.model.fitted import Model
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.model.members import Member, expect, expect_line
from foldwise.model.probabilities import Link

Moderate = Annotated[Number, Field(ge=-1e155, le=1e155)]  # So that no difference overflows.


class BrokenLine(Schema):
    """Straight between its knots, and flat beyond them."""

    knots: Annotated[Items[Moderate], Field(min_length=1)]
    values: Items[Moderate]

    @model_validator(mode="after")
    def _check(self) -> Self:
        expect_line(self.knots, self.values)
        return self

    @classmethod
    def of(cls, knots: Floats, values: Floats) -> Self:
        return cls(knots=knots.tolist(), values=values.tolist())

    def arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.knots, float), np.array(self.values, float)


class Classes(Schema):
    labels: Annotated[Items[Label], Field(min_length=2)]
    """With two, the negative comes first."""
    threshold: Number | None
    """Two classes: a score above it is positive."""
    divisors: Items[Positive] | None
    """More classes: the largest (score + 1) / divisor wins."""
    logits: BrokenLine | None = None
    """From a score to its logit. Without it, the model gives no probabilities."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.labels) > 2:
            expect("divisors", [self.divisors], len(self.labels))
        elif self.threshold is None:
            raise ValueError("two classes need a threshold")
        if self.logits and self.logits.values != sorted(self.logits.values):
            raise ValueError("logits must not fall")
        return self


class Residuals(Schema):
    """Held-out residuals, actual less predicted, for prediction intervals."""

    count: Annotated[StrictInt, Field(ge=1, le=2**53)]
    quantiles: Annotated[Items[Number], Field(min_length=1)]
    """Ascending, at evenly spaced ranks from the first to the last."""
    below: BrokenLine | None = None
    """From a prediction to the unit of the negative quantiles. Default: 1."""
    above: BrokenLine | None = None
    """Likewise for the positive ones."""
    floor: Annotated[Number, Field(ge=0)] | None = None
    """If the prediction is not negative, no bound lies below both this and half of it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.quantiles != sorted(self.quantiles):
            raise ValueError("quantiles must ascend")
        if any(min(line.values) < 0 for line in (self.below, self.above) if line):
            raise ValueError("the units of residuals must not be negative")
        return self

    def bound(self, predictions: Floats, rank: float) -> Floats:
        """Each prediction, plus the residual that has this rank from 1 to `count`."""
        ranks = np.linspace(1, self.count, len(self.quantiles))
        residual = float(np.interp(rank, ranks, self.quantiles))
        line = self.above if residual > 0 else self.below
        bounds = predictions + residual * (np.interp(predictions, *line.arrays()) if line else 1.0)
        if self.floor is None:
            return bounds
        least = np.minimum(predictions / 2, self.floor)
        return np.where(predictions >= 0, np.maximum(bounds, least), bounds)


class Heading(Schema):
    """What tells one model from another. One that 0.1.0 made has only `task` and `target`."""

    name: Name | None = None
    created_at: AwareDatetime | None = None
    """When it was saved. Null until then, so that the same request gets the same reply."""
    task: Task
    target: str
    rows: Count | None = None
    """That it was fitted to."""
    estimate: Estimate | None = None
    request: dict[str, Any] | None = None
    """Its selection's `spec`, without the keys that are null."""


class ModelDocument(Heading):
    """All that is needed to predict. The score is the weighted mean over `members`."""

    format_version: Literal[1, 2]
    numeric: Items[NumericInput]
    categorical: Items[CategoricalInput]
    members: Annotated[Items[Member], Field(min_length=1, max_length=100)]
    classes: Classes | None
    residuals: Residuals | None
    lowest: Number | None = None
    """Regression: a lower score is raised to this."""
    target_column: NumericInput | CategoricalInput | None = None
    """How the target was written."""
    quantile: Share = 0.5
    """The one that the pinball loss is about."""
    groups: Count | None = None
    """Under `group_by`, how many its rows formed."""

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

    def asked(self, *path: str) -> str | None:
        """The text at this place in its request, if there is any."""
        found: object = self.request
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None

    def saved(self) -> bytes:
        """As a file or a store keeps it: JSON, dated the first time."""
        self.created_at = self.created_at or datetime.now(UTC).replace(microsecond=0)
        return self.__pydantic_serializer__.to_json(self)

    def fitted(self) -> Model:
        members, classes = tuple(member.fitted() for member in self.members), self.classes
        if classes is None:
            return Model(members, lowest=self.lowest)
        link = Link(*classes.logits.arrays()) if classes.logits else None
        if len(classes.labels) > 2:
            return Model(members, divisors=np.array(classes.divisors, float), link=link)
        return Model(members, classes.threshold, link=link)
