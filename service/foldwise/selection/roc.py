"""ROC curves: of one set of scores, and averaged over folds."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.metrics.ranks import AUC, rank
from foldwise.selection.truth import Truth

MAX_POINTS = 1000


@dataclass(frozen=True)
class Curve:
    """Vertices from (0, 0) to (1, 1). Scores above a vertex's threshold are positive."""

    fpr: Floats
    tpr: Floats
    thresholds: Floats

    @property
    def area(self) -> float:
        return float(np.diff(self.fpr) @ (self.tpr[1:] + self.tpr[:-1]) / 2)

    def at_most_fpr(self, rates: Floats | float) -> Floats:
        """The lowest thresholds that flag no more than these shares of the negatives."""
        return np.asarray(self.thresholds[np.searchsorted(self.fpr, rates + 1e-12) - 1])

    def at_least_tpr(self, rate: float) -> Floats:
        """The highest threshold that finds this share of the positives."""
        return np.asarray(self.thresholds[np.searchsorted(self.tpr, rate - 1e-12).clip(1)])

    def thinned(self) -> "Curve":
        """Without vertices inside a flat or upright run; then evenly along what is left."""
        flat, upright = self.tpr[2:] == self.tpr[:-2], self.fpr[2:] == self.fpr[:-2]
        kept = np.flatnonzero(np.concatenate(([True], ~(flat | upright), [True])))
        if len(kept) > MAX_POINTS:
            travelled = (self.fpr + self.tpr)[kept]
            kept = kept[np.unique(np.searchsorted(travelled, np.linspace(0, 2, MAX_POINTS)))]
        return Curve(self.fpr[kept], self.tpr[kept], self.thresholds[kept])


def fold_curves(truth: Truth, scores: Floats, fold: slice) -> list[Curve | None]:
    """One for each output of `scores`; None where the fold lacks either side."""
    order, ends_tie, positive, weights = rank(truth, scores[None], fold)
    curves: list[Curve | None] = []
    for line, ranked, ends, side in zip(scores, order[0], ends_tie[0], positive, strict=True):
        if side.all() or not side.any():
            curves.append(None)
            continue
        tpr, fpr = (np.append(0, (weights * s)[ranked].cumsum()[ends]) for s in (side, ~side))
        ordered = line[fold][ranked]
        upper, lower = ordered[:-1][ends[:-1]], ordered[1:][ends[:-1]]
        between = np.minimum(upper / 2 + lower / 2, np.nextafter(upper, -np.inf))
        top, bottom = ordered[0] + 1, min(ordered[-1] - 1, np.nextafter(ordered[-1], -np.inf))
        thresholds = np.concatenate(([top], between, [bottom]))
        curves.append(Curve(fpr / fpr[-1], tpr / tpr[-1], thresholds))
    return curves


def pooled_curves(truth: Truth, scores: Floats) -> list[Curve | None]:
    return fold_curves(truth, scores, slice(None))


def fold_average(
    truth: Truth, scores: Floats, reference: tuple[Truth, Floats]
) -> list[Curve | None]:
    """The folds' vertical average, whose area is their mean AUC; or pooled, where AUC is.

    An average has no thresholds of its own, and takes those that give its rates on `reference`.
    """
    if AUC.usable_folds(truth).fold_count == 1:
        return pooled_curves(truth, scores)
    references = pooled_curves(*reference)
    by_fold = [fold_curves(truth, scores, fold) for fold in truth.folds]
    return [
        _average([curve for curve in curves if curve], own) if all(curves) else None
        for *curves, own in zip(*by_fold, references, strict=True)
    ]


def _average(curves: list[Curve], reference: Curve | None) -> Curve:
    rates = np.unique(np.concatenate([curve.fpr for curve in curves]))
    heights = np.zeros((len(rates), 2))  # Just before each rate, and at it.
    for curve in curves:
        first, beyond = (np.searchsorted(curve.fpr, rates, side) for side in ("left", "right"))
        sloped, on_vertex = np.interp(rates, curve.fpr, curve.tpr), first < beyond
        heights[:, 0] += np.where(on_vertex, curve.tpr[first], sloped)
        heights[:, 1] += np.where(on_vertex, curve.tpr[beyond - 1], sloped)
    fpr, tpr = rates.repeat(2), np.maximum.accumulate(heights.ravel() / len(curves))
    moved = np.append(True, (np.diff(fpr) > 0) | (np.diff(tpr) > 0))
    fpr, tpr = fpr[moved], tpr[moved]
    return Curve(fpr, tpr, reference.at_most_fpr(fpr) if reference else fpr * np.nan)
