"""From `metric` and `threshold` to how candidates are judged."""

from typing import get_args

from foldwise.errors import UnusableError
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.selection_request import (
    MaxFalsePositiveRate,
    MetricName,
    MinRecall,
    SelectionSpec,
)
from foldwise.selection.decision import Decision
from foldwise.selection.metrics.registry import CLASSIFICATION_METRICS, REGRESSION_METRICS
from foldwise.selection.validation import Criterion
from foldwise.solvers.estimator import Estimator


def make_criterion(
    spec: SelectionSpec, estimators: list[Estimator], data: ModellingData
) -> Criterion:
    classes = len(data.target.labels or ())
    quantiles = {own.quantile for own in estimators if own.quantile is not None} or {0.5}
    name = spec.metric or _default_metric(classes, quantiles)
    metrics = CLASSIFICATION_METRICS if classes else REGRESSION_METRICS
    if name not in metrics:
        usable = ", ".join(choice for choice in get_args(MetricName) if choice in metrics)
        detail = f"'{name}' does not suit {data.target.task}. Use one of {usable}, or set 'task'."
        raise UnusableError("inapplicable_option", detail, "/metric")
    if name == "pinball" and len(quantiles) > 1:
        detail = "Different quantiles answer different questions. Send one request for each."
        raise UnusableError("mixed_quantiles", detail, "/models")
    if spec.threshold is not None and classes != 2:
        detail = "'threshold' applies only to two classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/threshold")
    decision = _decision(spec, name) if classes else None
    return Criterion(metrics[name], decision, quantiles.pop() if len(quantiles) == 1 else 0.5)


def _default_metric(classes: int, quantiles: set[float]) -> MetricName:
    if classes:
        return "auc" if classes == 2 else "error"
    return "mse" if quantiles == {0.5} else "pinball"


def _decision(spec: SelectionSpec, metric: MetricName) -> Decision:
    match spec.threshold:
        case MinRecall(min_recall=recall):
            return Decision(min_recall=recall)
        case MaxFalsePositiveRate(max_false_positive_rate=rate):
            return Decision(max_false_positive_rate=rate)
        case None:
            threshold = 0.0 if metric == "error" else None
            return Decision(threshold, balances_classes=metric == "balanced_error")
        case number:
            return Decision(number)
