"""Which candidates to try: as given, or from the data and extended until the optimum is inside."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.selection.metrics.base import Metric
from foldwise.selection.runner import Runner, Unit
from foldwise.selection.trials import Candidate, ScoredPath, best_of, trial
from foldwise.selection.validation import Validation
from foldwise.solvers.estimator import Estimator

_DECADES_A_ROUND = 4
_HEADROOM = 1e8  # How far above its start a λ grid may extend.
# A step's gain is not worth another below this share of the score, or of its standard error.
_FLAT_SHARE, _FLAT_ERRORS = 1e-4, 0.05

Grid = tuple[Estimator, Floats]


def search(
    estimators: Sequence[Estimator], validation: Validation, runner: Runner
) -> list[list[ScoredPath]]:
    """For each entry of `models`, a path for each σ or degree that was tried."""
    return runner.together([partial(_search, own, validation, runner) for own in estimators])


def _search(estimator: Estimator, validation: Validation, runner: Runner) -> list[ScoredPath]:
    sample, metric = validation.sample, validation.criterion.metric
    if seconds := estimator.learn_seconds(sample):
        [estimator] = runner.run(
            sample.observations, [Unit(partial(estimator.learn, sample), seconds)]
        )
    found: dict[object, ScoredPath] = {}
    grids = [grid(variant, sample) for variant in estimator.variants(sample)]
    while grids:
        for path in runner.run(sample.observations, [trial(validation, *one) for one in grids]):
            key = path.best.estimator.sigma, path.best.estimator.degree
            found[key] = (
                ScoredPath.join([found[key], path], metric, sort=True) if key in found else path
            )
        grids = _further([*found.values()], sample, metric)
    return [*found.values()]


def grid(estimator: Estimator, sample: Sample) -> Grid:
    if given := estimator.options.lambdas:
        return estimator, np.array([*dict.fromkeys(given)], dtype=float)
    span = estimator.lambda_range(estimator.transformed(sample))
    steps = np.arange(np.ceil(np.log10(span.high / span.low) * span.per_decade - 1e-6) + 1)
    return estimator, span.low * 10 ** (steps / span.per_decade)


def _further(paths: list[ScoredPath], sample: Sample, metric: Metric) -> list[Grid]:
    """What to try after these; nothing once the search is over."""
    if grids := [more for path in paths if (more := _further_lambdas(path, sample))]:
        return grids
    best = best_of([path.best for path in paths], metric)
    widths = np.array([path.best.estimator.sigma or 0.0 for path in paths])
    scores = np.array([path.best.score for path in paths])
    direction = _open_edge(widths, scores, best.estimator.sigma or 0.0, best)
    wider = best.estimator.at_next_width(sample, direction) if direction else None
    return [grid(wider, sample)] if wider else []


def _further_lambdas(path: ScoredPath, sample: Sample) -> Grid | None:
    estimator = path.best.estimator
    if estimator.options.lambdas or not (direction := open_lambda_edge(path)):
        return None
    span = estimator.lambda_range(estimator.transformed(sample))
    if span.floor is None:
        return None
    steps = np.arange(1, _DECADES_A_ROUND * span.per_decade + 1)
    lambdas = path.best.strength * 10 ** (direction * steps / span.per_decade)
    lambdas = lambdas[(span.floor <= lambdas) & (lambdas <= _HEADROOM * span.high)]
    return (estimator, lambdas) if len(lambdas) else None


def edge(values: Floats, best: float) -> int:
    """−1 or +1 if `best` is the lowest or highest of several values, otherwise 0."""
    return int(best == values.max()) - int(best == values.min())


def _open_edge(values: Floats, scores: Floats, at: float, best: Candidate) -> int:
    """The same, but 0 where the score has all but stopped improving towards that edge."""
    if not (direction := edge(values, at)):
        return 0
    inner, outer = scores[np.argsort(values * direction)[-2:]]
    flat = np.fmax(_FLAT_SHARE * abs(outer), _FLAT_ERRORS * best.standard_error)
    return direction if abs(outer - inner) > flat else 0


def open_lambda_edge(path: ScoredPath) -> int:
    return _open_edge(path.lambdas, path.results.scores, path.best.strength, path.best)
