"""What was chosen and how well it should do, in two plain sentences."""

import math

from foldwise.errors import quoted
from foldwise.planning.plan import Plan
from foldwise.schemas.classification import Confusion
from foldwise.selection.choice import Choice
from foldwise.selection.estimates import MetricResult
from foldwise.wording import brief, counted, number, percent


def summarise(
    plan: Plan, choice: Choice, estimates: dict[str, MetricResult], confusion: Confusion | None
) -> str:
    count = sum(len(path.lambdas) for own in choice.paths for path in own)
    chosen = f"Chose {_model(choice)} from {counted(count, 'candidate')}"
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


def _model(choice: Choice) -> str:
    estimator, count = choice.selected.candidate.estimator, len(choice.blend.parts)
    settings = [f"λ = {brief(choice.selected.candidate.strength)}"]
    if estimator.sigma is not None:
        settings.append(f"σ = {brief(estimator.sigma)}")
    if estimator.degree is not None:
        settings.append(f"degree {estimator.degree}")
    best = f"{estimator.describe(estimator.options)} ({', '.join(settings)})"
    return f"the mean of {count} finalists, led by {best}," if count > 1 else best


def _new_rows(plan: Plan) -> str:
    how, test = plan.splits.how, plan.splits.test
    if test and test.sample.observations is not plan.study.sample.observations:
        return "new rows like the test set's"
    if how.order_by is not None:
        return f"later rows, by {quoted(how.order_by)}"
    if how.group_by is not None:
        return f"rows from new groups of {quoted(how.group_by)}"
    if how.fold_column is not None:
        return f"rows from a new fold of {quoted(how.fold_column)}"
    return "new rows like these"
