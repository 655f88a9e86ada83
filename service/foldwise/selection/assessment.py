"""Predictions for rows that had no say in the model that made them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Sample
from foldwise.selection.baselines import Blind
from foldwise.selection.choice import Choice, Procedure, choose
from foldwise.selection.decision import centre
from foldwise.selection.runner import Runner
from foldwise.selection.truth import Guesses, Truth
from foldwise.selection.validation import Validation


@dataclass(frozen=True)
class Tested:
    """One model's predictions for one test set."""

    scores: Floats  # outputs × rows
    centred: Floats
    labels: Ints | None
    spread: Floats | None  # Among an ensemble's members.
    blind: Blind


OuterFold = tuple[Tested, list[float]]


@dataclass(frozen=True)
class Evidence:
    """What an estimate rests on. Arrays run over slots."""

    rows: Ints  # With repeats, of the first only; the slots that follow are the later ones.
    truth: Truth
    scores: Floats
    guesses: Guesses
    spread: Floats | None
    blinds: Sequence[Blind]  # One for each of the truth's folds.
    # Nested only. By metric, the winners' validation results: the outer folds' mean, and the final.
    learning: Mapping[str, tuple[float, float]] = field(default_factory=dict)


def _test(choice: Choice, held: Sample) -> Tested:
    by_member = choice.predictor.member_scores(held.features, held.rows)
    scores = centred = by_member.mean(axis=0)
    if choice.validation.criterion.decision is not None:
        centred = centre(scores, choice.featureless[:, None])
    blind = Blind.learn(choice.validation.sample, choice.validation.criterion)
    return Tested(scores, centred, choice.predictor.labels(scores), spread_of(by_member), blind)


def spread_of(by_member: Floats) -> Floats | None:
    """The members' standard deviation for each row, as a root mean square over the outputs."""
    return np.sqrt(by_member.var(axis=0).mean(axis=0)) if len(by_member) > 1 else None


def nested(
    procedure: Procedure, validation: Validation, outer: Validation, runner: Runner
) -> tuple[Choice, Evidence]:
    """The choice on all rows, and the whole procedure repeated inside each outer fold."""
    sample, splits = outer.sample, outer.splits

    def repeat(split: int) -> OuterFold:
        choice = choose(procedure, procedure.validation(splits.training(sample, split)), runner)
        return _test(choice, sample.take(splits.tests[split])), _own_results(choice)

    steps: list[Callable[[], Choice | OuterFold]] = [partial(choose, procedure, validation, runner)]
    choice, *folds = runner.together(steps + [partial(repeat, i) for i in range(len(splits))])
    assert isinstance(choice, Choice)
    tested, results = zip(*(fold for fold in folds if not isinstance(fold, Choice)), strict=True)
    evidence = _gather(sample.rows[splits.tests.positions], outer.truth, tested)
    if splits.trainings is not None:  # Each fold validated on its own period: they do not compare.
        return choice, evidence
    pairs = zip(np.mean(results, axis=0).tolist(), _own_results(choice), strict=True)
    learning = dict(zip(procedure.criterion.reported, pairs, strict=True))
    return choice, replace(evidence, learning=learning)


def _own_results(choice: Choice) -> list[float]:
    truth, metrics = choice.validation.truth, choice.validation.criterion.reported.values()
    return [float(m.by_fold(m.estimating(truth), choice.guesses).mean()) for m in metrics]


def on_test_set(choice: Choice, held: Sample, clusters: Ints | None) -> Evidence:
    starts, quantile = np.array([0, len(held)]), choice.validation.criterion.quantile
    truth = Truth(held.targets, held.weights, starts, clusters, quantile)
    return _gather(held.rows, truth, [_test(choice, held)])


def _gather(rows: Ints, truth: Truth, folds: Sequence[Tested]) -> Evidence:
    scores = np.concatenate([fold.scores for fold in folds], axis=1)
    centred = np.concatenate([fold.centred for fold in folds], axis=1)
    labels = [fold.labels for fold in folds if fold.labels is not None]
    spreads = [fold.spread for fold in folds if fold.spread is not None]
    guesses = Guesses(centred[None], np.concatenate(labels)[None] if labels else None)
    spread = np.concatenate(spreads) if len(spreads) == len(folds) else None
    return Evidence(rows, truth, scores, guesses, spread, [fold.blind for fold in folds])


def from_validation(choice: Choice) -> Evidence:
    """The rows that chose the model: optimistic, but free."""
    validation = choice.validation
    sample, splits = validation.sample, validation.splits

    def blind(split: int) -> Blind:
        training = sample if splits.leave_out else splits.training(sample, split)
        return Blind.learn(training, validation.criterion)

    blinds = [blind(split) for split in range(validation.truth.fold_count)]
    by_member = np.array([member.held_out for member in choice.members])
    rows, scores = sample.rows[splits.repeats[0].positions], by_member.mean(axis=0)
    return Evidence(rows, validation.truth, scores, choice.guesses, spread_of(by_member), blinds)
