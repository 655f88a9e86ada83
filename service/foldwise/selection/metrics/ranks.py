"""Metrics of how scores order the rows. With more than two classes, means over the classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.model.fitted import SCORE_ROUNDING
from foldwise.selection.metrics.base import Metric, jackknife, mean_where_defined
from foldwise.selection.truth import HeldOut, Truth

_JACKKNIFE_BUDGET = 10**6  # Rows × deletions, past which clusters are deleted in blocks.


class Ranking(NamedTuple):
    """One fold's slots from the highest score down: candidates × outputs × slots."""

    order: Ints
    ends_tie: Bools  # Whether the next score is lower.
    positive: Bools  # outputs × slots, unordered.
    weights: Floats  # Unordered.


def rank(truth: Truth, scores: Floats, fold: slice) -> Ranking:
    scores = np.ascontiguousarray(scores[:, :, fold])
    order = np.argsort(-scores, axis=2)
    ends_tie = _tie_ends(scores, order, truth.tie_tolerance)
    return Ranking(order, ends_tie, truth.targets[:, fold] > 0, truth.weights[fold].copy())


@dataclass(frozen=True, kw_only=True)
class AreaUnderCurve(Metric):
    def by_fold(self, truth: Truth, held_out: HeldOut) -> Floats:
        areas = [_placements(rank(truth, held_out.scores, fold))[0] for fold in truth.folds]
        return mean_where_defined(np.stack(areas, axis=2), axis=1)

    def deviations(self, truth: Truth, held_out: HeldOut) -> Floats:
        """DeLong's: how far each row's share of pairs won lies from the AUC."""
        folds = [_placements(rank(truth, held_out.scores, fold)) for fold in truth.folds]
        area = np.mean([areas for areas, _ in folds], axis=0)
        # A cluster holds both sides, and would count its fold's own departure once for each.
        own = 0 if truth.clusters is None else 0.5
        parts = [won - (own * areas + (1 - own) * area)[..., None] for areas, won in folds]
        terms = np.concatenate(parts, axis=2)
        positive, sizes = truth.targets > 0, np.diff(truth.starts)
        scale = np.zeros(positive.shape)
        for side in positive, ~positive:
            count = side.sum(axis=1, keepdims=True)
            totals = np.repeat(truth.sum_by_fold(side * truth.weights), sizes, axis=1)
            np.copyto(scale, truth.weights / totals * np.sqrt(count / (count - 1)), where=side)
        defined = np.isfinite(area[0])
        terms = (terms * scale)[:, defined].sum(axis=1) / (defined.sum() * truth.fold_count)
        if truth.clusters is not None:
            terms *= np.sqrt(np.divide(truth.cluster_count, truth.cluster_count - 1))
        return truth.sum_by_cluster(terms)


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(Metric):
    def by_fold(self, truth: Truth, held_out: HeldOut) -> Floats:
        return self._without(truth, held_out, np.ones(len(truth.weights), np.int64), 1)[:, :, 0]

    def deviations(self, truth: Truth, held_out: HeldOut) -> Floats:
        count = min(truth.cluster_count, max(_JACKKNIFE_BUDGET // len(truth.weights), 30))
        left_out = self._without(truth, held_out, truth.cluster_ids % count, count)
        # Deleting a fold's only positive says nothing about the others.
        left_out = np.where(np.isnan(left_out), self.by_fold(truth, held_out)[..., None], left_out)
        return jackknife(left_out.mean(axis=1))

    def _without(self, truth: Truth, held_out: HeldOut, ids: Ints, count: int) -> Floats:
        """candidates × folds × deleted ids."""
        by_fold = [
            _average_precisions(rank(truth, held_out.scores, fold), ids[fold].copy(), count)
            for fold in truth.folds
        ]
        return mean_where_defined(np.stack(by_fold, axis=2), axis=1)


AUC = AreaUnderCurve(
    name="auc",
    title="AUC",
    meaning="How often a positive outscores a negative.",
    scale="share",
    baseline="nothing",
    higher_is_better=True,
    needs_every_class=True,
    ranks_scores=True,
)
AVERAGE_PRECISION = AveragePrecision(
    name="average_precision",
    title="average precision",
    meaning="Precision, over all thresholds.",
    scale="share",
    baseline="nothing",
    higher_is_better=True,
    needs_every_class=True,
    flattered_by_small_folds=True,
    ranks_scores=True,
)


@compiled
def _tie_ends(scores: Floats, order: Ints, tolerance: float) -> Bools:
    """Equal rows can round differently in a matrix product; they must still tie."""
    ends = np.ones(scores.shape, np.bool_)
    for candidate, output in np.ndindex(scores.shape[:2]):
        line, ranked = scores[candidate, output], order[candidate, output]
        spread = min(line[ranked[0]] - line[ranked[-1]], 1.0)
        gap = max(tolerance * spread, SCORE_ROUNDING) if tolerance else 0.0
        for i in range(len(line) - 1):
            ends[candidate, output, i] = line[ranked[i]] - line[ranked[i + 1]] > gap
    return ends


@compiled
def _placements(ranking: Ranking) -> tuple[Floats, Floats]:
    """Each AUC, and the share of its pairs that each slot wins, with half credit for ties."""
    order, ends_tie, positive, weights = ranking
    areas, placements = np.empty(order.shape[:2]), np.empty(order.shape)
    for candidate, output in np.ndindex(order.shape[:2]):
        ranked, ends, side = order[candidate, output], ends_tie[candidate, output], positive[output]
        positives = negatives = 0.0
        for slot in range(len(weights)):
            positives += weights[slot] * side[slot]
            negatives += weights[slot] * (not side[slot])
        above = below = tied_positives = tied_negatives = area = 0.0
        start, below = 0, negatives
        for i, slot in enumerate(ranked):
            tied_positives += weights[slot] * side[slot]
            tied_negatives += weights[slot] * (not side[slot])
            if ends[i]:
                if_positive = (below - tied_negatives / 2) / negatives
                if_negative = (above + tied_positives / 2) / positives
                area += tied_negatives * (above + tied_positives / 2)
                for tied in range(start, i + 1):
                    won = if_positive if side[ranked[tied]] else if_negative
                    placements[candidate, output, ranked[tied]] = won
                above, below, start = above + tied_positives, below - tied_negatives, i + 1
                tied_positives = tied_negatives = 0.0
        areas[candidate, output] = area / (positives * negatives)
    return areas, placements


@compiled
def _average_precisions(ranking: Ranking, ids: Ints, count: int) -> Floats:
    """candidates × outputs × each id below `count`, whose slots are deleted."""
    order, ends_tie, positive, weights = ranking
    sums = np.zeros((order.shape[0], order.shape[1], count))
    for candidate, output in np.ndindex(order.shape[:2]):
        found, seen, counted = np.zeros(count), np.zeros(count), np.zeros(count)
        total, fresh = sums[candidate, output], False
        for i, slot in enumerate(order[candidate, output]):
            weight, own, is_positive = weights[slot], ids[slot], positive[output, slot]
            fresh |= is_positive
            for deleted in range(count):
                kept = weight if deleted != own else 0.0
                seen[deleted] += kept
                found[deleted] += kept * is_positive
            if fresh and ends_tie[candidate, output, i]:
                for deleted in range(count):
                    gain = found[deleted] - counted[deleted]
                    total[deleted] += gain * found[deleted] / seen[deleted] if gain else 0.0
                    counted[deleted] = found[deleted]
                fresh = False
        for deleted in range(count):
            total[deleted] /= found[deleted]
    return sums
