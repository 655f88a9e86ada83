"""The selection function: score every candidate, pick or blend, and fit to all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.sample import Sample
from foldwise.model.fitted import FittedMember, Model, Scores, blend
from foldwise.model.probabilities import Link
from foldwise.selection.blending import blend_weights, is_about_as_good
from foldwise.selection.grids import search
from foldwise.selection.metrics.base import root_sum_of_squares
from foldwise.selection.runner import Runner, Unit
from foldwise.selection.splits import Scheme
from foldwise.selection.trials import Candidate, ScoredPath, best_of, trial
from foldwise.selection.truth import HeldOut
from foldwise.selection.validation import Criterion, Validation
from foldwise.solvers.estimator import Estimator


@dataclass(frozen=True)
class Procedure:
    """Everything that turns rows into a model, and so everything that an assessment repeats."""

    estimators: Sequence[Estimator]  # One for each entry of `models`.
    scheme: Scheme
    criterion: Criterion
    rule: Literal["best", "one_se", "simplest"] = "best"
    ensemble: bool = False

    def validation(self, sample: Sample) -> Validation:
        return Validation.of(sample, self.scheme, self.criterion)


@dataclass(frozen=True)
class Part:
    """A candidate's place in the final model."""

    entry: int
    candidate: Candidate
    weight: float


@dataclass(frozen=True)
class Blend:
    """The final model's parts, heaviest first, as validation saw them."""

    validation: Validation
    parts: list[Part]

    @classmethod
    def alone(cls, validation: Validation, entry: int, candidate: Candidate) -> "Blend":
        return cls(validation, [Part(entry, candidate, 1.0)])

    @property
    def intercept(self) -> float:
        """The share of the weight whose fits have one."""
        return sum(p.weight for p in self.parts if p.candidate.estimator.options.intercept)

    @property
    def featureless(self) -> Floats:
        """What to add to a centred score to put it on the final model's scale."""
        return self.validation.sample.target_means * self.intercept

    @cached_property
    def scores(self) -> Scores:
        return blend([p.candidate.held_out for p in self.parts], [p.weight for p in self.parts])

    @cached_property
    def held_out(self) -> HeldOut:
        return self.validation.held_out(self.scores.values[None], self.intercept)

    @cached_property
    def calibrated(self) -> tuple[Link, Floats]:
        return self.validation.calibrate(self.scores.values, self.held_out.scores[0])

    @property
    def growth(self) -> float:
        """How much further the final model's centred scores spread than the held-out ones.

        A penalty leaves scores at about n / (n + c) of their right size, which shows as the
        targets' slope on them. The final model has more rows at the same λ, and so the same c.
        """
        validation, centred = self.validation, self.held_out.scores[0]
        truth, rows = validation.truth, len(validation.sample)
        weighted, targets = centred * truth.weights, truth.targets - validation.training_means
        squares, products = np.vdot(weighted, centred), np.vdot(weighted, targets)
        size = squares / products if products > squares else 1
        return float(1 / (size + (1 - size) * validation.splits.training_sizes(rows).mean() / rows))

    @cached_property
    def for_every_metric(self) -> HeldOut:
        validation, centred = self.validation, self.held_out.scores
        if (decision := validation.criterion.decision) is None:
            return self.held_out
        scores, means = self.scores.values[None], validation.training_means
        labels = decision.held_out_labels(validation.truth, scores, centred, means)
        return HeldOut(centred, labels, self.calibrated[1][None])

    def excess_over(self, other: "Blend") -> tuple[float, float]:
        """How much worse it is by the metric, and the standard error of that, on the same rows."""
        ([own], [own_deviations]), ([theirs], [deviations]) = (
            self.validation.measure(blend.held_out) for blend in (self, other)
        )
        loss = self.validation.criterion.metric.as_loss(own - theirs)
        return float(loss), float(root_sum_of_squares(own_deviations - deviations))


@dataclass(frozen=True)
class Choice:
    validation: Validation
    paths: list[list[ScoredPath]]  # By entry of `models`, as are the finalists.
    finalists: list[Candidate]
    blend: Blend
    model: Model

    @property
    def selected(self) -> Part:
        return self.blend.parts[0]

    def fits_of(self, candidates: Sequence[Candidate], runner: Runner) -> list[Fit]:
        """To all the rows. The model's own members are not fitted again."""
        pairs = zip(self.blend.parts, self.model.members, strict=True)
        made = {id(part.candidate): member.fit for part, member in pairs}
        known = [replace(own, fit=made.get(id(own), own.fit)) for own in candidates]
        return fit_candidates(known, self.validation.sample, runner)

    def path_of(self, entry: int) -> ScoredPath:
        """The one that holds its finalist."""
        return next(path for path in self.paths[entry] if path.best is self.finalists[entry])


