"""How well a model should do on new rows, as its selection and its document both say it."""

from typing import Literal

from foldwise.fields import Schema

NaiveKind = Literal["constant", "last_value", "last_day", "last_week", "last_year"]


class MetricEstimate(Schema):
    value: float | None
    low: float | None
    """With `high`, a 95% interval."""
    high: float | None
    baseline: float | None
    """What a model that ignores the features scores; or under `forward`, a naive forecast."""
    baseline_kind: NaiveKind = "constant"
    """Under `forward`, whichever did best: a constant, or repeating the last value or season."""


class Estimate(Schema):
    method: Literal["nested", "test", "none"]
    optimistic: bool
    """True if the rows behind it also chose the model."""
    metrics: dict[str, MetricEstimate]
