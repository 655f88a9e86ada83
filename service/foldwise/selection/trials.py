"""The units of a selection: score one recipe along λ, or fit it at one λ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.fit import Fit
from foldwise.data.sample import Observations
from foldwise.parallel import parallel_map
from foldwise.selection.costs import fit_cost, lambda_batch, validation_cost
from foldwise.selection.held_out import Validator
from foldwise.selection.metrics.base import Metric
from foldwise.selection.validation import Validation
from foldwise.solvers.base import Recipe
from foldwise.solvers.registry import SOLVERS, train

_TIE = 1e-10


@dataclass(frozen=True)
class Contender:
    """One candidate, with what is needed to compare it and to go on with it."""

    recipe: Recipe
    strength: float  # λ
    score: float
    standard_error: float
    squared_error: float
    held_out: Floats  # outputs × slots
    fit: Fit | None = None


@dataclass(frozen=True)
class ScoredPath:
    """One recipe's candidates."""

    lambdas: Floats
    scores: Floats
    standard_errors: Floats
    squared_errors: Floats
    absolute_errors: Floats
    best: Contender

    @classmethod
    def join(
        cls, paths: Sequence["ScoredPath"], metric: Metric, *, ascending: bool
    ) -> "ScoredPath":
        if len(paths) == 1:
            return paths[0]
        columns = [
            (p.lambdas, p.scores, p.standard_errors, p.squared_errors, p.absolute_errors)
            for p in paths
        ]
        joined = np.concatenate(columns, axis=1)
        if ascending:
            joined = joined[:, joined[0].argsort()]
        lambdas, scores, errors, squared, absolute = joined
        best = best_of([path.best for path in paths], metric)
        return cls(lambdas, scores, errors, squared, absolute, best)


@dataclass(frozen=True)
class Trial:
    validation: Validation
    recipe: Recipe
    lambdas: Floats
    seconds: float

    @classmethod
    def of(cls, validation: Validation, recipe: Recipe, lambdas: Floats) -> "Trial":
        cost = validation_cost(validation.sample, validation.splits, recipe, len(lambdas))
        return cls(validation, recipe, lambdas, cost.seconds)

    def __call__(self, observations: Observations) -> ScoredPath:
        validation = self.validation.on(observations)
        with np.errstate(all="ignore"):  # A score that is not finite simply never wins.
            validator = Validator(validation.sample, validation.splits, self.recipe, self.lambdas)
            size = lambda_batch(validation.sample, validation.splits)
            batches = [slice(start, start + size) for start in range(0, len(self.lambdas), size)]
            paths = [self._score(validation, validator, batch) for batch in batches]
            path = ScoredPath.join(paths, validation.criterion.metric, ascending=False)
            fit = validator.fit_if_at_hand(path.best.strength)
        return replace(path, best=replace(path.best, fit=fit))

    def _score(self, validation: Validation, validator: Validator, steps: slice) -> ScoredPath:
        lambdas, held_out = self.lambdas[steps], validator.predict(steps)
        parts = parallel_map(
            lambda part: validation.judge(held_out[part], self.recipe.intercept),
            blocks(len(lambdas), held_out[0].size),
        )
        scores, errors, squared, absolute = np.concatenate(parts, axis=1)
        tied = _tied_for_best(validation.criterion.metric.as_loss(scores), squared)
        top = tied[lambdas[tied].argmax()]
        figures = float(lambdas[top]), float(scores[top]), float(errors[top]), float(squared[top])
        best = Contender(self.recipe, *figures, held_out[top].copy())
        return ScoredPath(lambdas, scores, errors, squared, absolute, best)


@dataclass(frozen=True)
class Refit:
    validation: Validation
    recipe: Recipe
    lambdas: Floats
    seconds: float

    @classmethod
    def of(cls, validation: Validation, contender: Contender) -> "Refit":
        cost = fit_cost(validation.sample, contender.recipe, 1)
        return cls(validation, contender.recipe, np.array([contender.strength]), cost.seconds)

    def __call__(self, observations: Observations) -> Fit:
        with np.errstate(all="ignore"):
            sample = self.validation.on(observations).sample
            return train(sample, self.recipe, self.lambdas).fit(self.lambdas)


def best_of(contenders: Sequence[Contender], metric: Metric) -> Contender:
    if len(contenders) == 1:
        return contenders[0]
    scores, squared = np.array([(c.score, c.squared_error) for c in contenders]).T
    tied = _tied_for_best(metric.as_loss(scores), squared)
    return min((contenders[int(index)] for index in tied), key=_complexity)


def _tied_for_best(losses: Floats, squared_errors: Floats) -> Ints:
    """By score, then by squared error; which alone decides where no score is finite."""
    tied = np.arange(len(losses))
    for values in losses, squared_errors:
        if len(finite := tied[np.isfinite(values[tied])]):
            least = values[finite].min()
            tied = finite[values[finite] <= least + _TIE * abs(least)]
    return tied


def _complexity(contender: Contender) -> tuple[float, ...]:
    recipe = contender.recipe
    family = list(SOLVERS).index(recipe.family)
    return family, recipe.degree or 1, -(recipe.sigma or np.inf), -contender.strength
