"""What was chosen and how well it should do, in two plain sentences."""

import math

from foldwise.errors import quoted
from foldwise.planning.plan import Plan
from foldwise.schemas.classification import Confusion
from foldwise.selection.choice import Choice
from foldwise.selection.estimates import MetricResult
from foldwise.wording import counted, number, percent, settings


def summarise(
    plan: Plan, choice: Choice, estimates: dict[str, MetricResult], confusion: Confusion | None
) -> str:
    count = sum(len(path.lambdas) for own in choice.paths for path in own)
    chosen = f"Chose {_model(plan, choice)} from {counted(count, 'candidate')}"
    title, estimate = (metric := plan.procedure.criterion.metric).title, estimates[metric.name]
    measure = f"{'an' if title[0] in 'aAeF' else 'a'} {title}"
    if math.isnan(estimate.value):
        return f"{chosen}. The test rows cannot give {measure}: send some of every class."
    result = f"{measure} of {number(estimate.value)}"
    if math.isfinite(estimate.low + estimate.high):
        result += f" (95% interval {number(estimate.low)} to {number(estimate.high)})"
    contrast = "against" if estimate.beats_baseline else "not clearly better than"
    result += f", {contrast} {number(estimate.baseline)} for a model that ignores the features"
    if confusion and None not in (confusion.sensitivity, confusion.false_positive_rate):
        found, flagged = percent(confusion.sensitivity), percent(confusion.false_positive_rate)
        positive = quoted(confusion.labels[1])
        result += f"; it finds {found} of the {positive} rows, and flags {flagged} of the others"
    if plan.splits.optimistic:
        judged = f"An optimistic estimate for {_new_rows(plan)}, from rows that had a say in it"
        return f"{chosen}. {judged}, is {result}."
    return f"{chosen}. On {_new_rows(plan)}, expect {result}."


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
        return f"later rows, by {quoted(how.order_by)}"
    if how.group_by is not None:
        return f"rows from new groups of {quoted(how.group_by)}"
    if how.fold_column is not None:
        return f"rows from a new fold of {quoted(how.fold_column)}"
    return "new rows like these"
