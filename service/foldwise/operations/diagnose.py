"""Learning curves, and the split of error into bias and variance."""

from functools import partial

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.table import Table
from foldwise.describe.candidates import describe_selected, hyperparameters
from foldwise.errors import UnusableError
from foldwise.finite import finite_list
from foldwise.limits import Limits
from foldwise.operations.context import Context
from foldwise.operations.select import check_soundness
from foldwise.planning.cost import Needs, checked_grids, feature_bytes, fitted_to_memory
from foldwise.planning.modelling_data import modelling_data
from foldwise.planning.models import plan_models
from foldwise.planning.plan import Plan, make_plan
from foldwise.planning.schemes import DEFAULT_FOLDS
from foldwise.schemas.diagnostics import (
    BiasVariance,
    BiasVarianceResponse,
    BiasVarianceSpec,
    LearningCurveResponse,
    LearningCurveSpec,
    LearningPoint,
)
from foldwise.schemas.selection_request import AssessmentSpec
from foldwise.selection.choice import choose
from foldwise.selection.diagnostics import (
    MOST_PROBES,
    bias_and_variance,
    learning_step,
    learning_step_cost,
    random_priority,
    shortened,
)
from foldwise.selection.grids import grid
from foldwise.selection.runner import Unit
from foldwise.selection.validation import Validation
from foldwise.solvers.estimator import Cost, Estimator
from foldwise.wording import counted

_DEFAULT_POINTS = 8
_SHARE_IN_A_BLEND = 0.6  # Of the finalists' cost.
_BYTES_A_ROW, _A_ROW = 120, 5e-8  # To draw a training set; the second in seconds.


@np.errstate(all="ignore")
def learning_curve(
    spec: LearningCurveSpec, dataset: Table, test: Table | None, context: Context
) -> LearningCurveResponse:
    plan = make_plan(_unassessed(spec, test), dataset, None, context.limits)
    validation, sample = plan.splits.validation, plan.splits.validation.sample
    if validation.splits.leave_out:
        outer = plan.procedure.scheme.outer(DEFAULT_FOLDS)
        validation = Validation.of(sample, outer, validation.criterion)
    sizes = _train_sizes(spec, int(validation.splits.training_sizes(len(sample)).min()))
    with context.working(needs := _curve_needs(plan, validation, sizes, context.limits)):
        runner = context.runner_for(needs.seconds)
        choice = choose(plan.procedure, plan.splits.validation, runner)
        check_soundness(choice)
        blend, priority, steps = choice.blend, _priority(plan), []
        parts = [(p.candidate.estimator, p.candidate.strength, p.weight) for p in blend.parts]
        for size in sizes:
            short = shortened(validation, size, priority)
            seconds = sum(learning_step_cost(short, own, size).seconds for own, _, _ in parts)
            steps.append(Unit(partial(learning_step, short, parts, blend.intercept), seconds))
        results = map(finite_list, runner.run(sample.observations, steps))
    assert plan.spec.metric is not None
    return LearningCurveResponse(
        metric=plan.spec.metric,
        selected=describe_selected(choice),
        points=[
            LearningPoint(
                train_size=size, training_score=own, validation_score=score, standard_error=error
            )
            for size, (own, score, error) in zip(sizes, results, strict=True)
        ],
        notices=plan.notices,
    )


def _curve_needs(plan: Plan, validation: Validation, sizes: list[int], limits: Limits) -> Needs:
    """The selection, then the steps of a model that is not yet known."""
    firsts = [own.variants(validation.sample)[0] for own in plan.procedure.estimators]
    costs = [[learning_step_cost(validation, own, size) for size in sizes] for own in firsts]
    each = [sum(step.seconds for step in steps) for steps in costs]
    seconds = max(*each, _SHARE_IN_A_BLEND * sum(each) * plan.procedure.ensemble)
    a_core = max(step.bytes for steps in costs for step in steps)
    lists = 8 * len(validation.splits) * sum(sizes)
    size, cores = fitted_to_memory(
        lambda cores: lists + max(plan.cost.bytes, plan.cost.bytes / 2 + cores * a_core), limits
    )
    return Needs(plan.cost.seconds + seconds, size, min(cores, plan.cost.cores))


