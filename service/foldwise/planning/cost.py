"""What a selection will cost, and the refusal of what is too large before any of it is built."""

from collections.abc import Sequence

from foldwise.data.sample import Sample
from foldwise.errors import UnusableError
from foldwise.limits import Limits
from foldwise.parallel import core_count
from foldwise.planning.splits import PlannedSplits
from foldwise.selection.diagnostics import trace_seconds
from foldwise.selection.held_out import validation_cost
from foldwise.solvers.estimator import Cost, Estimator

_MOST_PATH_TERMS = 1_000_000


def selection_cost(
    estimators: Sequence[Estimator], planned: PlannedSplits, limits: Limits, *, with_path: bool
) -> Cost:
    sample, splits = planned.validation.sample, planned.validation.splits
    grids = checked_grids(estimators, sample, limits)
    costs = [validation_cost(sample, splits, *grid) for grid in grids]
    seconds = sum(cost.seconds for cost in costs)
    seconds += sum(estimator.learn_seconds(sample) for estimator in estimators)
    if planned.outer:  # Ridge grows with the rows, and an exact kernel with their cube.
        shares = planned.outer.splits.training_sizes(len(sample)) / len(sample)
        seconds *= 1 + float((shares**1.5).sum())
    if with_path:
        seconds += sum(trace_seconds(sample, *grid) for grid in grids)
        _check_path_size(grids, sample)
    # Each estimator's best held-out predictions are kept until the search ends.
    kept = 8 * len(grids) * len(splits.tests.positions) * len(sample.targets)
    return checked_cost(Cost(seconds, max(cost.bytes for cost in costs) + kept), sample, limits)


def checked_cost(cost: Cost, sample: Sample, limits: Limits) -> Cost:
    limit = limits.max_memory_bytes
    if (memory := sample.features.values.nbytes + cost.bytes * core_count()) > limit:
        detail = (
            f"This needs about {memory / 2**20:,.0f} MiB, past the limit of {limit / 2**20:,.0f}. "
            "Use fewer landmarks, rows, columns or repeats, or raise FOLDWISE_MAX_MEMORY_BYTES."
        )
        raise UnusableError("too_much_memory", detail, "/models")
    return cost


def checked_grids(
    estimators: Sequence[Estimator], sample: Sample, limits: Limits
) -> list[tuple[Estimator, int]]:
    """Each estimator that a search starts with, and about how many λ it has."""
    grids = [
        (variant, len(set(variant.options.lambdas or ())) or variant.typical_lambdas)
        for estimator in estimators
        for variant in estimator.variants(sample)
    ]
    if (count := sum(lambdas for _, lambdas in grids)) > limits.max_candidates:
        detail = (
            f"{count:,} candidates is past the limit of {limits.max_candidates:,}. Send shorter "
            "grids, or raise FOLDWISE_MAX_CANDIDATES."
        )
        raise UnusableError("too_many_candidates", detail, "/models")
    for variant, _ in grids:
        variant.check(sample, limits)
    return grids


def _check_path_size(grids: list[tuple[Estimator, int]], sample: Sample) -> None:
    widths = (own.width(sample, 1) * count for own, count in grids if own.has_formula)
    if (terms := sum(widths) * len(sample.targets)) > _MOST_PATH_TERMS:
        detail = (
            f"The path would hold {terms:,} coefficients, past the limit of {_MOST_PATH_TERMS:,}. "
            "Give fewer 'lambdas', or leave 'path' out of 'include'."
        )
        raise UnusableError("path_too_large", detail, "/include")
