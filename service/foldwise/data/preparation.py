"""Filling, centring and scaling numbers, and spreading categories into 0/1 columns."""

from dataclasses import dataclass

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints, blocks, read_only
from foldwise.data.sample import Features, Sample
from foldwise.parallel import parallel_map


@dataclass(frozen=True)
class Preparation:
    """A number x becomes (x − centre) × factor, with `fill` standing in where it is missing."""

    fill: Floats
    centre: Floats
    factor: Floats

    @classmethod
    def learn(cls, sample: Sample, *, standardize: bool) -> "Preparation":
        mean, variance = sample.moments.mean, sample.moments.variance
        if not standardize:
            return cls(mean, np.zeros(len(mean)), np.ones(len(mean)))
        factor = np.divide(1, np.sqrt(variance), out=np.zeros(len(mean)), where=variance > 0)
        return cls(mean, mean, factor)

    def width(self, features: Features) -> int:
        return features.width

    def apply(self, features: Features, rows: Ints) -> Floats:
        """rows × features.width."""
        prepared = np.empty((len(rows), features.width))
        values, numeric = read_only(features.values), features.numeric

        def scale(part: slice) -> None:
            _scale(values, numeric, rows[part], self.fill, self.centre, self.factor, prepared[part])

        parallel_map(scale, blocks(len(rows), features.width // 8))
        if len(features.level_counts):
            _spread(features.codes, features.level_counts, rows, prepared[:, len(numeric) :])
        return prepared

    def variances(self, sample: Sample) -> Floats:
        """Of each prepared column over `sample`."""
        features, variances = sample.features, [sample.moments.variance * self.factor**2]
        for codes, count in zip(features.codes.T, features.level_counts, strict=True):
            totals = np.bincount(codes[sample.rows], sample.weights, count)
            shares = totals / totals.sum()
            variances.append(shares * (1 - shares))
        return np.concatenate(variances)


@compiled
def _scale(
    values: Floats,
    numeric: Ints,
    rows: Ints,
    fill: Floats,
    centre: Floats,
    factor: Floats,
    prepared: Floats,
) -> None:
    for i in range(len(rows)):
        row, out = values[rows[i]], prepared[i]
        for j in range(len(numeric)):
            out[j] = row[np.uint64(numeric[j])]
    # Apart from the loop above, so that the processor can fetch several scattered rows at once.
    for i in range(len(rows)):
        out = prepared[i]
        for j in range(len(numeric)):
            out[j] = ((out[j] if out[j] == out[j] else fill[j]) - centre[j]) * factor[j]


def _spread(codes: Ints, level_counts: Ints, rows: Ints, indicators: Floats) -> None:
    indicators[:] = 0
    chosen = codes[rows]
    row, feature = np.nonzero(chosen >= 0)
    indicators[row, (chosen + (level_counts.cumsum() - level_counts))[row, feature]] = 1
