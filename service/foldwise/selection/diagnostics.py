"""Units that show why: the path along λ, learning curves, and bias and variance."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.bases import Rbf
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks, Observations, Sample
from foldwise.parallel import parallel_map
from foldwise.selection.costs import fit_cost, lambda_batch
from foldwise.selection.splits import Splits
from foldwise.selection.truth import classes_of
from foldwise.selection.validation import Criterion, Validation
from foldwise.solvers.base import Recipe
from foldwise.solvers.registry import train

MOST_PROBES = 20_000


def training_scores(fit: Fit, sample: Sample, criterion: Criterion, recipe: Recipe) -> Floats:
    """For each λ, the metric on the rows that it was fitted to."""
    every = np.arange(len(sample))
    splits = Splits((Blocks(every, np.array([0, len(every)])),), (every,))
    itself, scores = Validation(sample, splits, criterion, None), []
    size = lambda_batch(sample, splits)
    for start in range(0, len(fit.weights), size):
        batch = fit[start : start + size]
        guesses = itself.guesses(batch.predict(sample.features, sample.rows), recipe.intercept)
        scores.append(criterion.metric.by_fold(itself.truth, guesses)[:, 0])
    return np.concatenate(scores)


@dataclass(frozen=True)
class Traced:
    training_scores: Floats
    effective_df: Floats
    fit: Fit | None  # Where it has coefficients to report.


@dataclass(frozen=True)
class Trace:
    """One recipe fitted to all rows at every λ."""

    validation: Validation
    recipe: Recipe
    lambdas: Floats
    seconds: float

    @classmethod
    def of(cls, validation: Validation, recipe: Recipe, lambdas: Floats) -> "Trace":
        return cls(validation, recipe, lambdas, cls.cost(validation.sample, recipe, len(lambdas)))

    @staticmethod
    def cost(sample: Sample, recipe: Recipe, lambdas: int) -> float:
        """In seconds: a fit, and about as much again to score it."""
        return 2 * fit_cost(sample, recipe, lambdas).seconds

    def __call__(self, observations: Observations) -> Traced:
        validation = self.validation.on(observations)
        with np.errstate(all="ignore"):
            path = train(validation.sample, self.recipe, self.lambdas)
            fit = path.fit(self.lambdas)
            scores = training_scores(fit, validation.sample, validation.criterion, self.recipe)
            has_terms = not isinstance(fit.encoder.basis, Rbf)
            return Traced(scores, path.effective_df(self.lambdas), fit if has_terms else None)


@dataclass(frozen=True)
class LearningStep:
    """One candidate on shortened training sets: its training score, score and standard error."""

    validation: Validation
    recipe: Recipe
    lambdas: Floats
    seconds: float

    def __call__(self, observations: Observations) -> Floats:
        validation = self.validation.on(observations)
        sample, splits = validation.sample, validation.splits

        def run(split: int) -> tuple[Floats, Floats]:
            training = splits.training(sample, split)
            fit = train(training, self.recipe, self.lambdas).fit(self.lambdas)
            held_out = fit.predict(sample.features, sample.rows[splits.tests[split]])
            return training_scores(fit, training, validation.criterion, self.recipe), held_out

        with np.errstate(all="ignore"):
            own, held_out = zip(*parallel_map(run, range(len(splits))), strict=True)
            judged = validation.judge(np.concatenate(held_out, axis=2), self.recipe.intercept)
        return np.array([np.mean(own), *judged[:2, 0]])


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


@dataclass(frozen=True)
class Resampling:
    """One recipe on many drawn training sets: each λ's squared bias and variance."""

    rows: Ints
    recipe: Recipe
    lambdas: Floats
    train_size: int
    repeats: int
    seconds: float

    def __call__(self, observations: Observations) -> Floats:
        sample, random = Sample(observations, self.rows), np.random.default_rng(self.recipe.seed)
        probes = sample.take(np.sort(random.permutation(len(sample))[:MOST_PROBES]))
        means, squares = np.zeros((2, len(self.lambdas), len(probes)))
        counts = np.zeros(len(probes))
        with np.errstate(all="ignore"):
            for _ in range(self.repeats):
                drawn = sample.take(np.sort(random.choice(len(sample), self.train_size, False)))
                fit = train(drawn, self.recipe, self.lambdas).fit(self.lambdas)
                unseen = ~np.isin(probes.rows, drawn.rows, kind="table")
                # Welford's update, for the rows that were not drawn.
                change = (fit.predict(sample.features, probes.rows)[:, 0] - means) * unseen
                counts += unseen
                step = change / np.maximum(counts, 1)
                means += step
                squares += change * (change - step)
            shares, counts = probes.weights * (counts > 1), np.maximum(counts, 2)
            variances = squares / (counts - 1)
            # A mean of few predictions is itself off, by the variance over their count.
            parts = (means - probes.targets[0]) ** 2 - variances / counts, variances
            return np.array([part @ shares / shares.sum() for part in parts]).clip(0)
