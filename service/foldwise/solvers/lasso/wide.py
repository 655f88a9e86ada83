"""The path for more columns than rows, from the Gram matrix of only those that might be active.

A working set, as in Massias, Gramfort and Salmon (2018), "Celer". It takes in the columns whose
correlations are heading for ±λ₁, and is solved exactly for a stretch of λ. A bound then clears most
other columns for the whole stretch, and the rest are checked. It stands up to the first λ to fail.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.solvers.design import Design
from foldwise.solvers.fold_grams import LEAST_REMAINDER
from foldwise.solvers.lasso import dual_newton
from foldwise.solvers.lasso.active_set import follow
from foldwise.solvers.path import Path

_STRETCH = 0.7  # From one check to the next, λ falls to no less than this share.
_MOST_RUNGS = 78  # Steps of that size that span twelve decades.
_LIKELY = 0.85  # A column is taken in if its correlation is heading past this share of λ₁.
_LEAST_ROOM = 16  # For such columns at once, beyond as many as are active.
_FEW_COLUMNS = 0.2  # Gathering a larger share costs more than multiplying them all.
_ROUNDING = 1e-14
_LEAST_DUAL_L2 = 1e-12  # Of all the columns' squares. Rounding would swamp less.
DENSE = 2  # Active columns for each row, past which the dual is the smaller problem.


class _Anchor(NamedTuple):
    """Residuals over λ₁, and the size of each column's correlation with that. Past 1, it enters."""

    point: Floats
    sizes: Floats


