"""What a caller may ask of a selection. A `Spec` is a request without its data."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from foldwise.fields import (
    Items,
    Label,
    Name,
    Number,
    Positive,
    Schema,
    Seed,
    Share,
    Task,
    refuse_unless,
)
from foldwise.schemas.classification import ByCosts, ByProbability
from foldwise.schemas.datasets import Dataset, ReadingSpec
from foldwise.schemas.models import ModelSpec

Effort = Literal["quick", "standard", "thorough"]
MetricName = Literal[
    "mse",
    "rmse",
    "mae",
    "pinball",
    "auc",
    "error",
    "balanced_error",
    "f1",
    "average_precision",
    "log_loss",
    "brier",
]
Folds = Annotated[StrictInt, Field(ge=2, le=10_000)]


_VALIDATION_KEYS = {
    "folds": {"kfold", "forward"},
    "repeats": {"kfold"},
    "fold_column": {"kfold"},
    "fraction": {"holdout"},
    "order_by": {"forward"},
    "gap": {"forward"},
    "horizon": {"forward"},
}


MissingValues = Annotated[Items[Label], Field(max_length=100)]


class ValidationSpec(Schema):
    """How candidates are compared."""

    method: Literal["kfold", "holdout", "loo", "forward"] = "kfold"
    folds: Folds | None = None
    """`kfold` and `forward`. Default: 5, or as many as the data allows."""
    repeats: Annotated[StrictInt, Field(ge=1, le=100)] | None = None
    """`kfold`. Default: 1."""
    fraction: Share | None = None
    """`holdout`: the share of rows held out. Default: 0.2."""
    order_by: str | None = None
    """`forward`: the column that orders rows in time. With `horizon`, it is found if left out."""
    gap: Annotated[StrictInt, Field(ge=0, le=10**9)] | None = None
    """`forward`: how many `order_by` values to skip before each test block. Default: 0."""
    horizon: Annotated[StrictInt, Field(ge=1, le=10**9)] | None = None
    """`forward`: how many `order_by` values each fold tests, at the end of the history. Default:
    a tenth of them; but with your own `order_by` and `models`, folds share the whole history."""
    stratify: StrictBool | None = None
    """Keep class shares alike in random splits. Default: true for classification."""
    group_by: str | None = None
    """A column whose groups never straddle a split."""
    fold_column: str | None = None
    """`kfold` on your own folds: one for each value of this column."""
    copies: Literal["together", "apart"] | None = None
    """Whether identical rows stay on one side of a split. Default: from the data."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.horizon or self.order_by) and "method" not in self.model_fields_set:
            self.method = "forward"
        refuse_unless(self, _VALIDATION_KEYS, "method", self.method)
        if self.method == "forward" and self.order_by is None and not self.horizon:
            raise ValueError("forward needs 'order_by', the column that orders rows in time")
        if self.fold_column is not None and (self.folds or (self.repeats or 1) > 1):
            raise ValueError("'fold_column' fixes the folds: leave out 'folds' and 'repeats'")
        return self

    @property
    def takes_folds(self) -> bool:
        return self.method in _VALIDATION_KEYS["folds"] and self.fold_column is None


class AssessmentSpec(Schema):
    """How the error on new rows is estimated."""

    method: Literal["nested", "test", "none"] | None = None
    """Default: `test` if a test set is given, else `nested`."""
    folds: Folds | None = None
    """`nested`. Default: 5, or as many as the data allows."""
    fraction: Share | None = None
    """`test`: the share of rows to set aside. Default: 0.2, if there is no test set."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        method = self.method or ("test" if self.fraction else "nested")
        refuse_unless(self, {"folds": {"nested"}, "fraction": {"test"}}, "method", method)
        return self

    @property
    def sets_rows_aside(self) -> bool:
        return self.method == "test" or self.fraction is not None


class AssessmentRequest(AssessmentSpec):
    """How the error on new rows is estimated."""

    dataset: Dataset | None = None
    """`test`: a second dataset with the same columns."""


class MinRecall(Schema):
    min_recall: Annotated[Positive, Field(le=1)]
    """Find at least this share of the positive rows."""


class MaxFalsePositiveRate(Schema):
    max_false_positive_rate: Annotated[Number, Field(ge=0, lt=1)]
    """Flag at most this share of the negative rows."""


class ModellingSpec(ReadingSpec):
    """What to predict, from what, and with which models."""

    target: str | None = None
    """The column to predict. Only the matrix form needs none."""
    features: list[str] | None = None
    """Use only these columns."""
    ignore: list[str] = Field(default=[])
    """Leave these columns out."""
    categorical: list[str] = Field(default=[])
    """Treat these columns as categories, exactly as written."""
    missing: MissingValues | dict[str, MissingValues] | None = None
    """Values that stand for a missing cell, such as -999: in every column, or by column."""
    weights: str | None = None
    """A column of row weights, none negative."""
    standardize: StrictBool = True
    """Centre and scale numeric features, on each split's training rows."""
    models: Annotated[list[ModelSpec], Field(min_length=1, max_length=100)] | None = None
    """Default: those that suit the table and `effort`."""
    effort: Effort | None = None
    """Without `models`: how much time to spend on a better one. Default: `standard`."""
    seed: Seed = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.effort and self.models:
            raise ValueError("'effort' picks the models. Leave out either it or 'models'")
        return self


class SelectionSpec(ModellingSpec):
    """A selection request without its data."""

    task: Task | None = None
    """Default: `classification` for a categorical or two-valued target."""
    positive_label: Label | None = None
    """Two classes only. Default: the last in sorted order, case aside."""
    validation: ValidationSpec | None = None
    """Default: 5-fold, or `forward` if the features hold a time that orders the rows."""
    assessment: AssessmentSpec | None = None
    metric: MetricName | None = None
    """Default: `mse`; `pinball` for a quantile; `auc` for two classes; `error` for more."""
    rule: Literal["best", "one_se", "simplest"] | None = None
    """`one_se` takes the largest λ within one standard error of the best. `simplest` takes a
    formula that does about as well as the best. Default: `best`, or `simplest` without `models`."""
    threshold: Number | MinRecall | MaxFalsePositiveRate | ByProbability | ByCosts | None = None
    """Two classes only: scores above it are positive. Default: the one that suits `metric`."""
    ensemble: StrictBool | None = None
    """Blend the finalists. Default: false, or true without `models`."""
    include: list[Literal["model", "folds", "predictions", "path"]] = Field(default=[])
    save_model: StrictBool = False
    """Store the model, and reply with its `model_id`."""
    name: Name | None = None
    """A label for the model, kept in its document and shown in the list of stored ones."""


class SelectionRequest(SelectionSpec):
    """Only `dataset` and `target` are required."""

    dataset: Dataset
    assessment: AssessmentRequest | None = None
