"""What scoring one estimator along λ takes. benchmarks/memory.py holds these to the truth."""

from typing import NamedTuple

from foldwise.selection.held_out import keeps_split_fits, lambda_batches, split_fit_cells
from foldwise.selection.validation import Criterion, Validation
from foldwise.solvers.estimator import Cost, Estimator
from foldwise.solvers.split_grams import MOST_SHARED_CELLS

_SHARE_OF_A_SPLIT = 0.05  # Of a fit's cost, where the splits share their Gram matrices.
# Seconds of one core. A score is one output of one held-out row at one λ.
_A_PASS, _A_CLASS_SCORE, _A_RANK, _A_CUT, _A_CHANCE = 5e-9, 1.6e-8, 3e-8, 7e-8, 5e-8
_A_CALIBRATED_SCORE, _MOST_CALIBRATED = 1.3e-7, 40_000
_A_PRODUCT, _A_COLUMN = 4e-11, 2.5e-6  # The second, to prepare it for one split.


class TrialCost(NamedTuple):
    nominal_seconds: float  # The fits and one pass over the scores, with no correction.
    seconds: float  # Of one core, with all that it takes besides.
    bytes: float
    fit_bytes: float  # Besides, for each core that is fitting a split.


def trial_cost(validation: Validation, estimator: Estimator, lambdas: int) -> TrialCost:
    sample, splits = validation.sample, validation.splits
    rows, outputs, folds = len(sample), len(sample.targets), len(splits.repeats[0])
    fitting, fit_bytes = _fits_cost(validation, estimator, lambdas)
    slots, width = len(splits.tests.positions), estimator.width(sample, rows)
    batches, scores = lambda_batches(sample, splits, lambdas), slots * outputs
    seconds = fitting * estimator.slowness(sample, leave_out=splits.leave_out)
    held = 8.0 * scores * (batches[0].stop * (3 if splits.leave_out else 1.2) + 5) + 24 * slots
    if not splits.leave_out:
        cells = split_fit_cells(sample, splits, estimator, lambdas)
        if keeps_split_fits(cells):
            held += 8 * (cells + min(folds * width**2, MOST_SHARED_CELLS) * (width < rows))
        else:
            seconds *= len(batches)
        solving = len(splits) * min(width, rows) * width * (outputs - 1)
        seconds += _A_PRODUCT * lambdas * (solving + scores * width)
        seconds += _A_COLUMN * len(splits) * sample.features.width
    seconds += lambdas * judging_seconds(validation.criterion, slots, outputs)
    nominal = fitting + scores * lambdas * _A_PASS
    return TrialCost(nominal, seconds, held, fit_bytes)


def _fits_cost(validation: Validation, estimator: Estimator, lambdas: int) -> Cost:
    """The seconds of all the fits that its splits take, and the bytes of one."""
    sample, splits = validation.sample, validation.splits
    rows, folds = len(sample), len(splits.repeats[0])
    if splits.leave_out:
        seconds, size = estimator.fit_cost(sample, rows, lambdas)
        seconds *= 1 + min(len(estimator.rows_needing_own_preparation(sample)), len(splits))
        return Cost(seconds + estimator.leave_out_seconds(sample, splits.tests, lambdas), size)
    fits: float = len(splits.repeats) * (1 + folds * _SHARE_OF_A_SPLIT)
    if not estimator.shares_splits(sample, folds):
        rows, fits = int(splits.training_sizes(rows).mean()), len(splits)
    seconds, size = estimator.fit_cost(sample, rows, lambdas)
    return Cost(seconds * fits, size)


def judging_seconds(criterion: Criterion, slots: int, outputs: int) -> float:
    """For one candidate."""
    metric, scores = criterion.metric, slots * outputs
    if metric.needs_probabilities:
        calibrated = min(scores, max(_MOST_CALIBRATED, 1000 * outputs)) * (outputs > 1)
        return scores * _A_CHANCE + calibrated * _A_CALIBRATED_SCORE
    if metric.ranks_scores:
        return scores * _A_RANK
    if metric.needs_labels:
        return scores * (_A_CUT if outputs == 1 else _A_CLASS_SCORE)
    return scores * _A_PASS
