"""The path for more columns than rows, from the Gram matrix of only those that might be active.

A working set, as in Massias, Gramfort and Salmon (2018), "Celer". It takes in the columns whose
correlations are nearest to ±λ₁, and is solved exactly for a stretch of λ. One matrix product then
checks every other column along the whole stretch, which is kept up to the first λ that fails.
"""

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.solvers.design import Design
from foldwise.solvers.lasso import dual_newton
from foldwise.solvers.lasso.active_set import follow
from foldwise.solvers.path import Path

_STRETCH = 0.6  # From one check to the next, λ falls to no less than this share.
_MOST_RUNGS = 55  # Steps of that size that span twelve decades.
_LEAST_ENTRANTS = 24
_ROUNDING = 1e-14
_LEAST_DUAL_L2 = 1e-12  # Of all the columns' squares. Rounding would swamp less.
DENSE = 2  # Active columns for each row, past which the dual is the smaller problem.


class WidePath(Path):
    def __init__(self, design: Design, l1_ratio: float) -> None:
        self._design, self._l1_ratio = design, l1_ratio
        self._columns, others = design.weighted(slice(None))
        self._roots, self._targets = others[:, 0].copy(), others[:, 1:].T.copy()
        self._lengths = np.sqrt(np.einsum("ij,ij->j", self._columns, self._columns))
        self._means = self._roots @ self._columns * (design.intercept / design.sample.total_weight)

    def fit(self, lambdas: Floats) -> Fit:
        weights = np.zeros((len(lambdas), len(self._targets), self._design.width))
        for output, targets in enumerate(self._targets):
            self._follow(targets, lambdas, out=weights[:, output])
        intercepts = self._design.target_centre - weights @ self._means
        return Fit(self._design.encoder, weights, intercepts)

    def _centred(self, chosen: Ints | slice) -> Floats:
        """columns × rows. Residuals sum to 0, so correlations with them need no centring."""
        return np.asarray(self._columns.T[chosen] - self._means[chosen, None] * self._roots)

    def _follow(self, targets: Floats, lambdas: Floats, out: Floats) -> None:
        ratio, working = self._l1_ratio, _WorkingSet(targets)
        sizes, residuals, beta = np.abs(targets @ self._columns), targets, np.empty(0)
        noise = _ROUNDING * self._lengths * np.linalg.norm(targets)
        ladder = _ladder(lambdas, reached := sizes.max() / ratio)
        has_dual = (1 - ratio) * lambdas.min() > _LEAST_DUAL_L2 * self._lengths @ self._lengths
        while len(ladder) and not (has_dual and np.count_nonzero(beta) > DENSE * len(targets)):
            stretch = ladder[: max(int((ladder >= _STRETCH * reached).sum()), 1)]
            # The strong rule (Tibshirani and others, 2012): a correlation seldom outruns λ₁.
            likely = np.flatnonzero(
                sizes > ratio * np.clip(2 * stretch[-1] - reached, 0, stretch[-1])
            )
            room = _LEAST_ENTRANTS + np.count_nonzero(beta) // 2
            entrants = np.sort(likely[np.argsort(-sizes[likely], kind="stable")[:room]])
            working.add(entrants, self._centred(entrants))
            start = np.concatenate((beta, np.zeros(len(entrants))))

            path = follow(working.gram, working.products, stretch, ratio, start)
            along = targets - path @ working.columns
            correlations = np.abs(along @ self._columns)
            correlations *= correlations > noise
            correlations[:, working.members] = 0
            fails = correlations.max(axis=1) > ratio * stretch
            done = int(fails.argmax()) if fails.any() else len(stretch)
            for strength, solution in zip(stretch[:done], path, strict=False):
                out[np.flatnonzero(lambdas == strength)[:, None], working.members] = solution
            last = min(done, len(stretch) - 1)
            beta, residuals, reached = np.nan_to_num(path[last]), along[last], stretch[last]
            # The stretch's end shows best which columns are on their way in.
            sizes = np.maximum(correlations[last], correlations[-1])
            ladder = ladder[done:]

        if len(ladder):
            columns = self._centred(slice(None))
            for strength in ladder:
                beta, residuals = dual_newton.solve(columns, targets, strength, ratio, residuals)
                out[lambdas == strength] = beta


def _ladder(lambdas: Floats, top: float) -> Floats:
    """Those below `top`, descending, with more in any long gap: short steps are far quicker."""
    wanted = np.unique(lambdas[lambdas < top])
    rungs = top * _STRETCH ** np.arange(1, _MOST_RUNGS)
    rungs = rungs[rungs > wanted.min(initial=top)]
    in_gaps = wanted[np.searchsorted(wanted, rungs) - 1] < _STRETCH * rungs
    return np.union1d(wanted, rungs[in_gaps])[::-1].copy()


class _WorkingSet:
    """It only grows, so each product of two columns is taken once."""

    def __init__(self, targets: Floats) -> None:
        self._targets = targets
        self.members: Ints = np.arange(0)
        self.products: Floats = np.empty(0)
        self.gram, self._columns = np.empty((0, 0)), np.empty((0, len(targets)))  # With room.

    @property
    def columns(self) -> Floats:
        return self._columns[: len(self.members)]

    def add(self, members: Ints, columns: Floats) -> None:
        old, new = len(self.members), len(self.members) + len(members)
        if new > len(self.gram):
            gram, held = np.empty((2 * new, 2 * new)), np.empty((2 * new, len(self._targets)))
            gram[:old, :old], held[:old] = self.gram[:old, :old], self.columns
            self.gram, self._columns = gram, held
        self._columns[old:new] = columns
        self.members = np.concatenate((self.members, members))
        self.products = np.concatenate((self.products, columns @ self._targets))
        self.gram[old:new, :new] = across = columns @ self.columns.T
        self.gram[:old, old:new] = across[:, :old].T
