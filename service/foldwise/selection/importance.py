"""How much worse the metric gets on held-out rows when one feature is shuffled (Breiman, 2001).

The work is bounded by a share of the selection's own estimated cost. Where that cannot cover every
row, a sample screens the features, and those that move the scores most get a larger one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Blocks, Sample
from foldwise.model.fitted import Model
from foldwise.model.shuffling import Swap, swap_seconds, swapped_scores
from foldwise.parallel import expecting, parallel_map
from foldwise.selection.metrics.base import Metric, root_sum_of_squares
from foldwise.selection.splits import several
from foldwise.selection.truth import HeldOut, Truth, classes_of
from foldwise.selection.validation import Criterion

_SHARE, _LEAST_SECONDS, _MOST_SECONDS = 0.07, 1e-3, 3
_FEWEST_ROWS, _MOST_ROWS, _MOST_REPEATS = 40, 20_000, 5
_ENOUGH_SWAPS = 5000  # Rows × repeats, past which another repeat adds little.
_ROWS_A_FOLD = 50  # Fewer are not worth the calls.
_LEADERS, _ENOUGH_TO_RANK = 12, 1000  # Features; rows.
_BATCH_CELLS = 2**20
_A_SCORE, _A_CLASS_SCORE = 3e-8, 2e-7  # Seconds, for the metric and its variance.


class Fold(NamedTuple):
    """A model, and rows that it never saw."""

    model: Model
    test: Sample
    clusters: Ints | None


class Importances(NamedTuple):
    """For each numeric feature, then each categorical. NaN where the rows cannot tell."""

    values: Floats
    margins: Floats  # Of a 95% interval.


def importances(
    folds: Sequence[Fold], criterion: Criterion, selection_seconds: float, seed: int
) -> Importances:
    features, rows = folds[0].test.features, sum(len(fold.test) for fold in folds)
    a_row, a_cell = np.mean([swap_seconds(fold.model, features) for fold in folds], axis=0)
    a_cell += len(folds[0].test.targets) * (_A_CLASS_SCORE if criterion.decision else _A_SCORE)
    budget = min(max(_SHARE * selection_seconds, _LEAST_SECONDS), _MOST_SECONDS)

    def measure(columns: Ints) -> Floats:
        swaps = max(int(budget / (a_row + a_cell * len(columns))), _FEWEST_ROWS)
        repeats = max(min(min(swaps, _ENOUGH_SWAPS) // rows, _MOST_REPEATS), 1)
        shuffle = _Shuffle.of(folds, criterion, min(swaps, _MOST_ROWS), repeats, seed)
        size = max(_BATCH_CELLS // (shuffle.truth.targets.size * repeats), 1)
        with expecting(budget):
            batches = [columns[start : start + size] for start in range(0, len(columns), size)]
            return np.hstack([shuffle.measure(batch) for batch in batches])

    every = np.arange(features.count)
    whole = min(rows, _ENOUGH_TO_RANK) * (a_row + a_cell * len(every))
    found = measure(every)
    if len(every) <= 2 * _LEADERS or whole <= budget:
        return Importances(*found[:2])
    # Picked without a look at the target, so that luck in the sample picks no column.
    leaders = np.argsort(-found[2], stable=True)[:_LEADERS]
    found[:, leaders] = measure(leaders)
    return Importances(*found[:2])


@dataclass(frozen=True)
class _Shuffle:
    """Some held-out rows, and for each of them a donor in each repeat."""

    metric: Metric
    truth: Truth
    folds: list[Fold]
    donors: list[Ints]  # For each fold, repeats × rows.

    @classmethod
    def of(
        cls, folds: Sequence[Fold], criterion: Criterion, most: int, repeats: int, seed: int
    ) -> "_Shuffle":
        # Donors come from every fold, as a column may be constant in one.
        pool, random = np.concatenate([f.test.rows for f in folds]), np.random.default_rng(seed)
        if most < len(pool):
            folds = folds[-max(most // _ROWS_A_FOLD, -(-most * len(folds) // len(pool))) :]
        thin = partial(_thinned, most=-(-most // len(folds)), criterion=criterion, seed=seed)
        kept, weights = zip(*(thin(fold) for fold in folds), strict=True)
        starts = np.cumsum([0, *map(len, weights)])
        clusters = [fold.clusters for fold in kept if fold.clusters is not None]
        targets, ids = np.hstack([fold.test.targets for fold in kept]), None
        if clusters:
            ids = several(np.concatenate(clusters))
        truth = Truth(targets, np.concatenate(weights), starts, ids, criterion.quantile)
        donors = np.array([random.choice(pool, starts[-1], replace=False) for _ in range(repeats)])
        return cls(criterion.metric, truth, [*kept], [donors[:, own] for own in truth.folds])

    def measure(self, columns: Ints) -> Floats:
        """Each column's importance, its margin, and how far it moves the scores."""
        by_fold = parallel_map(partial(self._scores, columns), range(len(self.folds)))
        scores, labels, probabilities = (
            None if parts[0] is None else np.concatenate(parts, axis=-1)
            for parts in zip(*by_fold, strict=True)
        )
        assert scores is not None
        metric, repeats = self.metric, len(self.donors[0])
        truth = metric.estimating(self.truth)
        held_out = HeldOut(scores, labels, probabilities)

        def change(found: Floats) -> Floats:
            return np.asarray(found[1:].reshape(len(columns), repeats, -1).mean(axis=1) - found[0])

        values = metric.as_loss(change(metric.by_fold(truth, held_out)).mean(axis=1))
        errors = root_sum_of_squares(change(metric.deviations(truth, held_out)))
        # Each fold trains on the others' test rows, which doubles a useless column's variance.
        errors *= stdtrit(truth.cluster_count - 1, 0.975) * min(len(self.folds), 2) ** 0.5
        moves = np.abs(scores[1:] - scores[0]).reshape(len(columns), -1).mean(axis=1)
        # Rounding must not make a column that the model ignores seem to matter.
        return np.where(moves > 1e-13 * np.abs(scores[0]).mean(), [values, errors, moves], 0.0)

    def _scores(self, columns: Ints, at: int) -> list[Any]:
        """A fold's values, labels and probabilities: as it is, then by column and repeat."""
        (model, test, _), donors = self.folds[at], self.donors[at]
        swap = Swap(test.features, np.tile(test.rows, len(donors)), donors.ravel(), columns)
        plain, swapped = model.scores(test.features, test.rows), swapped_scores(model, swap)

        def stacked(own: Any, others: Any) -> Any:
            by_repeat = np.moveaxis(others.reshape(*others.shape[:-1], *donors.shape), -2, 1)
            return np.concatenate((own[None], by_repeat.reshape(-1, *own.shape)))

        pairs = zip(plain, swapped, strict=True)
        values, _, labels, probabilities = (None if a is None else stacked(a, b) for a, b in pairs)
        return [values, labels, probabilities]


def _thinned(fold: Fold, most: int, criterion: Criterion, seed: int) -> tuple[Fold, Floats]:
    """Up to `most` rows, and their weights. A rare class keeps its rows, which then weigh less."""
    test, random = fold.test, np.random.default_rng(seed)
    if len(test) <= most:
        return fold, test.weights
    classes = classes_of(test.targets) if criterion.decision else np.zeros(len(test), np.int64)
    by_class, left = Blocks.by(classes), most
    drawn, scales = [], []
    for done, block in enumerate(np.argsort(by_class.sizes, stable=True).tolist()):
        rows = by_class[block]
        count = min(len(rows), max(left // (len(by_class) - done), 1))
        drawn.append(random.choice(rows, count, replace=False))
        scales += [len(rows) / count] * count
        left -= count
    kept = np.concatenate(drawn)
    clusters = None if fold.clusters is None else fold.clusters[kept]
    return Fold(fold.model, some := test.take(kept), clusters), some.weights * np.array(scales)
