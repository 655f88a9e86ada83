"""How well scores separate classes."""

from foldwise.fields import Label, Schema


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
