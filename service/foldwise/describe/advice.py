"""Notices about a finished selection: what a statistician would point out, and what to do."""

from collections.abc import Iterator

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.describe.time import BASELINES
from foldwise.errors import quoted
from foldwise.fields import Notice, notice
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.plan import Plan
from foldwise.schemas.selection_request import AssessmentSpec
from foldwise.schemas.selection_response import Importance
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice
from foldwise.selection.estimates import MetricResult
from foldwise.selection.grids import edge, open_lambda_edge
from foldwise.selection.leaks import formula_features, revealing_features
from foldwise.selection.metrics.base import Metric
from foldwise.wording import brief, counted, listed, number, percent

_FEW_VALUES = 5
_OUTLIER_GAP = 1.02  # How much more absolute error the choice by squared error must have.
_HEAVY_TAILS = 1.35  # Root mean square over mean absolute error; 1.25 for normal errors.


def advise(
    plan: Plan,
    choice: Choice,
    evidence: Evidence,
    estimates: dict[str, MetricResult],
    importance: list[Importance] | None,
) -> Iterator[Notice]:
    metric = plan.procedure.criterion.metric.name
    if not estimates[metric].beats_baseline:
        yield _no_better(plan.procedure.criterion.metric, estimates)
    yield from _leaks(plan.data, choice.validation.sample, estimates, importance or [])
    yield from _edges(choice)
    if not plan.data.target.labels:
        yield from _few_values(plan.data)
        yield from _dominant_row(plan, evidence)
    if not plan.data.target.labels and metric != "pinball":
        yield from _outliers(choice)
    failed = sum(int(np.isnan(p.results.scores).sum()) for own in choice.paths for p in own)
    if failed:
        yield notice(
            "candidates_failed",
            f"{counted(failed, 'candidate')} had no finite score and could not win. The usual "
            "cause is a λ so small that rounding swamps it.",
        )


def _no_better(metric: Metric, estimates: dict[str, MetricResult]) -> Notice:
    advice = "Do not rely on it: send more rows, or features that bear on the target."
    if metric.needs_labels and estimates["auc"].beats_baseline:
        advice = (
            f"Yet it does rank the rows, with an AUC of {number(estimates['auc'].value)}. Use its "
            "probabilities, or choose a 'metric' or 'threshold' that reflects what mistakes cost."
        )
    baseline = BASELINES[estimates[metric.name].baseline_kind]
    cause = f"By {metric.title}, the model is not clearly better than {baseline}."
    return notice("no_better_than_baseline", f"{cause} {advice}")


def _few_values(data: ModellingData) -> Iterator[Notice]:
    targets = data.sample.targets[0]
    if len(set(targets[:50].tolist())) > _FEW_VALUES or len(targets) < 4 * _FEW_VALUES:
        return
    if 2 < len(values := np.unique(targets)) <= _FEW_VALUES and (values % 1 == 0).all():
        yield notice(
            "few_target_values",
            f"{quoted(data.target.name)} holds only {len(values)} whole numbers, and was treated "
            'as a quantity. If they are codes, predict classes: "task": "classification". If one '
            "means unknown, list it in 'missing'.",
        )


def _dominant_row(plan: Plan, evidence: Evidence) -> Iterator[Notice]:
    slots, truth = slice(len(evidence.rows)), evidence.truth
    actual, predicted = truth.targets[0, slots], evidence.scores.values[0, slots]
    squares = truth.weights[slots] * (actual - predicted) ** 2
    if not squares.mean() > 1e-12 * truth.weights.mean() * actual.var():  # An exact fit, rounded.
        return
    worst = int(squares.argmax())
    # Normal errors pass this in about one table in a hundred, or fewer.
    if (share := squares[worst] / squares.sum()) > max(0.3, 10 / len(squares)):
        row = int(evidence.rows[worst])
        of_test = " of the test set" * (plan.splits.assessment == AssessmentSpec(method="test"))
        yield notice(
            "row_dominates_error",
            f"Row {row}{of_test} (counting from 0) holds {percent(share)} of the squared error: "
            f"its {quoted(plan.data.target.name)} is {brief(actual[worst])}, and the prediction "
            f'{brief(predicted[worst])}. Check its cells. If they are right, "metric": "mae" '
            "depends less on one row.",
        )


