"""How well scores separate classes."""

from typing import Annotated

from pydantic import Field

from foldwise.fields import Label, Positive, Schema, Share

Cost = Annotated[Positive, Field(le=1e100)]


class ByProbability(Schema):
    probability: Share
    """A row is positive if that is likelier than this."""


class Costs(Schema):
    """Of each kind of mistake, in any one unit."""

    false_positive: Cost
    false_negative: Cost


class ByCosts(Schema):
    costs: Costs
    """A row gets the label whose expected cost is lower."""

    @property
    def probability(self) -> float:
        return self.costs.false_positive / (self.costs.false_positive + self.costs.false_negative)


class RocPoint(Schema):
    fpr: float
    tpr: float
    threshold: float | None
    """Scores above it are positive. Null at (0, 0)."""


class Roc(Schema):
    """One class against the rest, from (0, 0) to (1, 1), in at most 1,000 points."""

    label: Label
    auc: float
    """The area under the curve before it was thinned."""
    points: list[RocPoint]


class Confusion(Schema):
    """The scalars are null with more than two classes, or where they divide by zero."""

    labels: list[Label]
    """With two classes, the negative comes first."""
    matrix: list[list[int | float]]
    """Rows are true labels and columns predicted ones. With weights, cells sum them."""
    threshold: float | None
    """On the final model's scale."""
    sensitivity: float | None
    specificity: float | None
    false_positive_rate: float | None
    precision: float | None


class CalibrationPoint(Schema):
    """Rows that were given about the same probability."""

    predicted: float
    """Their mean probability."""
    observed: float
    """The share of them that were of the class."""
    rows: int


class Calibration(Schema):
    """One class's predicted against observed shares, from the least likely rows to the most."""

    label: Label
    points: list[CalibrationPoint]
