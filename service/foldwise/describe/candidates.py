"""The candidates and finalists of a choice, as responses show them."""

from collections.abc import Sequence

import numpy as np
from pydantic import TypeAdapter

from foldwise.describe.classes import describe_curves
from foldwise.describe.coefficients import coefficients
from foldwise.describe.numbers import finite, finite_list
from foldwise.planning.study import Study
from foldwise.schemas.selection_response import Candidate, Finalist, PathCandidate
from foldwise.selection.choice import Choice
from foldwise.selection.diagnostics import Trace, Traced
from foldwise.selection.metrics.base import root_sum_of_squares
from foldwise.selection.roc import fold_average
from foldwise.selection.runner import Runner
from foldwise.selection.trials import Contender
from foldwise.selection.truth import Guesses
from foldwise.solvers.base import Recipe

_CANDIDATES = TypeAdapter(list[PathCandidate])
_NO_PATH = dict.fromkeys(("training_score", "effective_df", "coefficients"))


def hyperparameters(recipe: Recipe, entry: int) -> dict[str, object]:
    return {"family": recipe.family, "sigma": recipe.sigma, "degree": recipe.degree, "entry": entry}


def _fields(contender: Contender, entry: int) -> dict[str, object]:
    return {
        **hyperparameters(contender.recipe, entry),
        "lambda": contender.strength,
        "score": finite(contender.score),
        "standard_error": finite(contender.standard_error),
    }


def describe_selected(choice: Choice) -> Candidate:
    return Candidate.model_validate(_fields(choice.selected, choice.winning_entry))


def describe_finalists(choice: Choice, study: Study) -> list[Finalist]:
    validation, winner = choice.validation, choice.selected
    metric, described = validation.criterion.metric, []

    def guesses_of(contender: Contender) -> Guesses:
        return validation.guesses(contender.held_out[None], contender.recipe.intercept)

    for entry, finalist in enumerate(choice.finalists):
        difference = error = roc = None
        if finalist is winner:
            difference = error = 0.0
        elif np.isfinite(finalist.score):
            own, other = (validation.measure(guesses_of(c))[1][0] for c in (finalist, winner))
            difference = finite(metric.as_loss(np.array(finalist.score - winner.score)).item())
            error = finite(root_sum_of_squares(own - other).item())
        if study.target.labels and np.isfinite(finalist.score):
            own_scores = validation.truth, guesses_of(finalist).scores[0]
            curves = fold_average(*own_scores, reference=own_scores)
            offsets = finalist.recipe.featureless(validation.sample)
            roc = describe_curves(curves, study.target.output_labels, offsets)
        compared = {"difference": difference, "difference_standard_error": error, "roc": roc}
        described.append(Finalist.model_validate(_fields(finalist, entry) | compared))
    return described


def describe_candidates(
    choice: Choice, study: Study, runner: Runner, *, with_path: bool
) -> list[PathCandidate]:
    paths = [(entry, path) for entry, own in enumerate(choice.paths) for path in own.values()]
    traces: Sequence[Traced | None] = [None] * len(paths)
    if with_path:
        units = [Trace.of(choice.validation, path.best.recipe, path.lambdas) for _, path in paths]
        traces = runner.run(choice.validation.sample.observations, units)

    described: list[dict[str, object]] = []
    for (entry, path), traced in zip(paths, traces, strict=True):
        shared = hyperparameters(path.best.recipe, entry) | _NO_PATH
        scored = path.lambdas.tolist(), finite_list(path.scores), finite_list(path.standard_errors)
        own = [
            {**shared, "lambda": strength, "score": score, "standard_error": error}
            for strength, score, error in zip(*scored, strict=True)
        ]
        if traced:
            formulas = coefficients(traced.fit, study) if traced.fit else [None] * len(own)
            extras = finite_list(traced.training_scores), finite_list(traced.effective_df), formulas
            for candidate, *values in zip(own, *extras, strict=True):
                candidate.update(zip(_NO_PATH, values, strict=True))
        described += own
    return _CANDIDATES.validate_python(described)
