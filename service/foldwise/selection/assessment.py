"""Predictions for rows that had no say in the model that made them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.sample import Sample
from foldwise.model.fitted import Model, Scores
from foldwise.selection.baselines import Baseline
from foldwise.selection.choice import Choice, Procedure, choose, fit_candidates
from foldwise.selection.decision import centre
from foldwise.selection.importance import Fold
from foldwise.selection.kept import kept_features
from foldwise.selection.runner import Runner
from foldwise.selection.truth import HeldOut, Truth
from foldwise.selection.validation import Validation


@dataclass(frozen=True)
class Evidence:
    """What an estimate rests on. Arrays run over slots."""

    rows: Ints  # With repeats, of the first only; the slots that follow are the later ones.
    truth: Truth
    scores: Scores
    held_out: HeldOut
    baselines: Sequence[Baseline]  # One for each of the truth's folds.
    folds: Sequence[Fold]  # The models that made the predictions, as far as they are at hand.
    # Nested only. By metric, the winners' validation results: the outer folds' mean, and the final.
    learning: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    kept: Sequence[Mapping[int, Bools]] = ()  # Nested only. Each outer fold's `kept_features`.


class _Tested(NamedTuple):
    """One model on one test set."""

    scores: Scores
    centred: Floats
    baseline: Baseline
    model: Model
    test: Sample


def nested(
    procedure: Procedure, validation: Validation, outer: Validation, runner: Runner
) -> tuple[Choice, Evidence]:
    """The choice on all rows, and the whole procedure repeated inside each outer fold."""
    sample, splits = outer.sample, outer.splits
    final: list[Choice] = []
    tested: dict[int, _Tested] = {}
    kept: list[Mapping[int, Bools]] = [{}] * len(splits)
    results = np.empty((len(splits), len(procedure.criterion.reported)))

    def choose_finally() -> None:
        final.append(choose(procedure, validation, runner))

    def repeat(split: int) -> None:
        choice = choose(procedure, procedure.validation(splits.training(sample, split)), runner)
        tested[split] = _test(choice, sample.take(splits.tests[split]))
        results[split] = _own_results(choice)
        kept[split] = kept_features(choice, runner)

    repeats: list[Callable[[], None]] = [partial(repeat, split) for split in range(len(splits))]
    runner.together([choose_finally, *repeats])
    [choice], folds = final, [tested[split] for split in range(len(splits))]
    evidence = _gather(sample.rows[splits.tests.positions], outer.truth, folds)
    evidence = replace(evidence, kept=kept)
    if splits.trainings is not None:  # Each fold validated on its own period: they do not compare.
        return choice, evidence
    pairs = zip(results.mean(axis=0).tolist(), _own_results(choice), strict=True)
    learning = dict(zip(procedure.criterion.reported, pairs, strict=True))
    return choice, replace(evidence, learning=learning)


def on_test_set(choice: Choice, test: Sample, clusters: Ints | None) -> Evidence:
    starts, quantile = np.array([0, len(test)]), choice.validation.criterion.quantile
    truth = Truth(test.targets, test.weights, starts, clusters, quantile)
    return _gather(test.rows, truth, [_test(choice, test)])


def from_validation(choice: Choice, runner: Runner) -> Evidence:
    """The rows that chose the model: optimistic, but free."""
    validation, held_out = choice.validation, choice.blend.for_every_metric
    sample, splits, criterion = validation.sample, validation.splits, validation.criterion
    baselines = [
        Baseline.under(criterion, sample if splits.leave_out else splits.training(sample, split))
        for split in range(validation.truth.fold_count)
    ]
    rows, scores = sample.rows[splits.repeats[0].positions], choice.blend.scores
    if held_out.labels is not None and held_out.probabilities is not None:
        scores = scores._replace(labels=held_out.labels[0], probabilities=held_out.probabilities[0])
    return Evidence(
        rows, validation.truth, scores, held_out, baselines, _split_models(choice, runner)
    )


def _split_models(choice: Choice, runner: Runner) -> list[Fold]:
    """The final model as validation fitted it to each split; or refitted, to the last one."""
    validation, candidates = choice.validation, [part.candidate for part in choice.blend.parts]
    sample, splits = validation.sample, validation.splits
    if splits.leave_out:  # One refit would cost about as much as the whole of it.
        return []
    by_split: dict[int, Sequence[Fit]]
    by_split = dict(enumerate(zip(*(own.split_fits for own in candidates), strict=False)))
    if not by_split:
        last, unfitted = len(splits) - 1, [replace(own, fit=None) for own in candidates]
        by_split = {last: fit_candidates(unfitted, splits.training(sample, last), runner)}
    folds = []
    for split, fits in by_split.items():
        members = (replace(m, fit=fit) for m, fit in zip(choice.model.members, fits, strict=True))
        model = replace(choice.model, members=tuple(members))
        clusters = _clusters(validation.truth, splits.tests.slots(split))
        folds.append(Fold(model, sample.take(splits.tests[split]), clusters))
    return folds


def _clusters(truth: Truth, slots: slice) -> Ints | None:
    return None if truth.clusters is None else truth.clusters[slots]


def _test(choice: Choice, test: Sample) -> _Tested:
    scores, criterion = choice.model.scores(test.features, test.rows), choice.validation.criterion
    centred = scores.values
    if criterion.decision is not None:
        centred = centre(centred, choice.blend.featureless[:, None])
    return _Tested(
        scores, centred, Baseline.under(criterion, choice.validation.sample), choice.model, test
    )


def _own_results(choice: Choice) -> list[float]:
    truth, metrics = choice.validation.truth, choice.validation.criterion.reported.values()
    held_out = choice.blend.for_every_metric
    return [float(m.by_fold(m.estimating(truth), held_out).mean()) for m in metrics]


def _gather(rows: Ints, truth: Truth, folds: Sequence[_Tested]) -> Evidence:
    by_fold, centred, baselines, models, tests = zip(*folds, strict=True)
    values, spreads, labels, probabilities = zip(*by_fold, strict=True)
    spread = None
    if any(own is not None for own in spreads):  # A fold's lone member agrees with itself.
        pairs = zip(spreads, values, strict=True)
        spread = np.concatenate([np.zeros(v.shape[1]) if s is None else s for s, v in pairs])
    scores, held_out = Scores(np.hstack(values), spread), HeldOut(np.hstack(centred)[None])
    if labels[0] is not None:
        classes, chances = np.hstack(labels), np.hstack(probabilities)
        scores = scores._replace(labels=classes, probabilities=chances)
        held_out = HeldOut(held_out.scores, classes[None], chances[None])
    clusters = [_clusters(truth, slots) for slots in truth.folds]
    return Evidence(
        rows, truth, scores, held_out, baselines, list(map(Fold, models, tests, clusters))
    )
