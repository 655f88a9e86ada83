"""Which candidates to try: as given, or from the data and extended until the optimum is inside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.selection.metrics.base import Metric
from foldwise.selection.trials import ScoredPath, best_of
from foldwise.solvers.base import Recipe
from foldwise.solvers.registry import SOLVERS

TYPICAL_GRID = 32
_DECADES_A_ROUND = 4
_HEADROOM = 1e8  # How far above its start a λ grid may extend.
_FLAT_LAMBDA, _FLAT_SIGMA = 1e-4, 2e-3  # Relative gains in one step that are not worth another.
_NARROWEST, _WIDEST = 2.0**-10, 2.0**6  # Widths, in spreads of the data.

Grid = tuple[Recipe, Floats]


@dataclass(frozen=True)
class Entry:
    """One entry of `models`."""

    recipe: Recipe
    lambdas: Sequence[float] = ()  # Empty: from the data.
    has_width: bool = False
    sigmas: Sequence[float] = ()
    degrees: Sequence[int] = ()

    def recipes(self, sample: Sample) -> list[Recipe]:
        if self.degrees:
            return [replace(self.recipe, degree=degree) for degree in self.degrees]
        if not self.has_width:
            return [self.recipe]
        sigmas = self.sigmas or self._first_widths(sample)
        return [replace(self.recipe, sigma=sigma) for sigma in sigmas]

    def first_grids(self, sample: Sample) -> list[Grid]:
        return [self._grid(sample, recipe) for recipe in self.recipes(sample)]

    def further_grids(
        self, sample: Sample, paths: Mapping[Recipe, ScoredPath], metric: Metric
    ) -> list[Grid]:
        """What to try after these; nothing once the search is over."""
        grids = [] if self.lambdas else _further_lambdas(sample, paths)
        if self.has_width and not self.sigmas and not grids:
            widths, spread = [recipe.sigma or 0.0 for recipe in paths], self._spread(sample)
            scores = [path.best.score for path in paths.values()]
            best = best_of([path.best for path in paths.values()], metric).recipe.sigma or 0.0
            sigma = best * 2.0 ** open_edge(np.array(widths), np.array(scores), best, _FLAT_SIGMA)
            if sigma != best and _NARROWEST <= sigma / spread <= _WIDEST:
                grids.append(self._grid(sample, replace(self.recipe, sigma=sigma)))
        return grids

    def _grid(self, sample: Sample, recipe: Recipe) -> Grid:
        if self.lambdas:
            return recipe, np.array(self.lambdas, dtype=float)
        span = SOLVERS[recipe.family].lambda_range(sample, recipe)
        decades = np.log10(span.high / span.low)
        steps = np.arange(np.ceil(decades * span.per_decade - 1e-6) + 1)
        return recipe, span.low * 10 ** (steps / span.per_decade)

    def _spread(self, sample: Sample) -> float:
        """The root mean square distance of the prepared rows from their centre."""
        return float(np.sqrt(self.recipe.prepare(sample).variances(sample).sum())) or 1.0

    def _first_widths(self, sample: Sample) -> list[float]:
        """Doubling from about the distance between neighbours, which shrinks in few dimensions."""
        dimensions = len(sample.features.numeric) + len(sample.features.level_counts)
        narrowest = int(np.clip(round(1 - np.log2(len(sample)) / dimensions), -5, -1))
        spread = self._spread(sample)
        return [spread * 2.0**power for power in range(narrowest, 3)]


def _further_lambdas(sample: Sample, paths: Mapping[Recipe, ScoredPath]) -> list[Grid]:
    grids = []
    for recipe, path in paths.items():
        if direction := open_lambda_edge(path):
            span = SOLVERS[recipe.family].lambda_range(sample, recipe)
            steps = np.arange(1, _DECADES_A_ROUND * span.per_decade + 1)
            lambdas = path.best.strength * 10 ** (direction * steps / span.per_decade)
            lambdas = lambdas[(span.floor <= lambdas) & (lambdas <= _HEADROOM * span.high)]
            if len(lambdas):
                grids.append((recipe, lambdas))
    return grids


def edge(values: Floats, best: float) -> int:
    """−1 or +1 if `best` is the lowest or highest of several values, otherwise 0."""
    return int(best == values.max()) - int(best == values.min())


def open_edge(values: Floats, scores: Floats, best: float, flat: float) -> int:
    """The same, but 0 where the score has stopped improving towards that edge."""
    if not (direction := edge(values, best)):
        return 0
    inner, outer = scores[np.argsort(values * direction)[-2:]]
    return direction if abs(outer - inner) > flat * abs(outer) else 0


def open_lambda_edge(path: ScoredPath) -> int:
    return open_edge(path.lambdas, path.scores, path.best.strength, _FLAT_LAMBDA)
