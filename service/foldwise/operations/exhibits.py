"""A selection's report, and the one or two extra fits that it shows."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.bases import Rbf
from foldwise.data.fit import Fit
from foldwise.data.sample import Sample
from foldwise.describe.coefficients import terms
from foldwise.operations.context import Context
from foldwise.operations.select import Selection
from foldwise.planning.study import Study
from foldwise.report.exhibits import CoefficientPath, Exhibits
from foldwise.report.selection import selection_page
from foldwise.selection.choice import Choice
from foldwise.selection.diagnostics import Trace
from foldwise.selection.trials import best_of

_MOST_STEPS = 60  # Along λ: more would not show.
_TRAINING_CURVE_SECONDS = 0.5  # A kernel model's is not worth a longer wait.


@np.errstate(all="ignore")
def report_on(selection: Selection, context: Context) -> bytes:
    choice, evidence = selection.choice, selection.evidence
    sample, winner = choice.validation.sample, choice.winning_entry
    linear, path, training_scores = _best_linear_entry(choice), None, {}
    for entry in {winner, winner if linear is None else linear}:
        trace = _trace(choice, entry)
        if entry != linear and trace.seconds > _TRAINING_CURVE_SECONDS:
            continue
        [traced] = context.runner.run(sample.observations, [trace])
        if entry == winner:
            training_scores = dict(zip(trace.lambdas, traced.training_scores, strict=True))
        if traced.fit:
            names, values = _standardised(traced.fit, sample, selection.plan.study)
            path = CoefficientPath(entry, names, trace.lambdas, values)
    rows = slice(len(evidence.rows))
    held_out = evidence.truth.targets[0, rows], evidence.scores[0, rows]
    return selection_page(selection.response, Exhibits(training_scores, path, *held_out))


def _best_linear_entry(choice: Choice) -> int | None:
    linear = [f for f in choice.finalists if f.recipe.sigma is None and np.isfinite(f.score)]
    if not linear:
        return None
    best = best_of(linear, choice.validation.criterion.metric)
    return next(entry for entry, finalist in enumerate(choice.finalists) if finalist is best)


def _trace(choice: Choice, entry: int) -> Trace:
    """An entry's best recipe, along its λ."""
    best = choice.selected if entry == choice.winning_entry else choice.finalists[entry]
    tried = np.sort(choice.paths[entry][best.recipe].lambdas)
    steps = np.linspace(0, len(tried) - 1, _MOST_STEPS).round().astype(int)
    lambdas = np.union1d(tried[steps], [best.strength])
    return Trace.of(choice.validation, best.recipe, lambdas)


def _standardised(fit: Fit, sample: Sample, study: Study) -> tuple[list[str], Floats]:
    """Terms and their weights, which compare once every number has standard deviation 1."""
    basis = fit.encoder.basis
    assert not isinstance(basis, Rbf)
    spreads = np.sqrt(sample.moments.variance) * fit.encoder.preparation.factor
    if basis:
        spreads = np.array([spreads[list(monomial)].prod() for monomial in basis.monomials()])
    values = fit.weights.copy()
    values[:, :, : len(spreads)] *= spreads
    names, order = terms(basis, study)
    return names, values[:, :, order]