class WidePath(Path):
    def __init__(self, design: Design, l1_ratio: float) -> None:
        self._design, self._l1_ratio = design, l1_ratio
        self._columns, others = design.weighted(slice(None))
        self._roots, self._targets = others[:, 0].copy(), others[:, 1:].T.copy()
        self._lengths = np.sqrt(np.einsum("ij,ij->j", self._columns, self._columns))
        self._means = self._roots @ self._columns * (design.intercept / design.sample.total_weight)
        self._scales, self._target_centre = np.ones(design.width), design.target_centre

    def without(self, fold: Ints, scaled: int) -> Self | None:
        """For the other rows, on the same array, with the first `scaled` columns standardised anew.

        It needs an intercept and no missing cell. None if subtraction would lose too many digits.
        """
        rest, part = copy(self), self._columns[fold]
        rest._roots = roots = self._roots.copy()
        roots[fold] = 0
        total, weight = self._design.sample.total_weight, roots @ roots
        rest._means = (total * self._means - self._roots[fold] @ part) / weight
        whole = self._lengths[:scaled] ** 2
        squares = whole - (np.einsum("ij,ij->j", part, part) + weight * rest._means**2)[:scaled]
        shifts = self._targets @ roots / weight
        rest._targets = (self._targets - shifts[:, None] * roots) * (roots > 0)
        before, after = ((own**2).sum(axis=1) for own in (self._targets, rest._targets))
        if (np.r_[weight, squares, after] < LEAST_REMAINDER * np.r_[total, whole, before]).any():
            return None
        rest._scales = self._scales.copy()
        rest._scales[:scaled] = np.sqrt(weight / np.where(whole > 0, squares, weight))
        rest._lengths = self._lengths * rest._scales
        rest._target_centre = self._target_centre + shifts
        return rest

    def fit(self, lambdas: Floats) -> Fit:
        weights = np.zeros((len(lambdas), len(self._targets), self._design.width))
        for output, targets in enumerate(self._targets):
            self._follow(targets, lambdas, out=weights[:, output])
        weights *= self._scales
        intercepts = self._target_centre - weights @ self._means
        return Fit(self._design.encoder, weights, intercepts)

    def _centred(self, chosen: Ints | slice) -> Floats:
        """columns × rows. Residuals sum to 0, so correlations with them need no centring."""
        columns = self._columns.T[chosen] - self._means[chosen, None] * self._roots
        return np.asarray(columns * (self._roots > 0) * self._scales[chosen, None])

    @np.errstate(over="ignore", invalid="ignore")  # A bound that overflows clears no column.
    def _follow(self, targets: Floats, lambdas: Floats, out: Floats) -> None:
        ratio, working = self._l1_ratio, _WorkingSet(targets)
        sizes = np.abs(targets @ self._columns) * self._scales
        residuals, beta = targets, np.empty(0)
        if not (top := sizes.max()):
            return
        noise = _ROUNDING * self._lengths * np.linalg.norm(targets)
        reached, anchor = top / ratio, _Anchor(targets / top, sizes / top)
        ladder = _ladder(lambdas, reached)
        has_dual = (1 - ratio) * lambdas.min() > _LEAST_DUAL_L2 * self._lengths @ self._lengths
        entrants, forecasts = np.arange(0), anchor.sizes
        while len(ladder) and not (has_dual and np.count_nonzero(beta) > DENSE * len(targets)):
            stretch = ladder[: max(int((ladder >= _STRETCH * reached).sum()), 1)]
            likely, room = np.flatnonzero(forecasts > _LIKELY), _LEAST_ROOM + np.count_nonzero(beta)
            likely = likely[np.argsort(-forecasts[likely], kind="stable")[:room]]
            entrants = np.union1d(entrants[: 2 * room], likely)
            working.add(entrants, self._centred(entrants))
            start = np.concatenate((beta, np.zeros(len(entrants))))

            path = follow(working.gram, working.products, stretch, ratio, start)
            along, l1 = targets - path @ working.columns, ratio * stretch
            sizes = np.abs(along[-1] @ self._columns) * self._scales
            end = _Anchor(along[-1] / l1[-1], sizes / l1[-1])
            bounds = self._bounds(along / l1[:, None], anchor, end)
            forecasts = np.where(sizes > noise, 2 * end.sizes - anchor.sizes, 0)
            forecasts[working.members] = bounds[working.members] = 0
            suspects = np.flatnonzero(~(bounds <= 1))
            limits = np.maximum(l1[:, None], noise[suspects])
            fails = np.abs(self._correlations(along, suspects)) * self._scales[suspects] > limits
            entrants = suspects[fails.any(axis=0)]

            done = int(fails.any(axis=1).argmax()) if len(entrants) else len(stretch)
            for strength, solution in zip(stretch[:done], path, strict=False):
                out[(lambdas == strength).nonzero()[0][:, None], working.members] = solution
            last = min(done, len(stretch) - 1)
            beta, residuals, reached = np.nan_to_num(path[last]), along[last], stretch[last]
            ladder, anchor = ladder[done:], anchor if len(entrants) else end

        if len(ladder):
            columns = self._centred(slice(None))
            for strength in ladder:
                beta, residuals = dual_newton.solve(columns, targets, strength, ratio, residuals)
                out[lambdas == strength] = beta

    def _correlations(self, residuals: Floats, chosen: Ints) -> Floats:
        if len(chosen) > _FEW_COLUMNS * len(self._lengths):
            return (residuals @ self._columns).take(chosen, axis=1)
        return residuals @ self._columns.take(chosen, axis=1)

    def _bounds(self, points: Floats, anchor: _Anchor, end: _Anchor) -> Floats:
        """On each column's largest correlation with any of `points`, the last of which is `end`.

        They keep close to the line from `anchor`. No correlation passes the larger of its two at
        the line's ends by more than its column's length times their distance from it.
        """
        offsets, line = points - anchor.point, end.point - anchor.point
        offsets -= (offsets @ line / (line @ line or 1)).clip(0, 1)[:, None] * line
        distance = np.sqrt(np.einsum("ij,ij->i", offsets, offsets).max())
        return np.asarray(np.maximum(anchor.sizes, end.sizes) + distance * self._lengths)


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
