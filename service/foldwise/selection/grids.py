"""Which candidates to try: as given, or from the data and extended until the optimum is inside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.selection.metrics.base import Metric
from foldwise.selection.trials import Contender, ScoredPath, best_of
from foldwise.solvers.base import Recipe
from foldwise.solvers.registry import SOLVERS

TYPICAL_GRID = 32
_DECADES_A_ROUND = 4
_HEADROOM = 1e8  # How far above its start a λ grid may extend.
# A step's gain is not worth another below this share of the score, or of its standard error.
_FLAT_SHARE, _FLAT_ERRORS = 1e-4, 0.05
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
            best = best_of([path.best for path in paths.values()], metric)
            sigma = best.recipe.sigma or 0.0
            direction = open_edge(np.array(widths), np.array(scores), sigma, best)
            if direction and _NARROWEST <= (sigma := sigma * 2.0**direction) / spread <= _WIDEST:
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


def open_edge(values: Floats, scores: Floats, at: float, best: Contender) -> int:
    """The same, but 0 where the score has all but stopped improving towards that edge."""
    if not (direction := edge(values, at)):
        return 0
    inner, outer = scores[np.argsort(values * direction)[-2:]]
    flat = np.fmax(_FLAT_SHARE * abs(outer), _FLAT_ERRORS * best.standard_error)
    return direction if abs(outer - inner) > flat else 0


def open_lambda_edge(path: ScoredPath) -> int:
    return open_edge(path.lambdas, path.scores, path.best.strength, path.best)
