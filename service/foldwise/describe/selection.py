"""A finished selection, as its response."""

import numpy as np

from foldwise.data.table import Label
from foldwise.describe.advice import advise
from foldwise.describe.candidates import (
    describe_candidates,
    describe_finalists,
    describe_members,
    describe_selected,
)
from foldwise.describe.classes import describe_calibration, describe_confusion, describe_curves
from foldwise.describe.coefficients import coefficients
from foldwise.describe.document import describe_model
from foldwise.describe.estimate import describe_metrics
from foldwise.describe.importance import describe_importance
from foldwise.describe.kept import describe_kept
from foldwise.describe.predictions import describe_predictions
from foldwise.describe.summary import summarise
from foldwise.model.estimate import Estimate
from foldwise.model.predicted import Predicted
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.plan import Plan
from foldwise.planning.windows import forecasts_to_beat
from foldwise.schemas.classification import Confusion, Roc
from foldwise.schemas.datasets import ColumnSummary
from foldwise.schemas.selection_response import (
    Coefficients,
    DataSummary,
    Finalist,
    HeldOutPredictions,
    SelectionResponse,
)
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice
from foldwise.selection.estimates import estimate
from foldwise.selection.metrics.labels import confusion_matrix
from foldwise.selection.roc import fold_average
from foldwise.selection.runner import Runner


def describe_selection(
    plan: Plan, choice: Choice, evidence: Evidence, runner: Runner
) -> SelectionResponse:
    data, include, method = plan.data, plan.spec.include, plan.splits.assessment.method
    assert method is not None
    metrics = plan.procedure.criterion.reported.items()
    naive, fold_means = forecasts_to_beat(plan), method == "none"
    results = {name: estimate(m, evidence, naive, fold_means=fold_means) for name, m in metrics}
    confusion, roc = _class_results(data, choice, evidence)
    calibration = describe_calibration(evidence, data.target.output_labels) if confusion else None
    finalists = describe_finalists(choice, data, runner)
    expected = Estimate(
        method=method, optimistic=plan.splits.optimistic, metrics=describe_metrics(results)
    )
    importance = describe_importance(plan, choice, evidence)
    wants_model = "model" in include or plan.spec.save_model
    return SelectionResponse(
        task=data.target.task,
        summary=summarise(plan, choice, results, confusion),
        selected=describe_selected(choice),
        members=describe_members(choice),
        estimate=expected,
        confusion=confusion,
        roc=roc,
        calibration=calibration,
        coefficients=_formula(choice, finalists, data),
        kept=describe_kept(choice, evidence, data, runner),
        importance=importance,
        finalists=finalists,
        candidates=describe_candidates(choice, data, runner, with_path="path" in include),
        notices=[*plan.notices, *advise(plan, choice, evidence, results, importance)],
        data=_data_summary(plan),
        spec=plan.spec,
        folds=_folds(plan) if "folds" in include else None,
        predictions=_predictions(data, evidence) if "predictions" in include else None,
        model=describe_model(plan, choice, evidence, expected) if wants_model else None,
        model_id=None,
    )


def _formula(
    choice: Choice, finalists: list[Finalist], data: ModellingData
) -> list[Coefficients] | None:
    [first, *others], selected = choice.model.members, choice.selected
    if others or not selected.candidate.estimator.has_formula:
        return None
    if selected.candidate is choice.finalists[selected.entry]:
        return finalists[selected.entry].coefficients
    return coefficients(first.fit, data)[0]


def _class_results(
    data: ModellingData, choice: Choice, evidence: Evidence
) -> tuple[Confusion | None, list[Roc] | None]:
    target = data.target
    if not target.labels:
        return None, None
    matrix = confusion_matrix(evidence.truth, evidence.held_out, slice(len(evidence.rows)))
    reference = choice.validation.truth, choice.blend.held_out.scores[0]
    curves = fold_average(evidence.truth, evidence.held_out.scores[0], reference)
    confusion = describe_confusion(matrix, target.labels, choice.model.threshold)
    return confusion, describe_curves(curves, target.output_labels, choice.blend.featureless)


def _data_summary(plan: Plan) -> DataSummary:
    data, how = plan.data, plan.splits.how
    columns = [ColumnSummary(name=c.name, kind=c.kind) for c in data.inputs.numeric]
    if categorical := data.inputs.categorical:
        columns += [ColumnSummary(name=c.name, kind="categorical") for c in categorical]
        columns.sort(key=lambda column: data.table.positions[column["name"]])
    used = {data.target.name, plan.spec.weights, how.group_by, how.fold_column, how.order_by}
    used.update(data.inputs.names, data.date_parts)
    return DataSummary(
        rows=data.table.row_count,
        rows_used=len(data.sample),
        columns=columns,
        left_out=[name for name in data.table.positions if name not in used],
    )


def _folds(plan: Plan) -> list[int | None]:
    validation, folds = plan.splits.validation, np.full(plan.data.table.row_count, -1)
    blocks = validation.splits.repeats[0]
    folds[validation.sample.rows[blocks.positions]] = blocks.spread(np.arange(len(blocks)))
    return [None if fold < 0 else fold for fold in folds.tolist()]


def _predictions(data: ModellingData, evidence: Evidence) -> HeldOutPredictions:
    order, labels = evidence.rows.argsort(), data.target.labels
    actual: list[Label] = evidence.truth.targets[0, order].tolist()
    if labels:
        actual = [labels[index] for index in evidence.truth.classes[order].tolist()]
    described = describe_predictions(Predicted(evidence.scores.take(order), labels))
    return HeldOutPredictions(**dict(described), rows=evidence.rows[order].tolist(), actual=actual)
