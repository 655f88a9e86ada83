"""The metrics of each task."""

from foldwise.selection.metrics.base import Metric
from foldwise.selection.metrics.labels import ACCURACY, BALANCED_ERROR, ERROR, F1
from foldwise.selection.metrics.losses import MAE, MSE, PINBALL, R2, RMSE
from foldwise.selection.metrics.probabilities import BRIER, LOG_LOSS
from foldwise.selection.metrics.ranks import AUC, AVERAGE_PRECISION

REGRESSION_METRICS: dict[str, Metric] = {m.name: m for m in (MSE, RMSE, MAE, PINBALL, R2)}
CLASSIFICATION_METRICS: dict[str, Metric] = {
    m.name: m
    for m in (AUC, AVERAGE_PRECISION, ERROR, ACCURACY, BALANCED_ERROR, F1, LOG_LOSS, BRIER)
}
METRICS = REGRESSION_METRICS | CLASSIFICATION_METRICS


def reported(metric: Metric) -> dict[str, Metric]:
    """Every metric of the same task."""
    return REGRESSION_METRICS if metric.name in REGRESSION_METRICS else CLASSIFICATION_METRICS


def in_own_units(metric: Metric) -> Metric:
    """The one to tell people, who do not think in squared dollars."""
    return RMSE if metric is MSE else metric
