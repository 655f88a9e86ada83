"""Learning curves, and bias and variance."""

from typing import Annotated

from pydantic import Field, StrictInt

from foldwise.fields import Notice, Schema
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.selection_request import (
    MetricName,
    ModellingSpec,
    SelectionRequest,
    SelectionSpec,
)
from foldwise.schemas.selection_response import Candidate, Hyperparameters

RowCount = Annotated[StrictInt, Field(ge=1, le=10**9)]


class LearningCurveSpec(SelectionSpec):
    train_sizes: Annotated[list[RowCount], Field(min_length=1, max_length=100)] | None = None
    """Row counts. Default: up to eight, as far as a validation split's training rows."""


class LearningCurveRequest(LearningCurveSpec, SelectionRequest):
    """A selection request, and the training sizes to try its winner on."""


class LearningPoint(Schema):
    train_size: int
    training_score: float | None
    validation_score: float | None
    standard_error: float | None


class LearningCurveResponse(Schema):
    metric: MetricName
    selected: Candidate
    points: list[LearningPoint]
    notices: list[Notice]


class BiasVarianceSpec(ModellingSpec):
    train_size: RowCount | None = None
    """Rows in each training set. Default: half of them."""
    repeats: Annotated[StrictInt, Field(ge=2, le=100_000)] = 50
    """How many training sets to draw."""


class BiasVarianceRequest(BiasVarianceSpec):
    dataset: Dataset


class BiasVariance(Hyperparameters):
    entry: int
    """Which of `models` it came from."""
    bias_squared: float | None
    """Noise in the target counts as bias."""
    variance: float | None


class BiasVarianceResponse(Schema):
    train_size: int
    repeats: int
    candidates: list[BiasVariance]
    notices: list[Notice]