def _leaks(
    data: ModellingData,
    sample: Sample,
    estimates: dict[str, MetricResult],
    importance: list[Importance],
) -> Iterator[Notice]:
    names, classifies = data.inputs.names, bool(data.target.labels)
    # Any model can use such a feature, so a mediocre result rules one out.
    skill = estimates["auc" if classifies else "r2"].value
    if skill < 0.8:
        return
    if found := [names[index] for index in revealing_features(sample, classifies)]:
        cause = f"follows almost exactly from {'each of ' * (len(found) > 1)}{listed(found)} alone"
    elif not classifies and (found := _formula(names, sample, importance)):
        cause = f"is almost exactly a formula of {listed(found, most=len(found))}"
    elif not classifies and skill > 1 - 1e-6:
        cause = "is almost exactly a formula of the features"
        if found := _leading(importance):
            cause += f", above all of {listed(found)}"
    else:
        return
    advice = "Leave out whatever is not known before the target is, by listing it in 'ignore'."
    yield notice("feature_reveals_target", f"The target {cause}. {advice}")


def _formula(names: list[str], sample: Sample, importance: list[Importance]) -> list[str]:
    places = {name: at for at, name in enumerate(names)}
    ranked = [places[own["name"]] for own in importance] or [*places.values()]
    return [names[at] for at in formula_features(sample, ranked)]


def _leading(importance: list[Importance]) -> list[str]:
    """In an exact fit even rounding counts as significant, so these are judged by their size."""
    largest = max((own["value"] or 0 for own in importance), default=0)
    return [own["name"] for own in importance if (own["value"] or 0) > largest / 1000]


def _edges(choice: Choice) -> Iterator[Notice]:
    path = choice.path_of(choice.selected.entry)
    sample = path.best.estimator.transformed(choice.validation.sample)
    estimator, strength, sigma = path.best.estimator, path.best.strength, path.best.estimator.sigma
    if estimator.options.lambdas:
        if strength > 0 and (side := edge(path.lambdas, strength)):
            yield _edge_notice("lambda", "λ", strength, side)
    elif (side := open_lambda_edge(path)) and estimator.lambda_range(sample).floor is not None:
        yield notice(
            "lambda_at_grid_edge",
            f"The score was still improving at λ = {brief(strength)}, where the automatic grid "
            f"stops. Give {'larger' if side > 0 else 'smaller'} 'lambdas' to go further.",
        )
    if sigma and (given := estimator.given_sigmas) and (side := edge(np.array(given), sigma)):
        yield _edge_notice("sigma", "σ", sigma, side)


def _edge_notice(key: str, symbol: str, value: float, side: int) -> Notice:
    return notice(
        f"{key}_at_grid_edge",
        f"The best {symbol}, {brief(value)}, is the {'largest' if side > 0 else 'smallest'} one "
        f"tried, so a better one may lie beyond. Extend '{key}s', or leave it out.",
    )


def _outliers(choice: Choice) -> Iterator[Notice]:
    paths = [path for own in choice.paths for path in own]
    if len({path.best.estimator.name for path in paths}) < 2:
        return
    families = [path.best.estimator.name for path in paths for _ in path.lambdas]
    squared = _worst_if_undefined([path.results.squared_errors for path in paths])
    absolute = _worst_if_undefined([path.results.absolute_errors for path in paths])
    by_squares, by_sizes = squared.argmin(), absolute.argmin()
    if (
        families[by_squares] != families[by_sizes]
        and absolute[by_squares] > _OUTLIER_GAP * absolute[by_sizes]
        and np.sqrt(squared[by_sizes]) > _HEAVY_TAILS * absolute[by_sizes]
    ):
        yield notice(
            "outliers_suspected",
            f"Squared error prefers {families[by_squares]} and absolute error prefers "
            f'{families[by_sizes]}, which points to outliers. Use "metric": "mae" if typical '
            'rows matter most, and "mse" if large misses do.',
        )


def _worst_if_undefined(errors: list[Floats]) -> Floats:
    return np.nan_to_num(np.concatenate(errors), nan=np.inf)
