"""What a selection will cost, and the refusal of what is too large before any of it is built.

benchmarks/memory.py holds the estimates to what requests really take.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from foldwise import memory
from foldwise.data.sample import Sample
from foldwise.errors import UnusableError
from foldwise.limits import Limits
from foldwise.parallel import core_count
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.splits import PlannedSplits
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.selection.costs import trial_cost
from foldwise.selection.diagnostics import trace_seconds
from foldwise.solvers.estimator import Estimator

Grids = list[tuple[Estimator, int]]

ASK_FOR_LESS = "Use fewer landmarks, rows, columns, classes or repeats, or 'include' less"

_MOST_PATH_TERMS = 1_000_000
# Seconds of one core: for each row of each search; and for each figure behind the reply.
_A_ROW, _A_CLASS_SCORE, _A_NUMBER = 2e-7, 4e-7, 1.5e-7
_SHARE_OF_IMPORTANCE = 0.04
# Bytes: for each row and each score that is held throughout, and as Python objects and JSON.
_ROW_BYTES, _SCORE_BYTES, _SLOT_BYTES = 80, 130, 24
_NUMBER_BYTES, _ENTRY_BYTES = 80, 1000
_SCRATCH_BYTES = 2 * 2**20  # For each core's blocks of rows.
_SLACK = 1.15  # For the allocator, and for the order in which the cores take their work.


class Needs(NamedTuple):
    """Beside the tables."""

    seconds: float  # Of one core.
    bytes: float
    cores: int  # As many as the memory allows.
    # Importance takes a share of this, which sets how many rows it samples. So answers depend on
    # it, and it leaves out every correction that only brings `seconds` closer to the clock.
    nominal_seconds: float = 0


def selection_cost(
    spec: SelectionSpec,
    data: ModellingData,
    estimators: Sequence[Estimator],
    planned: PlannedSplits,
    limits: Limits,
) -> Needs:
    validation, outer, test = planned.validation, planned.outer, planned.test
    sample, splits = validation.sample, validation.splits
    rows, outputs, slots = len(sample), len(sample.targets), len(splits.tests.positions)
    grids = checked_grids(estimators, sample, limits)
    trials = [trial_cost(validation, *grid) for grid in grids]
    learning = sum(estimator.learn_seconds(sample) for estimator in estimators)
    searches, growth, tracing = 1, 1.0, 0.0
    if outer:  # Ridge grows with the rows, and an exact kernel with their cube.
        searches += len(outer.splits)
        growth += float(((outer.splits.training_sizes(rows) / rows) ** 1.5).sum())
    if "path" in spec.include:
        _check_path_size(grids, sample)
        tracing = sum(trace_seconds(sample, *grid) for grid in grids)
    nominal = (sum(trial.nominal_seconds for trial in trials) + learning) * growth + tracing
    splitting = _A_ROW * rows * (1 if splits.trainings is None else 2)
    seconds = (sum(trial.seconds for trial in trials) + learning + splitting) * growth + tracing

    tested = max(rows if outer or test else slots, len(test.sample) if test else 0)
    numbers = _numbers_in_reply(spec, grids, sample, tested)
    seconds += _SHARE_OF_IMPORTANCE * seconds + _A_ROW * rows + _A_NUMBER * numbers
    seconds += _A_CLASS_SCORE * tested * outputs * bool(data.target.labels)
    entries = sum(count for _, count in grids) + sample.features.count
    reply = _NUMBER_BYTES * numbers + _ENTRY_BYTES * entries
    if data.target.labels:  # A report, or the path, classifies the training rows at every λ.
        reply += 2 * max(trial.bytes for trial in trials)
    held: float = feature_bytes(data) + tested * (_ROW_BYTES + _SCORE_BYTES * outputs)
    held += searches * max(own.model_numbers(sample) for own, _ in grids) * 8
    a_fit = max(trial.fit_bytes for trial in trials)
    a_learning = max(estimator.learn_bytes(sample) for estimator in estimators)

    def size(cores: int) -> float:
        running = min(cores, searches * len(grids))
        fitting = running if splits.leave_out else min(cores, running * len(splits))
        # Each estimator's best held-out predictions are kept until its search ends.
        a_search = slots * (_SLOT_BYTES + 8 * len(grids) * outputs)
        search = min(cores, searches) * a_search + running * max(t.bytes for t in trials)
        search += max(fitting * a_fit, running * a_learning) + cores * _SCRATCH_BYTES
        return _SLACK * (held + max(search, reply + search / 2))  # Not all of it is given back.

    return Needs(seconds, *fitted_to_memory(size, limits), nominal)


def feature_bytes(data: ModellingData) -> int:
    """What the features take beside the table."""
    features = data.sample.features
    return features.codes.nbytes + features.values.nbytes * (
        features.values is not data.table.values
    )


def fitted_to_memory(size: Callable[[int], float], limits: Limits) -> tuple[float, int]:
    """The bytes that work takes on the most cores that it has room for, and those cores."""
    cores, limit = core_count(), limits.max_memory_bytes
    while (found := size(cores)) > memory.room(limit) and cores > 1:
        cores -= 1
    memory.check(found, ASK_FOR_LESS, "/models", limit)
    return found, cores


def checked_grids(estimators: Sequence[Estimator], sample: Sample, limits: Limits) -> Grids:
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


def _numbers_in_reply(spec: SelectionSpec, grids: Grids, sample: Sample, tested: int) -> float:
    outputs = len(sample.targets)
    formulas = [(own.width(sample, 1) * outputs, count) for own, count in grids if own.has_formula]
    numbers = outputs * (outputs + 300) + 3.0 * sum(terms for terms, _ in formulas)
    if "path" in spec.include:
        numbers += sum(terms * count for terms, count in formulas)
    if "folds" in spec.include:
        numbers += len(sample)
    if "predictions" in spec.include:
        numbers += tested * (2 * outputs + 4)
    if "model" in spec.include or spec.save_model:
        members = sorted(own.model_numbers(sample) for own, _ in grids)
        numbers += sum(members[-len(spec.models or ()) :])
    return numbers


def _check_path_size(grids: Grids, sample: Sample) -> None:
    widths = (own.width(sample, 1) * count for own, count in grids if own.has_formula)
    if (terms := sum(widths) * len(sample.targets)) > _MOST_PATH_TERMS:
        detail = (
            f"The path would hold {terms:,} coefficients, past the limit of {_MOST_PATH_TERMS:,}. "
            "Give fewer 'lambdas', or leave 'path' out of 'include'."
        )
        raise UnusableError("path_too_large", detail, "/include")
