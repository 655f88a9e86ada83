"""Judge models on fresh labelled rows, beside what their selections promised."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.data.table import Table
from foldwise.describe.comparisons import Judged, compare
from foldwise.describe.evaluation import describe_evaluation
from foldwise.errors import UnusableError
from foldwise.fields import Notice
from foldwise.limits import check_cells
from foldwise.model.ready import ReadyModel
from foldwise.operations.context import Context
from foldwise.operations.evaluate_scores import evaluate_scores
from foldwise.operations.predict import sound_scores
from foldwise.planning.fresh_rows import FreshRows, comparing_metric, fresh_rows
from foldwise.schemas.evaluations import EvaluationResponse, EvaluationSpec
from foldwise.selection.assessment import Evidence
from foldwise.selection.baselines import Baseline
from foldwise.selection.estimates import degrees_of_freedom
from foldwise.selection.metrics.base import Metric
from foldwise.selection.truth import HeldOut, Truth

_SECONDS_TO_JUDGE = 5e-7  # A score.
_LINES_AN_OUTPUT = 24  # That the metrics hold at once, each as long as the rows.


@np.errstate(all="ignore")
def evaluate(
    spec: EvaluationSpec,
    stored: Sequence[tuple[str, ReadyModel]],
    dataset: Table,
    context: Context,
) -> EvaluationResponse:
    """`stored` holds each of `spec.model_ids`, with its model."""
    if spec.scores:
        return evaluate_scores(spec, dataset, context)
    named = [(None, ReadyModel(spec.model))] if spec.model else stored
    models, count = [model for _, model in named], dataset.row_count
    metric, outputs = comparing_metric(spec, models), max(model.outputs for model in models)
    check_cells(count, outputs, "scores", context.limits)
    features = sum(model.bytes_for(count) for model in models)
    context.reserve(features + 8 * count * (outputs + 0.25) * _LINES_AN_OUTPUT, "Send fewer rows")
    fresh = fresh_rows(models, dataset, spec.target)
    context.admit(count * sum(own.seconds_a_row + outputs * _SECONDS_TO_JUDGE for own in models))

    evaluations, rivals, notices = [], [], dict[str, Notice]()
    for (model_id, model), own in zip(named, fresh, strict=True):
        evidence = _evidence(model, own)
        evaluation, more = describe_evaluation(model_id, model.document, own, evidence, metric)
        evaluations.append(evaluation)
        notices |= {notice.message: notice for notice in (*own.notices, *more)}
        if len(named) > 1:
            truth = replace(evidence.truth, weights=fresh[0].sample.weights)
            rivals.append(_judged(str(model_id), metric, truth, evidence.held_out))
    return EvaluationResponse(
        models=evaluations,
        classifiers=[],
        comparisons=compare(metric, rivals, degrees_of_freedom(metric, evidence.truth)),
        notices=list(notices.values()),
    )


def _judged(name: str, metric: Metric, truth: Truth, held_out: HeldOut) -> Judged:
    if not np.isfinite(value := metric.by_fold(truth, held_out).item()):
        detail = (
            f"These rows leave '{metric.name}' undefined, as they hold one class. Send rows of "
            "the others, or compare by another 'metric', such as 'error'."
        )
        raise UnusableError("no_finite_score", detail, "/metric")
    return Judged(name, value, metric.deviations(truth, held_out)[0])


def _evidence(model: ReadyModel, fresh: FreshRows) -> Evidence:
    sample, quantile = fresh.sample, model.document.quantile
    scores = sound_scores(model, sample.features, sample.rows)
    held_out = HeldOut(scores.values[None])
    if scores.labels is not None:
        chances = None if scores.probabilities is None else scores.probabilities[None]
        held_out = replace(held_out, labels=scores.labels[None], probabilities=chances)
    starts = np.array([0, len(sample)])
    truth = Truth(sample.targets, sample.weights, starts, fresh.clusters, quantile)
    baseline = Baseline.learn(sample, quantile, of_classes=scores.labels is not None)
    return Evidence(sample.rows, truth, scores, held_out, [baseline], folds=())
