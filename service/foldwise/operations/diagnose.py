"""Learning curves, and the split of error into bias and variance."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.table import Table
from foldwise.describe.candidates import describe_selected, hyperparameters
from foldwise.describe.numbers import finite_list
from foldwise.errors import UnusableError
from foldwise.operations.admission import admit, admit_selection, checked_grids
from foldwise.operations.context import Context
from foldwise.operations.select import check_soundness
from foldwise.planning.entries import approximation_notices, filled_models, make_entries
from foldwise.planning.plan import Plan, make_plan
from foldwise.planning.splitting import DEFAULT_FOLDS
from foldwise.planning.study import make_study
from foldwise.schemas.diagnostics import (
    BiasVarianceResponse,
    BiasVarianceSpec,
    LearningCurveResponse,
    LearningCurveSpec,
)
from foldwise.schemas.selection_request import AssessmentSpec
from foldwise.selection.choice import choose
from foldwise.selection.costs import Needs, fit_cost, validation_cost
from foldwise.selection.diagnostics import (
    MOST_PROBES,
    LearningStep,
    Resampling,
    random_priority,
    shortened,
)
from foldwise.selection.validation import Validation
from foldwise.solvers.base import Recipe

_DEFAULT_POINTS = 8


@np.errstate(all="ignore")
def learning_curve(
    spec: LearningCurveSpec, dataset: Table, test: Table | None, context: Context
) -> LearningCurveResponse:
    if test is None and not (spec.assessment and spec.assessment.sets_rows_aside):
        spec = spec.model_copy(update={"assessment": AssessmentSpec(method="none")})
    plan = make_plan(spec, dataset, test, context.limits)
    validation, sample = plan.validation, plan.validation.sample
    if validation.splits.leave_out:
        outer = plan.procedure.scheme.outer(DEFAULT_FOLDS)
        validation = Validation.of(sample, outer, validation.criterion)
    sizes = _train_sizes(spec, int(validation.splits.training_sizes(len(sample)).min()))
    grids = checked_grids(plan.procedure.entries, sample, context.limits)
    dearest = max(validation_cost(sample, validation.splits, r, 1).seconds for r, _ in grids)
    runner = admit_selection(plan, context, extra_seconds=dearest * len(sizes) / 2)

    choice = choose(plan.procedure, plan.validation, runner)
    check_soundness(choice)
    recipe, strength = choice.selected.recipe, np.array([choice.selected.strength])
    priority, steps = _priority(plan), []
    for size in sizes:
        short = shortened(validation, size, priority)
        seconds = validation_cost(sample, short.splits, recipe, 1).seconds
        steps.append(LearningStep(short, recipe, strength, seconds))
    keys = "train_size", "training_score", "validation_score", "standard_error"
    results = zip(sizes, runner.run(sample.observations, steps), strict=True)
    fields = {
        "metric": plan.spec.metric,
        "selected": describe_selected(choice),
        "points": [dict(zip(keys, (n, *finite_list(x)), strict=True)) for n, x in results],
        "notices": plan.study.notices,
    }
    return LearningCurveResponse.model_validate(fields)


def _train_sizes(spec: LearningCurveSpec, largest: int) -> list[int]:
    if spec.train_sizes is None:
        smallest = min(max(largest // 16, 5), largest)
        return sorted(
            set(np.geomspace(smallest, largest, _DEFAULT_POINTS).round().astype(int).tolist())
        )
    if max(spec.train_sizes) > largest:
        detail = f"A validation split trains on {largest:,} rows. Ask for no more than that."
        raise UnusableError("train_size_too_large", detail, "/train_sizes")
    return spec.train_sizes


def _priority(plan: Plan) -> Floats:
    """Which rows a shortened training set keeps: the latest ones, or else random ones."""
    sample, how = plan.validation.sample, plan.spec.validation
    if how and how.order_by is not None:
        return -plan.study.table.numbers(how.order_by)[sample.rows]
    return random_priority(sample, plan.spec.seed, classifies=bool(plan.study.target.labels))


@np.errstate(all="ignore")
def bias_variance(spec: BiasVarianceSpec, dataset: Table, context: Context) -> BiasVarianceResponse:
    study = make_study(spec, dataset, context.limits, task="regression")
    sample = study.sample
    size = spec.train_size or max(len(sample) // 2, 1)
    if size >= len(sample):
        detail = f"Some rows must be left to test on. Set 'train_size' below {len(sample):,}."
        raise UnusableError("train_size_too_large", detail, "/train_size")
    entries = make_entries(filled_models(spec, study), spec, size)
    # Automatic grids must suit the size of a training set, not of the table.
    typical = sample.take(np.sort(np.random.default_rng(spec.seed).permutation(len(sample))[:size]))
    probes = min(len(sample), MOST_PROBES)

    def needs(recipe: Recipe, lambdas: int) -> Needs:
        cost, width = fit_cost(typical, recipe, lambdas), recipe.width(sample.features, size)
        seconds = spec.repeats * (cost.seconds + probes * (width + lambdas) * 5e-9)
        return Needs(seconds, cost.bytes + 48 * probes * lambdas)

    each = [needs(*grid) for grid in checked_grids(entries, typical, context.limits)]
    total = Needs(sum(need.seconds for need in each), max(need.bytes for need in each))
    runner = admit(total, sample, context)

    grids = [(i, *grid) for i, entry in enumerate(entries) for grid in entry.first_grids(typical)]
    units = [
        Resampling(sample.rows, recipe, own, size, spec.repeats, needs(recipe, len(own)).seconds)
        for _, recipe, own in grids
    ]
    candidates = [
        hyperparameters(recipe, entry) | {"lambda": strength, "bias_squared": bias, "variance": var}
        for (entry, recipe, own), parts in zip(
            grids, runner.run(sample.observations, units), strict=True
        )
        for strength, bias, var in zip(own.tolist(), *map(finite_list, parts), strict=True)
    ]
    notices = study.notices + approximation_notices(entries)
    return BiasVarianceResponse.model_validate(
        {"train_size": size, "repeats": spec.repeats, "candidates": candidates, "notices": notices}
    )
