"""A least-squares problem, read a block of rows at a time so that it is never held whole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.curves import Curves
from foldwise.data.fit import Encoder, Fit
from foldwise.data.kernels import Rbf
from foldwise.data.sample import Sample
from foldwise.parallel import parallel_map
from foldwise.solvers.lapack import times_upper

_LANES = 8  # Fixed, so that sums round the same way on any number of cores.


@dataclass(frozen=True)
class Design:
    """Encoded rows X and targets Y. Its Gram matrix and R factor are those of √w·[1, X, Y]."""

    sample: Sample
    encoder: Encoder
    intercept: bool
    whitener: Floats | None = None  # If given, X's first columns are multiplied by it.

    @property
    def width(self) -> int:
        return self.encoder.width(self.sample.features)

    @property
    def target_centre(self) -> Floats:
        return self.sample.target_means * self.intercept

    def row_blocks(self, count: int) -> list[slice]:
        return blocks(count, self.width, at_least=min(self.width, 1024))

    def encoded(self, positions: Ints | slice) -> Floats:
        return self.encoder(self.sample.features, self.sample.rows[positions])

    def centred_targets(self, positions: Ints | slice) -> Floats:
        return self.sample.targets[:, positions] - self.target_centre[:, None]

    def weighted(self, positions: Ints | slice) -> tuple[Floats, Floats]:
        """√w·X and √w·[1, Y], for these rows."""
        columns = self.encoded(positions)
        if self.whitener is not None:
            columns = times_upper(columns, self.whitener)
        roots = np.sqrt(self.sample.weights[positions])
        if (roots != 1).any():
            columns *= roots[:, None]
        return columns, np.concatenate(([roots], self.centred_targets(positions) * roots)).T

    def unwhitened(self, weights: Floats) -> Floats:
        """From the weights of the whitened columns, on the last axis, to those of X."""
        if self.whitener is None:
            return weights
        first, rest = np.split(weights, [len(self.whitener)], axis=-1)
        return np.concatenate((first @ self.whitener.T, rest), axis=-1)

    def centred(self, gram: Floats) -> tuple[Floats, Floats]:
        """The means of [X, Y], or zeros without an intercept; and the Gram matrix about them."""
        means = gram[0, 1:] / gram[0, 0] * self.intercept
        return means, gram[1:, 1:] - gram[0, 0] * means[:, None] * means

    def fit(self, weights: Floats, means: Floats) -> Fit:
        """The model with these weights, which were solved about the `means` from `centred`."""
        intercepts = self.target_centre + means[self.width :] - weights @ means[: self.width]
        return Fit(self.encoder, self.unwhitened(weights), intercepts)

    @property
    def is_approximate(self) -> bool:
        """Landmarks and ramps approximate far more coarsely than a Gram matrix rounds."""
        return self.whitener is not None or isinstance(self.encoder.preparation, Curves)

    def gram(self, positions: Ints | None = None) -> Floats:
        """Of these rows, or of all."""
        positions = np.arange(len(self.sample)) if positions is None else positions
        return self.combine(positions, lambda part: gram_of(*self.weighted(part)))

    def triangular_factor(self) -> Floats:
        def rows(positions: Ints) -> Floats:
            columns, others = self.weighted(positions)
            return np.hstack((others[:, :1], columns, others[:, 1:]))

        def merge(*parts: Floats) -> Floats:
            return np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))

        return merge(self.combine(np.arange(len(self.sample)), rows, merge))

    def combine(
        self,
        positions: Ints,
        summarise: Callable[[Ints], Floats],
        merge: Callable[[Floats, Floats], Floats] = np.add,
    ) -> Floats:
        """The merged summaries of blocks of these rows."""
        parts = self.row_blocks(len(positions))

        def run(lane: int) -> Floats:
            return reduce(merge, (summarise(positions[part]) for part in parts[lane::_LANES]))

        return reduce(merge, parallel_map(run, range(min(_LANES, len(parts)))))

    def known_nullity(self, gram: Floats) -> int:
        """Directions with no variance by construction: empty columns, and levels that sum to 1."""
        squares = gram.diagonal()[1 : 1 + self.width]
        counts = self.sample.features.level_counts
        if isinstance(self.encoder.basis, Rbf) or self.is_approximate or not len(counts):
            return int((squares == 0).sum())
        numbers, levels = np.split(squares, [self.width - counts.sum()])
        empty = (numbers == 0).sum() + (levels <= 1e-13 * gram[0, 0]).sum()
        return int(empty) + len(counts) - (not self.intercept)


def gram_of(columns: Floats, others: Floats) -> Floats:
    """The Gram matrix of [the first of `others`, `columns`, the rest of `others`]."""
    stop = 1 + columns.shape[1]
    outer = np.array([0, *range(stop, stop + others.shape[1] - 1)])
    gram = np.empty((outer[-1] + 1, outer[-1] + 1))
    gram[1:stop, 1:stop] = columns.T @ columns
    gram[outer, 1:stop] = across = others.T @ columns
    gram[1:stop, outer] = across.T
    gram[outer[:, None], outer] = others.T @ others
    return gram
