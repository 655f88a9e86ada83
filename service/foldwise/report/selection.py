"""The report on a selection."""

from foldwise.report import choice, outcomes
from foldwise.report.effects import effects
from foldwise.report.history import history_plot
from foldwise.report.importance import ranking
from foldwise.report.page import render
from foldwise.report.traces import Traces
from foldwise.report.units import rooted
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.selection.metrics.registry import METRICS

# Whoever reads only the first screen must still see these.
_GRAVE_NOTICES = {"no_better_than_baseline", "feature_reveals_target"}


def selection_page(response: SelectionResponse, traces: Traces, file_name: str | None) -> bytes:
    request = response.spec.model_dump_json(indent=2, exclude_none=True)
    power = 0.5 if response.spec.metric == "mse" else 1
    training_scores = {at: score**power for at, score in traces.training_scores.items()}
    response = rooted(response)
    confusion, target = response.confusion, response.spec.target or ""
    metric = METRICS[response.spec.metric or ""]
    return render(
        "selection.html",
        **dict(response),
        file_name=file_name,
        names=[model.describe() for model in response.spec.models or ()],
        alarms=[notice for notice in response.notices if notice.code in _GRAVE_NOTICES],
        headline=choice.headline(response, metric),
        metric=metric,
        ranking=ranking(response, traces.dependences),
        calibration_plot=outcomes.calibration_plot(response),
        curve=choice.validation_curve(response, training_scores),
        standings=choice.standings(response),
        effects=traces.path and effects(response, traces.path),
        roc_plot=outcomes.roc_plot(response),
        cells=confusion and outcomes.confusion_table(confusion),
        mistakes=confusion and outcomes.commonest_mistakes(confusion),
        misses=None if confusion else outcomes.misses(traces.actual, traces.predicted, target),
        shown_terms=_shown_terms(response),
        history=traces.history and history_plot(traces.history, target),
        request=request,
    )


def _shown_terms(response: SelectionResponse) -> list[int]:
    """Of the formula. A sparse one leaves out its zeros."""
    by_term = enumerate(zip(*(own.terms for own in response.coefficients or ()), strict=True))
    return [j for j, own in by_term if not response.kept or any(term["value"] for term in own)]