def choose(procedure: Procedure, validation: Validation, runner: Runner) -> Choice:
    metric = procedure.criterion.metric
    paths = search(procedure.estimators, validation, runner)
    finalists = [best_of([path.best for path in own], metric) for own in paths]
    best = best_of(finalists, metric)
    winner = next(entry for entry, finalist in enumerate(finalists) if finalist is best)
    if procedure.rule == "one_se":
        path = next(path for path in paths[winner] if path.best is best)
        best = _within_one_error(path, validation, runner)

    blended = Blend.alone(validation, winner, best)
    if procedure.ensemble:
        blended = _weighted(blended, finalists)
    if procedure.rule == "simplest":
        blended = _formula_if_as_good(blended, finalists)
    model = _fit_model(blended, runner)
    if len(model.members) > 1 and any(own.options.transform for own in procedure.estimators):
        # Logs were tried, so the target is positive, which a member without them does not know.
        model = replace(model, lowest=float(validation.sample.targets.min()) / 10)
    return Choice(validation, paths, finalists, blended, model)


def _weighted(alone: Blend, finalists: list[Candidate]) -> Blend:
    """With the finalists that predict the same thing as the winner: the middle, or one quantile."""
    [winner] = parts = alone.parts
    aim = winner.candidate.estimator.quantile or 0.5
    parts = parts + [
        Part(entry, own, 0.0)
        for entry, own in enumerate(finalists)
        if entry != winner.entry
        and np.isfinite(own.squared_error)
        and (own.estimator.quantile or 0.5) == aim
    ]
    if len(parts) == 1 or not np.isfinite(winner.candidate.squared_error):
        return alone
    weights = blend_weights([part.candidate for part in parts], alone.validation)
    kept = [replace(parts[i], weight=float(weights[i])) for i in np.argsort(-weights, stable=True)]
    blended = Blend(alone.validation, [part for part in kept if part.weight])
    if not alone.validation.criterion.decision:
        return blended
    loss, error = blended.excess_over(alone)  # Classes were weighted by a stand-in for the metric.
    return alone if loss > 2 * error else blended


def _formula_if_as_good(blended: Blend, finalists: list[Candidate]) -> Blend:
    """The first finalist with a formula that does about as well, if there is one."""
    for entry, own in enumerate(finalists):
        if own.estimator.has_formula and np.isfinite(own.score):
            formula = Blend.alone(blended.validation, entry, own)
            as_good = is_about_as_good(formula.held_out, blended.held_out, blended.validation)
            if as_good and not _classes_clearly_worse(formula, blended):
                return formula
    return blended


def _classes_clearly_worse(simple: Blend, flexible: Blend) -> bool:
    """By the metric or by McNemar's test, since rows can be in order and yet be cut badly."""
    if not simple.validation.criterion.decision:
        return False
    loss, error = simple.excess_over(flexible)
    classes = simple.validation.truth.classes
    own, theirs = (np.asarray(b.for_every_metric.labels != classes) for b in (simple, flexible))
    return bool(loss > 2 * error or own.sum() - theirs.sum() > 2 * np.sqrt((own != theirs).sum()))


def _within_one_error(path: ScoredPath, validation: Validation, runner: Runner) -> Candidate:
    best, (scores, errors, *_) = path.best, path.results
    excess = validation.criterion.metric.as_loss(scores - best.score)
    strength = path.lambdas[excess <= best.standard_error].max(initial=best.strength)
    if strength == best.strength:
        return best
    unit = trial(validation, best.estimator, np.array([strength]))
    again = runner.run(validation.sample.observations, [unit])[0].best
    step = int(np.flatnonzero(path.lambdas == strength)[0])
    return replace(again, score=scores[step], standard_error=errors[step])


def fit_candidates(candidates: Sequence[Candidate], sample: Sample, runner: Runner) -> list[Fit]:
    units = [
        Unit(
            partial(c.estimator.fit, sample, np.array([c.strength])),
            c.estimator.fit_cost(sample, len(sample), 1).seconds,
        )
        for c in candidates
        if c.fit is None
    ]
    fresh = iter(runner.run(sample.observations, units))
    return [candidate.fit or next(fresh) for candidate in candidates]


def _fit_model(blended: Blend, runner: Runner) -> Model:
    validation, parts = blended.validation, blended.parts
    sample, decision = validation.sample, validation.criterion.decision
    fits = fit_candidates([part.candidate for part in parts], sample, runner)
    members = tuple(
        FittedMember(part.candidate.estimator.name, fit, part.weight)
        for part, fit in zip(parts, fits, strict=True)
    )
    if decision is None:
        return Model(members)
    (link, _), centred = blended.calibrated, blended.held_out.scores
    if (growth := blended.growth) > 1:
        scores = blended.scores.values + (growth - 1) * centred[0]
        link, _ = validation.calibrate(scores, growth * centred[0])
    if len(sample.targets) > 1:
        return Model(members, divisors=decision.divisors(sample.target_means), link=link)
    shift, threshold = float(blended.featureless[0]), decision.fixed_threshold
    if threshold is None:
        centred = centred * growth if decision.by_probability else centred
        threshold = float(decision.cuts(validation.truth, centred)[0]) + shift
    return Model(members, threshold, link=replace(link, knots=link.knots + shift))