def _unassessed(spec: LearningCurveSpec, test: Table | None) -> LearningCurveSpec:
    """A curve has no estimate and no model to keep. Rows may still be set aside from it."""
    asked = spec.assessment or AssessmentSpec()
    assesses = test is not None or asked.method == "nested" or asked.folds
    useless = {key: getattr(spec, key) for key in ("save_model", "name", "include")}
    useless["assessment"] = assesses
    for key, is_given in useless.items():
        if is_given:
            detail = f"'{key}' has no effect on a learning curve. Leave it out."
            raise UnusableError("inapplicable_option", detail, f"/{key}")
    if asked.sets_rows_aside:
        return spec
    return spec.model_copy(update={"assessment": AssessmentSpec(method="none")})


def _train_sizes(spec: LearningCurveSpec, largest: int) -> list[int]:
    if spec.train_sizes is None:
        sizes = np.geomspace(min(max(largest // 16, 5), largest), largest, _DEFAULT_POINTS)
        return sorted(set(sizes.round().astype(int).tolist()))
    if max(spec.train_sizes) > largest:
        detail = f"A validation split trains on {counted(largest, 'row')}. Ask for no more."
        raise UnusableError("train_size_too_large", detail, "/train_sizes")
    return spec.train_sizes


def _priority(plan: Plan) -> Floats:
    """Which rows a shortened training set keeps: the latest ones, or else random ones."""
    sample, order_by = plan.splits.validation.sample, plan.splits.how.order_by
    if order_by is not None:
        return -plan.data.table.numbers(order_by)[sample.rows]
    return random_priority(sample, plan.spec.seed, classifies=bool(plan.data.target.labels))


@np.errstate(all="ignore")
def bias_variance(spec: BiasVarianceSpec, dataset: Table, context: Context) -> BiasVarianceResponse:
    data = modelling_data(spec, dataset, context.limits, task="regression")
    sample = data.sample
    size = spec.train_size or max(len(sample) // 2, 1)
    if size >= len(sample):
        detail = f"Some rows must be left to test on. Set 'train_size' below {len(sample):,}."
        raise UnusableError("train_size_too_large", detail, "/train_size")
    models = plan_models(spec, data)
    estimators, probes = models.estimators(size), min(len(sample), MOST_PROBES)
    # Automatic grids must suit the size of a training set, not of the table.
    typical = sample.take(np.sort(np.random.default_rng(spec.seed).permutation(len(sample))[:size]))

    def cost(estimator: Estimator, lambdas: int) -> Cost:
        seconds, memory = estimator.fit_cost(typical, size, lambdas)
        seconds += estimator.learn_seconds(typical) + _A_ROW * len(sample)
        memory = max(memory, estimator.learn_bytes(typical)) + _BYTES_A_ROW * len(sample)
        seconds += probes * (estimator.width(sample, size) + lambdas) * 5e-9
        return Cost(spec.repeats * seconds, memory + 48 * probes * lambdas)

    each = [cost(*one) for one in checked_grids(estimators, typical, context.limits)]
    a_core, held = max(own.bytes for own in each), feature_bytes(data) + _BYTES_A_ROW * len(sample)
    room = fitted_to_memory(lambda cores: held + min(cores, len(each)) * a_core, context.limits)
    with context.working(needs := Needs(sum(own.seconds for own in each), *room)):
        grids = [
            (entry, *grid(variant, typical))
            for entry, estimator in enumerate(estimators)
            for variant in estimator.learn(typical).variants(typical)
        ]
        units = [
            Unit(
                partial(bias_and_variance, sample, estimator, lambdas, size, spec.repeats),
                cost(estimator, len(lambdas)).seconds,
            )
            for _, estimator, lambdas in grids
        ]
        results = context.runner_for(needs.seconds).run(sample.observations, units)
    candidates = [
        BiasVariance(
            **hyperparameters(estimator, entry) | {"lambda": strength},
            bias_squared=bias,
            variance=variance,
        )
        for (entry, estimator, lambdas), parts in zip(grids, results, strict=True)
        for strength, bias, variance in zip(lambdas.tolist(), *map(finite_list, parts), strict=True)
    ]
    notices = [*data.notices, *models.notices(estimators)]
    return BiasVarianceResponse(
        train_size=size, repeats=spec.repeats, candidates=candidates, notices=notices
    )
