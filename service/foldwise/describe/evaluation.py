"""One model's results on fresh rows, as the response shows them."""

import math

import numpy as np

from foldwise.describe.classes import describe_confusion, describe_curves
from foldwise.describe.drift import describe_drift
from foldwise.describe.estimate import describe_metrics
from foldwise.errors import quoted
from foldwise.fields import Notice, notice
from foldwise.model.document import ModelDocument
from foldwise.model.estimate import MetricEstimate
from foldwise.planning.fresh_rows import FreshRows
from foldwise.schemas.evaluations import ModelEvaluation
from foldwise.selection.assessment import Evidence
from foldwise.selection.estimates import estimate
from foldwise.selection.metrics.base import Metric
from foldwise.selection.metrics.labels import BALANCED_ERROR, confusion_matrix
from foldwise.selection.metrics.registry import METRICS, in_own_units, reported
from foldwise.selection.roc import pooled_curves
from foldwise.wording import counted, listed, number

_FEW_ROWS = 30


def describe_evaluation(
    model_id: str | None, model: ModelDocument, fresh: FreshRows, evidence: Evidence, chief: Metric
) -> tuple[ModelEvaluation, list[Notice]]:
    truth, held_out = evidence.truth, evidence.held_out
    metrics = describe_metrics(
        {
            name: estimate(metric, evidence, {}, fold_means=False)
            for name, metric in reported(chief).items()
            if held_out.probabilities is not None or not metric.needs_probabilities
        }
    )
    if model.classes and truth.classes.min() == truth.classes.max():
        for name in (name for name in metrics if METRICS[name].needs_every_class):
            metrics[name].low = metrics[name].high = None  # It rests on rows that are not there.
    confusion = roc = None
    if classes := model.classes:
        matrix = confusion_matrix(truth, held_out, slice(None))
        confusion = describe_confusion(matrix, classes.labels, classes.threshold)
        curves = pooled_curves(truth, evidence.scores.values)
        roc = describe_curves(curves, fresh.target.output_labels, np.zeros(len(curves)))
    drift = describe_drift(model, fresh.sample, fresh.groups)

    promised = model.estimate.metrics if model.estimate else {}
    # Scores can still rank well after they have all slid past the threshold.
    watched = [in_own_units(chief), *([BALANCED_ERROR] if classes else [])]
    worse = [own for own in watched if _is_worse(own, metrics[own.name], promised.get(own.name))]
    told = worse[0] if worse else watched[0]
    rows, found = len(fresh.sample), metrics[told.name]
    summary = f"On {counted(rows, 'row')}, its {told.title} is "
    summary += "undefined, as they hold one class" if found.value is None else _figure(found)
    if found.low is not None and (expected := promised.get(told.name)) and expected.value:
        verdict = "clearly worse" if worse else "not clearly worse"
        summary += f", which is {verdict} than the expected {_figure(expected)}"
    summary += f". {_drifted([own.name for own in drift], fresh.groups)}."

    notices = []
    if worse:
        who = quoted(label) if (label := model.name or model_id) else "The model"
        advice = "Check the inputs under `drift`, or select" if drift else "Select"
        if classes and (metrics["auc"].high or 1) < 0.5:
            advice = (
                "It ranks the classes in reverse: check that the labels are not swapped, or select"
            )
        message = f"{who} does worse than its selection promised. {advice} again on recent rows."
        notices.append(notice("worse_than_expected", message))
    evaluation = ModelEvaluation(
        model_id=model_id,
        name=model.name,
        summary=summary,
        rows=len(fresh.sample),
        metrics=metrics,
        expected=model.estimate,
        confusion=confusion,
        roc=roc,
        drift=drift,
    )
    return evaluation, notices


def _figure(found: MetricEstimate) -> str:
    interval = f" (95% interval {number(found.low)} to {number(found.high)})"
    return number(found.value) + interval * (found.low is not None)


def _drifted(names: list[str], rows: int) -> str:
    if names:
        return f"{listed(names)} {'have' if names[1:] else 'has'} drifted"
    return (
        "So few independent rows can show only gross drift"
        if rows < _FEW_ROWS
        else "No input has drifted"
    )


def _is_worse(metric: Metric, found: MetricEstimate, promised: MetricEstimate | None) -> bool:
    """Whether the difference's own interval, by Newcombe's square-and-add rule, leaves out 0."""
    if promised is None:
        return False
    lower, upper = (found, promised) if metric.higher_is_better else (promised, found)
    if lower.value is None or lower.high is None or upper.value is None or upper.low is None:
        return False
    reach = math.hypot(lower.high - lower.value, upper.value - upper.low)
    return upper.value - lower.value > reach
