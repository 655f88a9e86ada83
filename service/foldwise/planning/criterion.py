"""From `metric` and `threshold` to how candidates are judged."""

from typing import get_args

from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, Task, notice
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.classification import ByCosts, ByProbability
from foldwise.schemas.selection_request import (
    MaxFalsePositiveRate,
    MetricName,
    MinRecall,
    SelectionSpec,
)
from foldwise.selection.decision import Decision
from foldwise.selection.metrics.base import Metric
from foldwise.selection.metrics.registry import CLASSIFICATION_METRICS, REGRESSION_METRICS
from foldwise.selection.validation import Criterion
from foldwise.solvers.estimator import Estimator
from foldwise.wording import percent

_PLAIN_YES = {"yes", "y", "true", "t", "1", "1.0", "positive", "pos"}


def make_criterion(
    spec: SelectionSpec, estimators: list[Estimator], data: ModellingData
) -> Criterion:
    classes = len(data.target.labels or ())
    quantiles = {own.quantile for own in estimators if own.quantile is not None} or {0.5}
    name = spec.metric or default_metric(classes, quantiles)
    metric = metric_named(name, data.target.task, ", or set 'task'")
    if name == "pinball" and len(quantiles) > 1:
        detail = "Different quantiles answer different questions. Send one request for each."
        raise UnusableError("mixed_quantiles", detail, "/models")
    if spec.threshold is not None and classes != 2:
        detail = "'threshold' applies only to two classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/threshold")
    decision = _decision(spec, name) if classes else None
    return Criterion(metric, decision, quantiles.pop() if len(quantiles) == 1 else 0.5)


def positive_label_notices(spec: SelectionSpec, data: ModellingData) -> list[Notice]:
    """What people look for is usually the rarer class, or a plain yes."""
    labels = data.target.labels or []
    if len(labels) != 2 or spec.positive_label is not None:
        return []
    share = (data.sample.target_means[0] + 1) / 2
    if share <= 0.5 + 1e-9 or str(labels[1]).strip().lower() in _PLAIN_YES:
        return []
    message = (
        f"{quoted(labels[1])} was taken as the positive class, since it sorts last, though "
        f"{percent(share)} of the rows hold it. Recall, precision, F1 and 'threshold' are about "
        f"finding it. To find {quoted(labels[0])} instead, send that as 'positive_label'."
    )
    return [notice("positive_label_assumed", message)]


def metric_named(name: str, task: Task, other_way: str = "") -> Metric:
    metrics = CLASSIFICATION_METRICS if task == "classification" else REGRESSION_METRICS
    if name not in metrics:
        usable = ", ".join(choice for choice in get_args(MetricName) if choice in metrics)
        detail = f"'{name}' does not suit {task}. Use one of {usable}{other_way}."
        raise UnusableError("inapplicable_option", detail, "/metric")
    return metrics[name]


def default_metric(classes: int, quantiles: set[float]) -> MetricName:
    if classes:
        return "auc" if classes == 2 else "error"
    return "mse" if quantiles == {0.5} else "pinball"


def _decision(spec: SelectionSpec, metric: MetricName) -> Decision:
    match spec.threshold:
        case MinRecall(min_recall=recall):
            return Decision(min_recall=recall)
        case MaxFalsePositiveRate(max_false_positive_rate=rate):
            return Decision(max_false_positive_rate=rate)
        case ByProbability() | ByCosts():
            return Decision(probability=spec.threshold.probability)
        case None:
            return Decision(
                probability=0.5 if metric == "error" else None,
                maximises_f1=metric == "f1",
                balances_classes=metric == "balanced_error",
            )
        case number:
            return Decision(number)
