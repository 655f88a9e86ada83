"""The candidates, finalists and members of a choice, as responses show them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from foldwise.describe.classes import describe_curves
from foldwise.describe.coefficients import coefficients
from foldwise.finite import finite, finite_list
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas import selection_response as reply
from foldwise.selection.choice import Blend, Choice
from foldwise.selection.diagnostics import Trace, trace
from foldwise.selection.roc import fold_average
from foldwise.selection.runner import Runner
from foldwise.selection.trials import Candidate
from foldwise.solvers.estimator import Estimator

# Validating hundreds of candidates in one call takes half the time of making each.
_CANDIDATES = TypeAdapter(list[reply.PathCandidate])
_NO_PATH = dict.fromkeys(("training_score", "effective_df", "coefficients"))


def hyperparameters(estimator: Estimator, entry: int) -> dict[str, Any]:
    settings = {"sigma": estimator.sigma, "degree": estimator.degree}
    return {"family": estimator.name, **settings, "entry": entry}


def _fields(candidate: Candidate, entry: int) -> dict[str, Any]:
    return hyperparameters(candidate.estimator, entry) | {
        "lambda": candidate.strength,
        "score": finite(candidate.score),
        "standard_error": finite(candidate.standard_error),
    }


def describe_selected(choice: Choice) -> reply.Candidate:
    return reply.Candidate(**_fields(choice.selected.candidate, choice.selected.entry))


def describe_members(choice: Choice) -> list[reply.WeightedCandidate]:
    return [
        reply.WeightedCandidate(**_fields(part.candidate, part.entry), weight=part.weight)
        for part in choice.blend.parts
    ]


def describe_finalists(choice: Choice, data: ModellingData, runner: Runner) -> list[reply.Finalist]:
    validation, winner = choice.validation, choice.selected.candidate
    linear = [f for f in choice.finalists if f.estimator.has_formula and np.isfinite(f.score)]
    fits = dict(zip(map(id, linear), choice.fits_of(linear, runner), strict=True))
    described = []
    for entry, finalist in enumerate(choice.finalists):
        difference = error = roc = None
        alone = Blend.alone(validation, entry, finalist)
        if finalist is winner:
            difference = error = 0.0
        elif np.isfinite(finalist.score):
            rival = Blend.alone(validation, choice.selected.entry, winner)
            difference, error = map(finite, alone.excess_over(rival))
        if data.target.labels and np.isfinite(finalist.score):
            own_scores = validation.truth, alone.held_out.scores[0]
            curves = fold_average(*own_scores, reference=own_scores)
            roc = describe_curves(curves, data.target.output_labels, alone.featureless)
        fit = fits.get(id(finalist))
        described.append(
            reply.Finalist(
                **_fields(finalist, entry),
                difference=difference,
                difference_standard_error=error,
                roc=roc,
                coefficients=coefficients(fit, data)[0] if fit else None,
            )
        )
    return described


def describe_candidates(
    choice: Choice, data: ModellingData, runner: Runner, *, with_path: bool
) -> list[reply.PathCandidate]:
    paths = [(entry, path) for entry, own in enumerate(choice.paths) for path in own]
    traces: Sequence[Trace | None] = [None] * len(paths)
    if with_path:
        units = [trace(choice.validation, path.best.estimator, path.lambdas) for _, path in paths]
        traces = runner.run(choice.validation.sample.observations, units)

    described: list[dict[str, object]] = []
    for (entry, path), traced in zip(paths, traces, strict=True):
        shared = hyperparameters(path.best.estimator, entry) | _NO_PATH
        scored = path.lambdas.tolist(), *map(finite_list, path.results[:2])
        own = [
            {**shared, "lambda": strength, "score": score, "standard_error": error}
            for strength, score, error in zip(*scored, strict=True)
        ]
        if traced:
            formulas = coefficients(traced.fit, data) if traced.fit else [None] * len(own)
            extras = finite_list(traced.training_scores), finite_list(traced.effective_df), formulas
            for candidate, *values in zip(own, *extras, strict=True):
                candidate.update(zip(_NO_PATH, values, strict=True))
        described += own
    return _CANDIDATES.validate_python(described)
