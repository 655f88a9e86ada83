"""Choose a model, and estimate how it will do on new rows."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.table import Table
from foldwise.describe.document import describe_model
from foldwise.describe.selection import describe_selection
from foldwise.errors import UnusableError
from foldwise.model.document import ModelDocument
from foldwise.operations.context import Context
from foldwise.planning.plan import Plan, make_plan
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.selection import assessment
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice, choose
from foldwise.selection.runner import Runner


@dataclass(frozen=True)
class Selection:
    """A response, and the work behind it."""

    response: SelectionResponse
    plan: Plan
    choice: Choice
    evidence: Evidence

    @property
    def file_name(self) -> str | None:
        return self.plan.data.table.file_name

    def document(self) -> ModelDocument:
        work = self.plan, self.choice, self.evidence
        return self.response.model or describe_model(*work, self.response.estimate)


def select(spec: SelectionSpec, dataset: Table, test: Table | None, context: Context) -> Selection:
    plan = make_plan(spec, dataset, test, context.limits)
    with context.working(plan.cost):
        return run(plan, context)


@np.errstate(all="ignore")  # What is not finite is caught by value, and reported as null.
def run(plan: Plan, context: Context) -> Selection:
    runner = context.runner_for(plan.cost.seconds)
    choice, evidence = _choose_and_assess(plan, runner)
    check_soundness(choice, evidence)
    return Selection(describe_selection(plan, choice, evidence, runner), plan, choice, evidence)


def _choose_and_assess(plan: Plan, runner: Runner) -> tuple[Choice, Evidence]:
    splits = plan.splits
    if splits.outer:
        return assessment.nested(plan.procedure, splits.validation, splits.outer, runner)
    if splits.test:
        choice = choose(plan.procedure, splits.validation, runner)
        return choice, assessment.on_test_set(choice, splits.test.sample, splits.test.clusters)
    choice = choose(plan.procedure, replace(splits.validation, keeps_fits=True), runner)
    return choice, assessment.from_validation(choice, runner)


def check_soundness(choice: Choice, evidence: Evidence | None = None) -> None:
    fits, selected = [member.fit for member in choice.model.members], choice.selected.candidate
    arrays = [array for fit in fits for array in (fit.weights, fit.intercepts)]
    arrays += [selected.held_out, *([evidence.scores.values] if evidence else [])]
    if not all(np.isfinite(array).all() for array in arrays):
        detail = "No candidate gave finite predictions. Use larger 'lambdas', or leave them out."
        raise UnusableError("no_finite_score", detail, "/models")
    if not np.isfinite(selected.score):
        detail = (
            f"The held-out rows leave '{choice.validation.criterion.metric.name}' undefined, as "
            "they hold one class. Send more rows of the others; or, if the order in time does "
            'not matter, set "validation": {"method": "kfold", "stratify": true}.'
        )
        raise UnusableError("no_finite_score", detail, "/validation")
