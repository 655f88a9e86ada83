"""The selection function: score every candidate, pick one, and fit it to all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.sample import Sample
from foldwise.selection.grids import Entry
from foldwise.selection.predictor import Predictor
from foldwise.selection.runner import Runner
from foldwise.selection.splits import Scheme
from foldwise.selection.trials import Contender, Refit, ScoredPath, Trial, best_of
from foldwise.selection.truth import Guesses
from foldwise.selection.validation import Criterion, Validation
from foldwise.solvers.base import Recipe

Paths = dict[Recipe, ScoredPath]


@dataclass(frozen=True)
class Procedure:
    """Everything that turns rows into a model, and so everything that an assessment repeats."""

    entries: Sequence[Entry]
    scheme: Scheme
    criterion: Criterion
    one_standard_error: bool = False
    ensemble: bool = False

    def validation(self, sample: Sample) -> Validation:
        return Validation.of(sample, self.scheme, self.criterion)


@dataclass(frozen=True)
class Choice:
    validation: Validation
    paths: list[Paths]  # One for each entry, as are the finalists.
    finalists: list[Contender]
    winning_entry: int
    selected: Contender
    members: list[Contender]
    predictor: Predictor
    guesses: Guesses  # The final model's, in validation.

    @property
    def featureless(self) -> Floats:
        """What to add to a centred score to put it on the final model's scale."""
        return self.validation.sample.target_means * _share_with_intercept(self.members)


def choose(procedure: Procedure, validation: Validation, runner: Runner) -> Choice:
    metric = procedure.criterion.metric
    paths = _search(procedure.entries, validation, runner)
    finalists = [best_of([path.best for path in own.values()], metric) for own in paths]
    selected = best_of(finalists, metric)
    winning_entry = next(i for i, finalist in enumerate(finalists) if finalist is selected)
    if procedure.one_standard_error:
        selected = _within_one_error(paths[winning_entry][selected.recipe], validation, runner)

    members = [selected]
    if procedure.ensemble:
        others = finalists[:winning_entry] + finalists[winning_entry + 1 :]
        members += [other for other in others if np.isfinite(other.squared_error)]
    scores = sum(member.held_out for member in members) / len(members)
    guesses = validation.guesses(np.array([scores]), _share_with_intercept(members), labels=True)
    predictor = _predictor(members, guesses, validation, runner)
    return Choice(
        validation, paths, finalists, winning_entry, selected, members, predictor, guesses
    )


def _search(entries: Sequence[Entry], validation: Validation, runner: Runner) -> list[Paths]:
    sample, metric = validation.sample, validation.criterion.metric
    paths: list[Paths] = [{} for _ in entries]
    grids = [entry.first_grids(sample) for entry in entries]
    while any(grids):
        owners = [own for own, wanted in zip(paths, grids, strict=True) for _ in wanted]
        trials = [Trial.of(validation, *grid) for wanted in grids for grid in wanted]
        for own, path in zip(owners, runner.run(sample.observations, trials), strict=True):
            recipe = path.best.recipe
            parts = [own[recipe], path] if recipe in own else [path]
            own[recipe] = ScoredPath.join(parts, metric, ascending=True)
        grids = [
            e.further_grids(sample, own, metric) for e, own in zip(entries, paths, strict=True)
        ]
    return paths


def _within_one_error(path: ScoredPath, validation: Validation, runner: Runner) -> Contender:
    best = path.best
    excess = validation.criterion.metric.as_loss(path.scores - best.score)
    strength = path.lambdas[excess <= best.standard_error].max(initial=best.strength)
    if strength == best.strength:
        return best
    trial = Trial.of(validation, best.recipe, np.array([strength]))
    again = runner.run(validation.sample.observations, [trial])[0].best
    step = int(np.flatnonzero(path.lambdas == strength)[0])
    return replace(again, score=path.scores[step], standard_error=path.standard_errors[step])


def _predictor(
    members: list[Contender], guesses: Guesses, validation: Validation, runner: Runner
) -> Predictor:
    sample, decision = validation.sample, validation.criterion.decision
    refits = [Refit.of(validation, member) for member in members if member.fit is None]
    fresh = iter(runner.run(sample.observations, refits))
    fits: tuple[Fit, ...] = tuple(member.fit or next(fresh) for member in members)
    if decision is None:
        return Predictor(fits)
    if len(sample.targets) > 1:
        return Predictor(fits, divisors=decision.divisors(sample.target_means))
    if decision.fixed_threshold is not None:
        return Predictor(fits, decision.fixed_threshold)
    cut = decision.cuts(validation.truth, guesses.scores)[0]
    return Predictor(fits, float(cut + sample.target_means[0] * _share_with_intercept(members)))


def _share_with_intercept(members: list[Contender]) -> float:
    return sum(member.recipe.intercept for member in members) / len(members)
