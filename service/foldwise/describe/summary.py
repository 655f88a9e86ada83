"""What was chosen and how well it should do, in two plain sentences."""

import math

from foldwise.errors import quoted
from foldwise.planning.plan import Plan
from foldwise.report.words import METRICS, family_name, percent
from foldwise.schemas.classification import Confusion
from foldwise.selection.choice import Choice
from foldwise.selection.estimates import Estimate
from foldwise.wording import counted, figure


def summarise(
    plan: Plan, choice: Choice, estimates: dict[str, Estimate], confusion: Confusion | None
) -> str:
    count = sum(len(path.lambdas) for own in choice.paths for path in own.values())
    chosen = f"Chose {_model(choice)} from {counted(count, 'candidate')}"
    name = plan.procedure.criterion.metric.name
    metric, estimate = METRICS[name].with_article, estimates[name]
    if math.isnan(estimate.value):
        return f"{chosen}. The test rows cannot give {metric}: send some of every class."
    result = f"{metric} of {figure(estimate.value)}"
    if math.isfinite(estimate.low + estimate.high):
        result += f" (95% interval {figure(estimate.low)} to {figure(estimate.high)})"
    contrast = "against" if estimate.beats_baseline else "not clearly better than"
    result += f", {contrast} {figure(estimate.baseline)} for a model that ignores the features"
    if confusion and None not in (confusion.sensitivity, confusion.false_positive_rate):
        found, flagged = percent(confusion.sensitivity), percent(confusion.false_positive_rate)
        positive = quoted(confusion.labels[1])
        result += f"; it finds {found} of the {positive} rows, and flags {flagged} of the others"
    if plan.optimistic:
        judged = f"An optimistic estimate for {_new_rows(plan)}, from rows that had a say in it"
        return f"{chosen}. {judged}, is {result}."
    return f"{chosen}. On {_new_rows(plan)}, expect {result}."


def _model(choice: Choice) -> str:
    recipe = choice.selected.recipe
    name = family_name(recipe.family).lower()
    if recipe.quantile != 0.5:
        name = f"quantile regression for the {recipe.quantile:g} quantile"
    settings = [f"λ = {figure(choice.selected.strength)}"]
    if recipe.sigma is not None:
        settings.append(f"σ = {figure(recipe.sigma)}")
    if recipe.degree is not None:
        settings.append(f"degree {recipe.degree}")
    best = f"{name} ({', '.join(settings)})"
    if len(choice.members) > 1:
        return f"the mean of {len(choice.members)} finalists, led by {best},"
    return best


def _new_rows(plan: Plan) -> str:
    how = plan.spec.validation
    assert how is not None
    if plan.test and plan.test.observations is not plan.study.sample.observations:
        return "new rows like the test set's"
    if how.order_by is not None:
        return f"later rows, by {quoted(how.order_by)}"
    if how.group_by is not None:
        return f"rows from new groups of {quoted(how.group_by)}"
    if how.fold_column is not None:
        return f"rows from a new fold of {quoted(how.fold_column)}"
    return "new rows like these"
