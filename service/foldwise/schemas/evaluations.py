"""Judging models, or the scores of any classifier, on labelled rows."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from foldwise.fields import Label, Notice, Number, Schema
from foldwise.model.document import ModelDocument
from foldwise.model.estimate import Estimate, MetricEstimate
from foldwise.schemas.classification import Confusion, Roc
from foldwise.schemas.datasets import Dataset, ReadingSpec
from foldwise.schemas.selection_request import MetricName


class EvaluationSpec(ReadingSpec):
    model_ids: Annotated[list[str], Field(min_length=1, max_length=10)] | None = None
    """Stored models, to judge and to compare."""
    model: ModelDocument | None = None
    """One to judge, as a selection returned it."""
    scores: Annotated[list[str], Field(min_length=1, max_length=100)] | None = None
    """In place of models: columns of scores for two classes, where higher means positive."""
    target: str | None = None
    """The column of true values. Default: the models' own, or the matrix form's `y`."""
    metric: MetricName | None = None
    """Models: the one to compare them by. Default: the one that chose the first."""
    positive_label: Label | None = None
    """Scores. Default: the last in sorted order, case aside."""
    threshold: Number | None = None
    """Scores: those above it are positive. Default: midway between the classes' mean scores."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(own is not None for own in (self.model_ids, self.model, self.scores)) != 1:
            raise ValueError("send one of 'model_ids', 'model' and 'scores'")
        if self.scores and self.metric not in (None, "auc"):
            raise ValueError("scores are compared by 'auc'. Leave out 'metric'")
        for key in "positive_label", "threshold":
            if not self.scores and getattr(self, key) is not None:
                raise ValueError(f"a model is judged by its own '{key}'. Leave it out")
        return self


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


class Drift(Schema):
    name: str
    message: str


class ModelEvaluation(Schema):
    model_id: str | None
    name: str | None
    summary: str
    rows: int
    """Those that it was judged on."""
    metrics: dict[str, MetricEstimate]
    """Each `baseline` is that of the best constant for these rows."""
    expected: Estimate | None
    """The estimate that its selection gave. Null for a model that 0.1.0 made."""
    confusion: Confusion | None
    """At the model's own threshold."""
    roc: list[Roc] | None
    drift: list[Drift]
    """The inputs that clearly differ from training, the clearest first."""


class Comparison(Schema):
    first: str
    second: str
    metric: MetricName
    difference: float
    """The first's `metric` less the second's."""
    p_value: float | None
    """Two-sided, by a paired test. For AUC it is DeLong's."""
    better: str | None
    """Of the two, if `p_value` is under 0.05."""


class EvaluationResponse(Schema):
    models: list[ModelEvaluation]
    classifiers: list[Classifier]
    """One for each of `scores`."""
    comparisons: list[Comparison]
    notices: list[Notice]
