"""What a selection answers. Every key is always present, and null where it does not apply."""

from pydantic import Field
from typing_extensions import TypedDict

from foldwise.fields import Label, Notice, Schema, Task
from foldwise.model.document import ModelDocument
from foldwise.model.estimate import Estimate
from foldwise.schemas.classification import Calibration, Confusion, Roc
from foldwise.schemas.datasets import ColumnSummary
from foldwise.schemas.models import FamilyName
from foldwise.schemas.predictions import Predictions
from foldwise.schemas.selection_request import SelectionSpec


class Term(TypedDict):  # Not a model: there may be a million.
    name: str
    value: float


class Coefficients(Schema):
    """One output's linear formula, in the caller's units."""

    label: Label | None
    intercept: float
    terms: list[Term]


class Hyperparameters(Schema):
    family: FamilyName
    lambda_: float = Field(validation_alias="lambda", serialization_alias="lambda")
    sigma: float | None
    degree: int | None


class Candidate(Hyperparameters):
    entry: int
    """Which of `spec.models` it came from."""
    score: float | None
    """Its validation score in `spec.metric`. Null if that is not finite."""
    standard_error: float | None


class PathCandidate(Candidate):
    """The last three are null unless `include` holds `path`."""

    training_score: float | None
    effective_df: float | None
    coefficients: list[Coefficients] | None


class Finalist(Candidate):
    """The best candidate of one `models` entry."""

    difference: float | None
    """From the winner, on the same splits. Positive is worse."""
    difference_standard_error: float | None
    roc: list[Roc] | None
    """From its validation scores."""
    coefficients: list[Coefficients] | None
    """Its formula, if it has one."""


class WeightedCandidate(Candidate):
    weight: float
    """Its share in the final model's score."""


class KeptColumn(Schema):
    name: str
    share: float | None
    """Of the outer folds, those in which the same entry kept it. Null unless they are nested."""


class Kept(Schema):
    """What the heaviest member that can drop columns kept; or else the best such finalist."""

    entry: int
    """Which of `spec.models` it came from."""
    columns: list[KeptColumn]
    """Those with a coefficient that is not 0, by falling `share`."""
    others: list[KeptColumn]
    """Those that it dropped, and some outer fold kept."""


class Importance(TypedDict):  # Not a model: there may be as many as there are terms.
    """How much worse `spec.metric` gets on held-out rows when this column is shuffled, with a 95%
    interval from `low` to `high`."""

    name: str
    value: float | None
    low: float | None
    high: float | None


class DataSummary(Schema):
    rows: int
    rows_used: int
    columns: list[ColumnSummary]
    """The features."""
    left_out: list[str] = Field(default=[])
    """The columns that had no part in it, by request or as the notices say."""


class HeldOutPredictions(Predictions):
    """The predictions behind `estimate`."""

    rows: list[int]
    """Each one's input row, from 0. With a test dataset, its row there."""
    actual: list[Label]
    """Each one's true value or label."""


class SelectionResponse(Schema):
    task: Task
    summary: str
    selected: Candidate
    members: list[WeightedCandidate]
    """The final model's parts, heaviest first. `selected` is the first."""
    estimate: Estimate
    confusion: Confusion | None
    roc: list[Roc] | None
    calibration: list[Calibration] | None
    """For each positive class, from the rows behind `estimate`."""
    coefficients: list[Coefficients] | None
    """Null for kernel models, RBF bases and ensembles."""
    kept: Kept | None = None
    """Null unless some entry of `spec.models` can drop columns."""
    importance: list[Importance] | None
    """One for each feature, largest first. Null under `loo` with the assessment `none`."""
    finalists: list[Finalist]
    candidates: list[PathCandidate]
    notices: list[Notice]
    data: DataSummary
    spec: SelectionSpec
    """The request with its defaults filled in. Send it with the data for the same answer."""
    folds: list[int | None] | None
    """Each input row's validation fold in the first repeat; null if it was never held out."""
    predictions: HeldOutPredictions | None
    model: ModelDocument | None
    model_id: str | None
