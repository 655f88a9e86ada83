"""Choose a model, and estimate how it will do on new rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.table import Label, Table
from foldwise.describe.advice import advise
from foldwise.describe.candidates import (
    describe_candidates,
    describe_finalists,
    describe_selected,
)
from foldwise.describe.classes import describe_confusion, describe_curves
from foldwise.describe.coefficients import coefficients
from foldwise.describe.numbers import finite
from foldwise.describe.summary import summarise
from foldwise.errors import UnusableError
from foldwise.operations.admission import admit_selection
from foldwise.operations.context import Context
from foldwise.operations.documents import write_document
from foldwise.operations.predict import prediction_fields
from foldwise.planning.plan import Plan, make_plan
from foldwise.schemas.classification import Confusion, Roc
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.schemas.selection_response import DataSummary, HeldOutPredictions, SelectionResponse
from foldwise.selection import assessment
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice, choose
from foldwise.selection.estimates import Estimate, estimate
from foldwise.selection.metrics.labels import confusion_matrix
from foldwise.selection.roc import fold_average
from foldwise.selection.runner import Runner


@dataclass(frozen=True)
class Selection:
    """A response, and the work behind it."""

    response: SelectionResponse
    plan: Plan
    choice: Choice
    evidence: Evidence


def select(
    spec: SelectionSpec, dataset: Table, test: Table | None, context: Context
) -> SelectionResponse:
    return select_in_full(spec, dataset, test, context).response


@np.errstate(all="ignore")  # What is not finite is caught by value, and reported as null.
def select_in_full(
    spec: SelectionSpec, dataset: Table, test: Table | None, context: Context
) -> Selection:
    plan = make_plan(spec, dataset, test, context.limits)
    runner = admit_selection(plan, context)
    choice, evidence = _choose_and_assess(plan, runner)
    check_soundness(choice, evidence)

    study, include = plan.study, spec.include
    unassessed = plan.outer is None and plan.test is None
    metrics = plan.procedure.criterion.reported
    estimates = {n: estimate(m, evidence, fold_means=unassessed) for n, m in metrics.items()}
    fits, wants_model = choice.predictor.members, "model" in include or spec.save_model
    confusion, roc = _class_results(plan, choice, evidence)
    fields = {
        "task": study.target.task,
        "summary": summarise(plan, choice, estimates, confusion),
        "selected": describe_selected(choice),
        "estimate": {
            "method": plan.spec.assessment and plan.spec.assessment.method,
            "optimistic": plan.optimistic,
            "metrics": {name: _figures(found) for name, found in estimates.items()},
        },
        "confusion": confusion,
        "roc": roc,
        "coefficients": coefficients(fits[0], study)[0] if len(fits) == 1 else None,
        "finalists": describe_finalists(choice, study),
        "candidates": describe_candidates(choice, study, runner, with_path="path" in include),
        "notices": [*study.notices, *advise(plan, choice, estimates)],
        "data": _data_summary(plan),
        "spec": plan.spec,
        "folds": _folds(plan) if "folds" in include else None,
        "predictions": _predictions(plan, evidence) if "predictions" in include else None,
        "model": write_document(choice, evidence, study) if wants_model else None,
        "model_id": None,
    }
    return Selection(SelectionResponse.model_validate(fields), plan, choice, evidence)


def _choose_and_assess(plan: Plan, runner: Runner) -> tuple[Choice, Evidence]:
    if plan.outer:
        return assessment.nested(plan.procedure, plan.validation, plan.outer, runner)
    choice = choose(plan.procedure, plan.validation, runner)
    if plan.test:
        return choice, assessment.on_test_set(choice, plan.test, plan.test_clusters)
    return choice, assessment.from_validation(choice)


def check_soundness(choice: Choice, evidence: Evidence | None = None) -> None:
    arrays = [array for fit in choice.predictor.members for array in (fit.weights, fit.intercepts)]
    arrays += [choice.selected.held_out, *([evidence.scores] if evidence else [])]
    if not all(np.isfinite(array).all() for array in arrays):
        detail = "No candidate gave finite predictions. Use larger 'lambdas', or leave them out."
        raise UnusableError("no_finite_score", detail, "/models")
    if not np.isfinite(choice.selected.score):
        detail = (
            f"The held-out rows leave '{choice.validation.criterion.metric.name}' undefined, as "
            "they hold one class. Use stratified splits, or the metric 'error'."
        )
        raise UnusableError("no_finite_score", detail, "/validation")


def _figures(found: Estimate) -> dict[str, float | None]:
    return {key: finite(getattr(found, key)) for key in ("value", "low", "high", "baseline")}


def _class_results(
    plan: Plan, choice: Choice, evidence: Evidence
) -> tuple[Confusion | None, list[Roc] | None]:
    target = plan.study.target
    if not target.labels:
        return None, None
    matrix = confusion_matrix(evidence.truth, evidence.guesses, slice(len(evidence.rows)))
    reference = choice.validation.truth, choice.guesses.scores[0]
    curves = fold_average(evidence.truth, evidence.guesses.scores[0], reference)
    confusion = describe_confusion(matrix, target.labels, choice.predictor.threshold)
    return confusion, describe_curves(curves, target.output_labels, choice.featureless)


def _data_summary(plan: Plan) -> DataSummary:
    study = plan.study
    columns = [{"name": column.name, "kind": column.kind} for column in study.inputs.numeric]
    if study.inputs.categorical:
        columns += [{"name": c.name, "kind": "categorical"} for c in study.inputs.categorical]
        columns.sort(key=lambda column: study.table.positions[column["name"]])
    return DataSummary.model_validate(
        {"rows": study.table.row_count, "rows_used": len(study.sample), "columns": columns}
    )


def _folds(plan: Plan) -> list[int | None]:
    blocks, folds = plan.validation.splits.repeats[0], np.full(plan.study.table.row_count, -1)
    folds[plan.validation.sample.rows[blocks.positions]] = blocks.spread(np.arange(len(blocks)))
    return [None if fold < 0 else fold for fold in folds.tolist()]


def _predictions(plan: Plan, evidence: Evidence) -> HeldOutPredictions:
    order, labels = evidence.rows.argsort(), plan.study.target.labels
    guessed, spread = evidence.guesses.labels, evidence.spread
    fields = prediction_fields(
        evidence.scores[:, order],
        labels,
        None if guessed is None else guessed[0, order],
        None if spread is None else spread[order],
    )
    actual: list[Label] = evidence.truth.targets[0, order].tolist()
    if labels:
        actual = [labels[index] for index in evidence.truth.classes[order].tolist()]
    rows = evidence.rows[order].tolist()
    return HeldOutPredictions.model_validate(fields | {"rows": rows, "actual": actual})
