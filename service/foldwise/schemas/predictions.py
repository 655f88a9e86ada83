"""Applying a model to new rows."""

from typing import Self

from pydantic import model_validator

from foldwise.fields import Label, Notice, Number, Schema, Share
from foldwise.model.document import ModelDocument
from foldwise.schemas.classification import ByCosts, ByProbability
from foldwise.schemas.datasets import Dataset, ReadingSpec


class PredictionSpec(ReadingSpec):
    model: ModelDocument | None = None
    """As a selection returned it under `include: ["model"]`."""
    model_id: str | None = None
    """As a selection returned it under `save_model`."""
    interval: Share | None = None
    """Regression: the share of new rows that `low` and `high` should cover."""
    threshold: Number | ByProbability | ByCosts | None = None
    """Two classes: in place of the model's own."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.model is None) == (self.model_id is None):
            raise ValueError("send either 'model' or 'model_id'")
        return self


class PredictionRequest(PredictionSpec):
    """Columns match the model's by name; extra ones are ignored."""

    dataset: Dataset


class Predictions(Schema):
    """Lists run by row, and are null where they do not apply."""

    values: list[float] | None
    labels: list[Label] | None
    scores: list[list[float]] | None
    """rows × outputs: one output for two classes, else one for each class."""
    classes: list[Label] | None
    """The labels in the order of `probabilities`. Of two, the negative comes first."""
    probabilities: list[list[float]] | None
    """rows × classes. Null, like `classes`, for a model that is older than them."""
    low: list[float] | None
    high: list[float] | None
    spread: list[float] | None
    """The standard deviation among an ensemble's members."""
    outside_range: list[int] | None
    """The rows, from 0, that lie beyond the training data."""
    notices: list[Notice]
