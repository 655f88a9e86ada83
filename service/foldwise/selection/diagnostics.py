"""Units that show why: the path along λ, learning curves, and bias and variance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks, Sample
from foldwise.data.splits import Splits
from foldwise.model.fitted import FittedMember, Model
from foldwise.parallel import parallel_map
from foldwise.selection.costs import judging_seconds
from foldwise.selection.held_out import lambda_batches
from foldwise.selection.runner import Unit
from foldwise.selection.truth import classes_of
from foldwise.selection.validation import Criterion, Validation
from foldwise.solvers.estimator import Cost, Estimator

MOST_PROBES = 20_000

_A_TERM, _A_ROW, _SCORE_BYTES = 3e-9, 3e-8, 80  # Seconds, seconds and bytes.


def _on_own_rows(sample: Sample, criterion: Criterion) -> Validation:
    every = np.arange(len(sample))
    splits = Splits((Blocks(every, np.array([0, len(every)])),), (every,))
    return Validation(sample, splits, criterion, None)


def _training_scores(itself: Validation, scores: Floats, intercept: float) -> Floats:
    return itself.criterion.metric.by_fold(itself.truth, itself.held_out(scores, intercept))[:, 0]


@dataclass(frozen=True)
class Trace:
    """One estimator fitted to all rows at every λ."""

    training_scores: Floats
    effective_df: Floats
    fit: Fit | None  # Where it has coefficients to report.


def trace(validation: Validation, estimator: Estimator, lambdas: Floats) -> Unit[Trace]:
    sample = validation.sample
    work = partial(_trace, sample, validation.criterion, estimator, lambdas)
    return Unit(work, trace_seconds(sample, estimator, len(lambdas)))


def trace_seconds(sample: Sample, estimator: Estimator, lambdas: int) -> float:
    """A fit, and about as much again to score it."""
    return 2 * estimator.fit_cost(sample, len(sample), lambdas).seconds


def _trace(sample: Sample, criterion: Criterion, estimator: Estimator, lambdas: Floats) -> Trace:
    path = estimator.train(estimator.transformed(sample), lambdas)
    fit = estimator.untransformed(path.fit(lambdas), sample)
    itself, intercept = _on_own_rows(sample, criterion), estimator.options.intercept
    scores = [
        _training_scores(itself, fit[steps].predict(sample.features, sample.rows), intercept)
        for steps in lambda_batches(sample, itself.splits, len(lambdas))
    ]
    formula = fit if estimator.has_formula else None
    return Trace(np.concatenate(scores), path.effective_df(lambdas), formula)


def learning_step(
    validation: Validation, parts: Sequence[tuple[Estimator, float, float]], intercept: float
) -> Floats:
    """The training score, score and standard error of a blend: its estimators, λ and weights."""
    sample, splits = validation.sample, validation.splits

    def run(split: int) -> tuple[Floats, Floats]:
        training, members = splits.training(sample, split), []
        for estimator, strength, weight in parts:
            fit = estimator.learn(training).fit(training, np.array([strength]))
            members.append(FittedMember(estimator.name, fit, weight))
        own, held_out = (
            Model(tuple(members)).scores(sample.features, rows).values[None]
            for rows in (training.rows, sample.rows[splits.tests[split]])
        )
        itself = _on_own_rows(training, validation.criterion)
        return _training_scores(itself, own, intercept), held_out

    own, held_out = zip(*parallel_map(run, range(len(splits))), strict=True)
    results = validation.judge(np.concatenate(held_out, axis=2), intercept)
    return np.array([np.mean(own), results.scores[0], results.standard_errors[0]])


def learning_step_cost(validation: Validation, estimator: Estimator, size: int) -> Cost:
    """Each split learns and fits afresh, and then scores its own rows and its test set."""
    sample, splits = validation.sample, validation.splits
    seconds, memory = estimator.fit_cost(sample, size, 1)
    seconds += estimator.learn_seconds(sample) * min(4 * size / len(sample), 1) ** 0.5
    scored, outputs = size + len(splits.tests.positions) / len(splits), len(sample.targets)
    seconds += scored * estimator.width(sample, size) * _A_TERM + len(sample) * _A_ROW
    seconds += judging_seconds(validation.criterion, int(scored), outputs)
    memory = max(memory, estimator.learn_bytes(sample)) + _SCORE_BYTES * scored * outputs
    return Cost(len(splits) * seconds, memory)


def shortened(validation: Validation, size: int, priority: Floats) -> Validation:
    """The same test sets, each trained on only its `size` rows of lowest `priority`."""
    splits, order = validation.splits, priority.argsort(kind="stable")
    trainings = []
    for split in range(len(splits)):
        if splits.trainings is None:
            allowed = ~np.isin(order, splits.tests[split])
        else:
            allowed = np.isin(order, splits.trainings[split])
        trainings.append(np.sort(order[allowed][:size]))
    return replace(validation, splits=Splits(splits.repeats, tuple(trainings)))


def random_priority(sample: Sample, seed: int, *, classifies: bool) -> Floats:
    """Random, but so that any prefix holds the classes in about their proportions."""
    priority = np.random.default_rng(seed).random(len(sample))
    if classifies:
        classes = Blocks.by(classes_of(sample.targets))
        for members in (classes[block] for block in range(len(classes))):
            priority[members] = priority[members].argsort().argsort() / len(members)
    return priority


def bias_and_variance(
    sample: Sample, estimator: Estimator, lambdas: Floats, train_size: int, repeats: int
) -> Floats:
    """Each λ's squared bias and variance, over many drawn training sets."""
    random = np.random.default_rng(estimator.seed)
    probes = sample.take(np.sort(random.permutation(len(sample))[:MOST_PROBES]))
    means, squares = np.zeros((2, len(lambdas), len(probes)))
    counts = np.zeros(len(probes))
    for _ in range(repeats):
        drawn = sample.take(np.sort(random.choice(len(sample), train_size, False)))
        predicted = (
            estimator.learn(drawn).fit(drawn, lambdas).predict(sample.features, probes.rows)[:, 0]
        )
        unseen = ~np.isin(probes.rows, drawn.rows, kind="table")
        # Welford's update, for the rows that were not drawn.
        change = (predicted - means) * unseen
        counts += unseen
        step = change / np.maximum(counts, 1)
        means += step
        squares += change * (change - step)
    shares, counts = probes.weights * (counts > 1), np.maximum(counts, 2)
    variances = squares / (counts - 1)
    # A mean of few predictions is itself off, by the variance over their count.
    parts = (means - probes.targets[0]) ** 2 - variances / counts, variances
    return np.array([part @ shares / shares.sum() for part in parts]).clip(0)
