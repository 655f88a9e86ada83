"""Refusing what would be too large, before any of it is built."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.data.sample import Sample
from foldwise.errors import UnusableError
from foldwise.limits import Limits, check_cells
from foldwise.operations.context import Context
from foldwise.parallel import core_count
from foldwise.planning.plan import Plan
from foldwise.selection.costs import Needs, validation_cost
from foldwise.selection.diagnostics import Trace
from foldwise.selection.grids import TYPICAL_GRID, Entry
from foldwise.selection.runner import ProgressRunner, Runner
from foldwise.solvers.base import Recipe
from foldwise.solvers.registry import SOLVERS

_LARGEST_TERM = 1e100
_MOST_PATH_TERMS = 1_000_000


def admit_selection(plan: Plan, context: Context, extra_seconds: float = 0) -> Runner:
    """The runner to do it with, which reports progress."""
    validation, limits = plan.validation, context.limits
    sample = validation.sample
    grids = checked_grids(plan.procedure.entries, sample, limits)
    needs = [validation_cost(sample, validation.splits, *grid) for grid in grids]
    seconds = sum(need.seconds for need in needs)
    if plan.outer:
        shares = plan.outer.splits.training_sizes(len(sample)) / len(sample)
        seconds *= 1 + float((shares**1.5).sum())
    if "path" in plan.spec.include:
        seconds += sum(Trace.cost(sample, *grid) for grid in grids)
        _check_path_size(grids, sample)
    # Each recipe's best held-out predictions are kept until the search ends.
    kept = 8 * len(grids) * len(validation.splits.tests.positions) * len(sample.targets)
    memory = max(need.bytes for need in needs) + kept
    return admit(Needs(seconds + extra_seconds, memory), sample, context)


def admit(needs: Needs, sample: Sample, context: Context) -> Runner:
    limit = context.limits.max_memory_bytes
    if (memory := sample.features.values.nbytes + needs.bytes * core_count()) > limit:
        detail = (
            f"This needs about {memory / 2**20:,.0f} MiB, past the limit of {limit / 2**20:,.0f}. "
            "Use fewer landmarks, rows, columns or repeats, or raise FOLDWISE_MAX_MEMORY_BYTES."
        )
        raise UnusableError("too_much_memory", detail, "/models")
    context.admit(needs.seconds)
    return ProgressRunner(context.runner, needs.seconds, context.report_progress)


def checked_grids(
    entries: Sequence[Entry], sample: Sample, limits: Limits
) -> list[tuple[Recipe, int]]:
    """Each recipe that a search starts with, and about how many λ it has."""
    grids = [
        (recipe, len(entry.lambdas) or TYPICAL_GRID)
        for entry in entries
        for recipe in entry.recipes(sample)
    ]
    if (count := sum(lambdas for _, lambdas in grids)) > limits.max_candidates:
        detail = (
            f"{count:,} candidates is past the limit of {limits.max_candidates:,}. Send shorter "
            "grids, or raise FOLDWISE_MAX_CANDIDATES."
        )
        raise UnusableError("too_many_candidates", detail, "/models")
    for recipe in dict.fromkeys(replace(r, sigma=r.sigma and 1.0) for r, _ in grids):
        _check_basis(recipe, sample, limits)
    return grids


def _check_basis(recipe: Recipe, sample: Sample, limits: Limits) -> None:
    if recipe.degree is None and (recipe.sigma is None or not SOLVERS[recipe.family].is_linear):
        return
    check_cells(len(sample), recipe.width(sample.features, len(sample)), "basis columns", limits)
    if recipe.degree and not recipe.standardize:
        size = np.maximum(sample.moments.high, -sample.moments.low).max(initial=1)
        if size > _LARGEST_TERM ** (1 / recipe.degree):
            detail = f"Degree {recipe.degree} overflows on these values. Set 'standardize' to true."
            raise UnusableError("extreme_value", detail, "/standardize")


def _check_path_size(grids: list[tuple[Recipe, int]], sample: Sample) -> None:
    widths = (r.width(sample.features, 1) * count for r, count in grids if r.sigma is None)
    if (terms := sum(widths) * len(sample.targets)) > _MOST_PATH_TERMS:
        detail = (
            f"The path would hold {terms:,} coefficients, past the limit of {_MOST_PATH_TERMS:,}. "
            "Give fewer 'lambdas', or leave 'path' out of 'include'."
        )
        raise UnusableError("path_too_large", detail, "/include")
