"""Scoring one estimator along λ, and telling which of several candidates is best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.fit import Fit, undo_log
from foldwise.parallel import parallel_map
from foldwise.selection.costs import trial_cost
from foldwise.selection.held_out import Validator, lambda_batches
from foldwise.selection.metrics.base import Metric
from foldwise.selection.runner import Unit
from foldwise.selection.validation import Results, Validation
from foldwise.solvers.estimator import Estimator
from foldwise.solvers.registry import FAMILIES

_TIE = 1e-10


@dataclass(frozen=True)
class Candidate:
    """An estimator at one λ, with what is needed to compare it and to go on with it."""

    estimator: Estimator
    strength: float  # λ
    score: float
    standard_error: float
    squared_error: float
    held_out: Floats  # outputs × slots
    fit: Fit | None = None  # To all rows, where validation has already made it.
    split_fits: Sequence[Fit] = ()  # If validation keeps them, and had them at hand.


@dataclass(frozen=True)
class ScoredPath:
    """One estimator's candidates."""

    lambdas: Floats
    results: Results
    best: Candidate

    @classmethod
    def join(cls, paths: Sequence["ScoredPath"], metric: Metric, *, sort: bool) -> "ScoredPath":
        if len(paths) == 1:
            return paths[0]
        joined = np.concatenate([(path.lambdas, *path.results) for path in paths], axis=1)
        lambdas, *results = joined[:, joined[0].argsort()] if sort else joined
        return cls(lambdas, Results(*results), best_of([path.best for path in paths], metric))


def trial(validation: Validation, estimator: Estimator, lambdas: Floats) -> Unit[ScoredPath]:
    cost = trial_cost(validation, estimator, len(lambdas))
    return Unit(partial(_score_path, validation, estimator, lambdas), cost.seconds)


def _score_path(validation: Validation, estimator: Estimator, lambdas: Floats) -> ScoredPath:
    sample, splits, metric = validation.sample, validation.splits, validation.criterion.metric
    validator = Validator(sample, splits, estimator, lambdas)

    def score(steps: slice) -> ScoredPath:
        own, held_out = lambdas[steps], validator.predict(steps)
        shifts = _exponentiate(held_out, validation, estimator)
        parts = parallel_map(
            lambda part: validation.judge(held_out[part], estimator.options.intercept),
            blocks(len(own), held_out[0].size),
        )
        results = Results(*np.concatenate(parts, axis=1))
        tied = _tied_for_best(metric.as_loss(results.scores), results.squared_errors)
        top = tied[own[tied].argmax()]
        strength, score, error, squared = (float(x[top]) for x in (own, *results[:3]))
        found = replace(estimator, log_shift=float(shifts[top])) if shifts[top] else estimator
        best = Candidate(found, strength, score, error, squared, held_out[top].copy())
        return ScoredPath(own, results, best)

    batches = [score(steps) for steps in lambda_batches(sample, splits, len(lambdas))]
    path = ScoredPath.join(batches, metric, sort=False)
    if fit := validator.fit_if_at_hand(path.best.strength):
        fit = path.best.estimator.untransformed(fit, sample)
    kept = validator.split_fits(path.best.strength) if validation.keeps_fits else []
    kept = [path.best.estimator.untransformed(own, sample) for own in kept]
    return replace(path, best=replace(path.best, fit=fit, split_fits=kept))


def _exponentiate(held_out: Floats, validation: Validation, estimator: Estimator) -> Floats:
    """Turns predicted logs into predictions, in place. Returns what was added to each λ's logs.

    The exponential of a mean log is a median. Where the metric wants a mean, one factor makes the
    held-out predictions add up to the targets.
    """
    shifts, truth = np.zeros(len(held_out)), validation.truth
    if not estimator.options.transform:
        return shifts
    ceiling = estimator.log_ceiling(validation.sample)
    wants_mean = validation.criterion.metric.baseline == "mean"
    # What a forecast missed by in the past is mostly drift, which says little of the next miss.
    if wants_mean and estimator.quantile in (None, 0.5) and not estimator.options.needs_timeline:
        totals = undo_log(held_out[:, 0].copy(), ceiling) @ truth.weights
        shifts = np.log(truth.targets[0] @ truth.weights / totals)
        held_out += shifts[:, None, None]
    undo_log(held_out, ceiling)
    return shifts


def best_of(candidates: Sequence[Candidate], metric: Metric) -> Candidate:
    if len(candidates) == 1:
        return candidates[0]
    scores, squared = np.array([(c.score, c.squared_error) for c in candidates]).T
    tied = _tied_for_best(metric.as_loss(scores), squared)
    return min((candidates[int(index)] for index in tied), key=_complexity)


def _tied_for_best(losses: Floats, squared_errors: Floats) -> Ints:
    """By score, then by squared error; which alone decides where no score is finite."""
    tied = np.arange(len(losses))
    for values in losses, squared_errors:
        if len(finite := tied[np.isfinite(values[tied])]):
            least = values[finite].min()
            tied = finite[values[finite] <= least + _TIE * abs(least)]
    return tied


def _complexity(candidate: Candidate) -> tuple[float, ...]:
    estimator = candidate.estimator
    family = list(FAMILIES).index(estimator.name)
    return family, estimator.degree or 1, -(estimator.sigma or np.inf), -candidate.strength
