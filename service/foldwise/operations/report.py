"""A selection's report, and the one or two extra fits that it shows."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.polynomial import Polynomial
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Sample
from foldwise.describe.coefficients import level_name, terms
from foldwise.model.dependence import dependence
from foldwise.operations.select import Selection
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.windows import orders_by_date, windows
from foldwise.report.selection import selection_page
from foldwise.report.traces import CoefficientPath, Dependence, History, Traces
from foldwise.selection.choice import Choice
from foldwise.selection.diagnostics import trace
from foldwise.selection.trials import best_of

_MOST_CURVES = 6
_MOST_STEPS = 60  # Along λ: more would not show.
_TRAINING_CURVE_SECONDS = 0.5  # A kernel model's is not worth a longer wait.


@np.errstate(all="ignore")
def report_on(selection: Selection) -> bytes:
    choice, evidence = selection.choice, selection.evidence
    sample, winner = choice.validation.sample, choice.selected.entry
    linear, path, training_scores = _best_linear_entry(choice), None, {}
    for entry in {winner, winner if linear is None else linear}:
        lambdas = _shown_lambdas(choice, entry)
        unit = trace(choice.validation, choice.finalists[entry].estimator, lambdas)
        if entry != linear and unit.seconds > _TRAINING_CURVE_SECONDS:
            continue
        traced = unit()
        if entry == winner:
            training_scores = dict(zip(lambdas, traced.training_scores, strict=True))
        if traced.fit and entry == linear:
            names, values = _standardised(traced.fit, sample, selection.plan.data)
            path = CoefficientPath(entry, names, lambdas, values)
    rows = slice(len(evidence.rows))
    held_out = evidence.truth.targets[0, rows], evidence.scores.values[0, rows]
    traces = Traces(training_scores, path, _curves(selection), *held_out, _history(selection))
    return selection_page(selection.response, traces, selection.file_name)


def _history(selection: Selection) -> History | None:
    plan, evidence = selection.plan, selection.evidence
    if plan.data.target.labels or not (pairs := windows(plan)):
        return None
    times = np.concatenate([own.times for own in pairs[-1]])  # The last fold spans them all.
    actual = np.concatenate([own.sample.targets[0] for own in pairs[-1]])
    predicted = [evidence.scores.values[0, fold] for fold in evidence.truth.folds]
    folds = [(future.times, own) for (_, future), own in zip(pairs, predicted, strict=True)]
    return History(plan.splits.how.order_by or "", orders_by_date(plan), times, actual, folds)


def _curves(selection: Selection) -> list[Dependence]:
    """For the leading columns that clearly matter; or the first, if none does."""
    inputs, ranked = selection.plan.data.inputs, selection.response.importance or []
    leaders = [own for own in ranked if (own["low"] or 0) > 0][:_MOST_CURVES] or ranked[:1]
    choice, curves = selection.choice, []
    for name in (own["name"] for own in leaders):
        column, levels = inputs.names.index(name), None
        settings, means = dependence(choice.model, choice.validation.sample, column)
        if (category := column - len(inputs.numeric)) >= 0:
            levels = [level_name(inputs.categorical[category].levels[int(at)]) for at in settings]
        is_date = category < 0 and inputs.numeric[column].kind == "date"
        curves += [Dependence(name, settings, means, levels, is_date)] * (len(settings) > 1)
    return curves


def _best_linear_entry(choice: Choice) -> int | None:
    linear = [f for f in choice.finalists if f.estimator.has_formula and np.isfinite(f.score)]
    if not linear:
        return None
    best = best_of(linear, choice.validation.criterion.metric)
    return next(entry for entry, finalist in enumerate(choice.finalists) if finalist is best)


def _shown_lambdas(choice: Choice, entry: int) -> Floats:
    best = choice.selected.candidate if entry == choice.selected.entry else choice.finalists[entry]
    tried = np.sort(choice.path_of(entry).lambdas)
    steps = np.linspace(0, len(tried) - 1, _MOST_STEPS).round().astype(int)
    return np.union1d(tried[steps], [best.strength])


def _standardised(fit: Fit, sample: Sample, data: ModellingData) -> tuple[list[str], Floats]:
    """Terms and their weights, which compare once every column has standard deviation 1."""
    basis, preparation = fit.encoder.basis, fit.encoder.preparation
    assert isinstance(preparation, Preparation) and isinstance(basis, Polynomial | None)
    spreads = np.sqrt(preparation.variances(sample))
    if basis:
        products = [spreads[list(monomial)].prod() for monomial in basis.monomials()]
        spreads = np.append(products, spreads[basis.numeric :])
    values = fit.weights * spreads
    names, order = terms(basis, data)
    return names, values[:, :, order]
