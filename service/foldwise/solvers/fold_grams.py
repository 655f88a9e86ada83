"""Each fold's training Gram matrix, from one pass over the rows.

A training set's Gram matrix is the total less its fold's. Its own preparation is a linear map of
the all-rows one, provided that a 0/1 column marks each feature's missing cells, so that too is
applied to the small matrix.
"""

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Encoder
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Blocks, Sample
from foldwise.data.splits import Splits
from foldwise.parallel import parallel_map
from foldwise.solvers.design import Design, gram_of
from foldwise.solvers.linear import Linear

# Subtracting a fold that holds nearly all of a column's squares leaves mostly rounding.
LEAST_REMAINDER = 0.02
_MAX_CELLS = 2**25


class FoldGrams:
    """Gram matrices of [1, X, Y, marks of missing cells], under the all-rows preparation."""

    @staticmethod
    def suit(sample: Sample, estimator: Linear, splits: Splits) -> bool:
        if splits.trainings or estimator.options.basis or not estimator.options.intercept:
            return False
        width, folds = sample.features.width, splits.tests
        cells = len(folds) * (width + len(sample.moments.incomplete)) ** 2
        return width < len(sample) - int(folds.sizes.max()) and cells <= _MAX_CELLS

    def __init__(self, sample: Sample, estimator: Linear, folds: Blocks) -> None:
        self._estimator, self._folds = estimator, folds
        self._shared = estimator.prepare(sample)
        self._whole = Design(sample, Encoder(self._shared), intercept=True)
        self._grams = parallel_map(
            lambda fold: self._whole.combine(folds[fold], self._gram), range(len(folds))
        )
        self._total = sum(self._grams[1:], self._grams[0])

    def _gram(self, positions: Ints) -> Floats:
        sample = self._whole.sample
        columns, others = self._whole.weighted(positions)
        if len(incomplete := sample.moments.incomplete):
            values, numeric = sample.features.values, sample.features.numeric
            marks = np.isnan(values[sample.rows[positions]][:, numeric[incomplete]])
            others = np.hstack((others, marks * others[:, :1]))
        return gram_of(columns, others)

    def without(self, fold: int | None) -> tuple[Design, Floats | None]:
        """The other rows under their own preparation; and their Gram matrix, if it keeps digits."""
        training, gram = self._whole.sample, self._total
        if fold is not None:
            training, gram = training.without(self._folds[fold]), gram - self._grams[fold]
        preparation, own = self._prepared_gram(gram) or (self._estimator.prepare(training), None)
        return Design(training, Encoder(preparation), intercept=True), own

    def _prepared_gram(self, gram: Floats) -> tuple[Preparation, Floats] | None:
        """The preparation of the rows behind `gram`, and their Gram matrix under it."""
        sample, shared = self._whole.sample, self._shared
        incomplete, numbers = sample.moments.incomplete, slice(1, 1 + len(shared.fill))
        size = len(gram) - len(incomplete)
        present = np.full(len(shared.fill), gram[0, 0])
        present[incomplete] -= gram[0, size:]
        shifts = gram[0, numbers] / np.maximum(present, 1e-300)
        squares = gram.diagonal()[numbers] - present * shifts**2

        remainder = gram.diagonal()[:size].copy()
        remainder[numbers] = squares
        remainder[numbers.stop : 1 + self._whole.width] = np.inf  # Levels are never scaled up.
        if (remainder < LEAST_REMAINDER * self._total.diagonal()[:size]).any():
            return None

        varies = sample.moments.variance > 0
        scales = np.ones_like(shifts)
        if self._estimator.standardize:
            scales[varies] = np.sqrt(gram[0, 0] / squares[varies])
        means = shared.fill + np.divide(shifts, shared.factor, np.zeros_like(shifts), where=varies)
        shifts = (means - shared.fill) * shared.factor  # As they rounded, beside a large offset.
        change = np.eye(len(gram), size)
        change[0, numbers] = -shifts
        targets = slice(1 + self._whole.width, size)
        change[0, targets] = -gram[0, targets] / gram[0, 0]
        change[size + np.arange(len(incomplete)), 1 + incomplete] = shifts[incomplete]
        change[:, numbers] *= scales
        return Preparation(means, means, shared.factor * scales), change.T @ gram @ change
