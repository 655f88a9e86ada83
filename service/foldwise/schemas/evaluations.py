"""Judging scores from any classifier."""

from typing import Annotated

from pydantic import Field

from foldwise.fields import Label, Notice, Number, Schema
from foldwise.schemas.classification import Confusion, Roc
from foldwise.schemas.datasets import Dataset, ReadingSpec


class EvaluationSpec(ReadingSpec):
    target: str | None = None
    """The column of true labels, with two classes. Only the matrix form needs none."""
    scores: Annotated[list[str], Field(min_length=1, max_length=100)]
    """Columns of scores, where higher means positive."""
    positive_label: Label | None = None
    """Default: the last in sorted order, case aside."""
    threshold: Number | None = None
    """Scores above it are positive. Default: midway between the classes' mean scores."""


class EvaluationRequest(EvaluationSpec):
    dataset: Dataset


class Auc(Schema):
    value: float
    low: float | None
    """With `high`, DeLong's 95% interval. Null if a class has one row."""
    high: float | None


class Classifier(Schema):
    name: str
    auc: Auc
    roc: Roc
    confusion: Confusion


class Comparison(Schema):
    first: str
    second: str
    difference: float
    """The first's AUC less the second's."""
    p_value: float | None
    """Two-sided, by DeLong's paired test."""


class EvaluationResponse(Schema):
    classifiers: list[Classifier]
    comparisons: list[Comparison]
    notices: list[Notice]
