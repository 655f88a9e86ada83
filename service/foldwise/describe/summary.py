"""What was chosen and how well it should do, in two plain sentences."""

import math

from foldwise.describe.time import BASELINES, later_rows
from foldwise.errors import quoted
from foldwise.planning.plan import Plan
from foldwise.schemas.classification import ByCosts, Confusion
from foldwise.selection.choice import Choice
from foldwise.selection.estimates import MetricResult
from foldwise.selection.metrics.registry import in_own_units
from foldwise.wording import counted, number, percent, settings

_RARE = 1 / 3


def summarise(
    plan: Plan, choice: Choice, estimates: dict[str, MetricResult], confusion: Confusion | None
) -> str:
    count = sum(len(path.lambdas) for own in choice.paths for path in own)
    chosen = f"Chose {_model(plan, choice)} from {counted(count, 'candidate')}"
    metric = in_own_units(plan.procedure.criterion.metric)
    title, estimate = metric.title, estimates[metric.name]
    measure = f"{'an' if title[0] in 'aAeF' else 'a'} {title}"
    if math.isnan(estimate.value):
        return f"{chosen}. The test rows cannot give {measure}: send some of every class."
    result = f"{measure} of {number(estimate.value)}"
    if metric.name in ("rmse", "mae"):
        result += f" in {quoted(plan.data.target.name)}"
    if math.isfinite(estimate.low + estimate.high):
        result += f" (95% interval {number(estimate.low)} to {number(estimate.high)})"
    contrast = (
        "against"
        if estimates[plan.procedure.criterion.metric.name].beats_baseline
        else "not clearly better than"
    )
    result += f", {contrast} {number(estimate.baseline)} for {BASELINES[estimate.baseline_kind]}"
    if confusion and None not in (confusion.sensitivity, confusion.false_positive_rate):
        result += f"; {_rates(plan, confusion)}"
    if plan.splits.optimistic:
        judged = f"An optimistic estimate for {_new_rows(plan)}, from rows that had a say in it"
        return f"{chosen}. {judged}, is {result}."
    return f"{chosen}. On {_new_rows(plan)}, expect {result}."


def _rates(plan: Plan, confusion: Confusion) -> str:
    found, flagged = percent(confusion.sensitivity), percent(confusion.false_positive_rate)
    positive = quoted(confusion.labels[1])
    said = f"it finds {found} of the {positive} rows, and flags {flagged} of the others"
    (rejected, false_alarms), (missed, hits) = confusion.matrix
    total = rejected + false_alarms + missed + hits
    # Few false alarms among many negatives can still outnumber the positives.
    if missed + hits < _RARE * total and confusion.precision is not None:
        said += f", so {percent(confusion.precision)} of its flags are right (the precision)"
    if isinstance(asked := plan.spec.threshold, ByCosts):
        alarm, miss = asked.costs.false_positive, asked.costs.false_negative
        cost = (alarm * false_alarms + miss * missed) / total
        blind = min(alarm * (rejected + false_alarms), miss * (missed + hits)) / total
        said += (
            f"; mistakes cost {number(cost)} a row, against {number(blind)} with one label for all"
        )
    return said


def _model(plan: Plan, choice: Choice) -> str:
    """Every member of a blend is named in `members`; here, the heaviest stands for it."""
    selected, count = choice.selected, len(choice.blend.parts)
    estimator, strength = selected.candidate.estimator, selected.candidate.strength
    name = (plan.spec.models or [])[selected.entry].describe()
    name += f" with {estimator.gloss}" * bool(estimator.gloss)
    best = f"{name} ({settings(strength, estimator.sigma, estimator.degree)})"
    if count == 1:
        return best
    return f"a blend of {count} models, {percent(selected.weight)} of it {best},"


def _new_rows(plan: Plan) -> str:
    how, test = plan.splits.how, plan.splits.test
    if test and test.sample.observations is not plan.data.sample.observations:
        return "new rows like the test set's"
    if how.order_by is not None:
        return later_rows(plan)
    if how.group_by is not None:
        return f"rows from new groups of {quoted(how.group_by)}"
    if how.fold_column is not None:
        return f"rows from a new fold of {quoted(how.fold_column)}"
    return "new rows like these"
