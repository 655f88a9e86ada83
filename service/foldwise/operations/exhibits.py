"""A selection's report, and the one or two extra fits that it shows."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.bases import Rbf
from foldwise.data.fit import Fit
from foldwise.data.sample import Sample
from foldwise.operations.coefficients import terms
from foldwise.operations.context import Context
from foldwise.operations.select import Selection
from foldwise.report.exhibits import CoefficientPath, Exhibits
from foldwise.report.selection import selection_page
from foldwise.selection.choice import Choice
from foldwise.selection.costs import fit_cost
from foldwise.selection.diagnostics import Trace
from foldwise.selection.trials import best_of

_MOST_STEPS = 60  # Along λ: more would not show.


@np.errstate(all="ignore")
def report_on(selection: Selection, context: Context) -> bytes:
    choice, evidence = selection.choice, selection.evidence
    sample, linear = choice.validation.sample, _best_linear_entry(choice)
    entries = {choice.winning_entry} | (set() if linear is None else {linear})
    traces = {entry: _trace(choice, entry) for entry in entries}
    results = context.runner.run(sample.observations, list(traces.values()))
    traced = dict(zip(traces, results, strict=True))

    path = None
    if linear is not None and (fit := traced[linear].fit):
        assert not isinstance(fit.encoder.basis, Rbf)
        names, order = terms(fit.encoder.basis, selection.plan.study)
        values = (fit.weights * _spreads(fit, sample))[:, :, order]
        path = CoefficientPath(linear, names, traces[linear].lambdas, values)
    winner, rows = choice.winning_entry, slice(len(evidence.rows))
    exhibits = Exhibits(
        dict(zip(traces[winner].lambdas, traced[winner].training_scores, strict=True)),
        path,
        evidence.truth.targets[0, rows],
        evidence.scores[0, rows],
    )
    return selection_page(selection.response, exhibits)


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
    seconds = 2 * fit_cost(choice.validation.sample, best.recipe, len(lambdas)).seconds
    return Trace(choice.validation, best.recipe, lambdas, seconds)


def _spreads(fit: Fit, sample: Sample) -> Floats:
    """What makes weights compare: a number's standard deviation as it was fitted, and else 1."""
    basis = fit.encoder.basis
    numbers = np.sqrt(sample.moments.variance) * fit.encoder.preparation.factor
    if basis and not isinstance(basis, Rbf):
        numbers = np.array([numbers[list(monomial)].prod() for monomial in basis.monomials()])
    return np.append(numbers, np.ones(fit.weights.shape[2] - len(numbers)))
