"""Rough needs in time and memory, known before any fitting."""

from dataclasses import dataclass

from foldwise.data.sample import Sample
from foldwise.selection.held_out import rows_needing_own_preparation
from foldwise.selection.splits import Splits
from foldwise.solvers.base import Cost, Recipe
from foldwise.solvers.registry import SOLVERS

_BATCH_CELLS = 6_000_000
_SECONDS_A_SCORE = 5e-9


@dataclass(frozen=True)
class Needs:
    seconds: float  # Of one core.
    bytes: float  # For each core at work.


def lambda_batch(sample: Sample, splits: Splits) -> int:
    """How many λ to predict at once: up to a fixed size, or an eighth of the features' own."""
    slots = len(splits.tests.positions) * len(sample.targets)
    cells = len(sample) * sample.features.width // 8
    return max(max(_BATCH_CELLS, cells) // slots, 1)


def fit_cost(sample: Sample, recipe: Recipe, lambdas: int, rows: int | None = None) -> Cost:
    rows = rows or len(sample)
    width, features = recipe.width(sample.features, rows), sample.features.width
    cost = SOLVERS[recipe.family].cost(rows, width, recipe, lambdas * len(sample.targets))
    if recipe.sigma is None:
        return cost
    distances = rows * width * features * 4e-11
    return Cost(
        cost.seconds + distances, cost.leave_out_seconds, cost.bytes + 24 * width * features
    )


def validation_cost(sample: Sample, splits: Splits, recipe: Recipe, lambdas: int) -> Needs:
    batch = min(lambda_batch(sample, splits), lambdas)
    slots = len(splits.tests.positions) * len(sample.targets)
    if splits.leave_out:
        cost = fit_cost(sample, recipe, lambdas)
        refits = len(splits)
        has_rbf_basis = recipe.sigma is not None and SOLVERS[recipe.family].is_linear
        shortcut = cost.leave_out_seconds
        if shortcut > refits * cost.seconds or (has_rbf_basis and not splits.tests.are_single_rows):
            shortcut = 0
        else:
            refits = len(rows_needing_own_preparation(sample, recipe))
        seconds = cost.seconds * (1 + min(refits, len(splits))) + shortcut
    else:
        cost = fit_cost(sample, recipe, lambdas, int(splits.training_sizes(len(sample)).mean()))
        seconds = cost.seconds * len(splits)
    seconds += slots * lambdas * _SECONDS_A_SCORE
    return Needs(seconds, cost.bytes + 8 * slots * (2 * batch + 16))
