"""Rows that are equal in every feature and the target, and whether that is only chance."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from foldwise.compiled import compiled
from foldwise.data.arrays import Bools, Floats, Ints, read_only
from foldwise.data.sample import Sample

# benchmarks/copies.py is the simulation behind these.
_ROWS_PER_COMBINATION = 5
_CHANCE_SHARE = 0.5
_FEW_VALUES = 10
_MOSTLY_DISTINCT = 0.9
_SCREENING_COLUMNS = 4


def find_copies(sample: Sample) -> Ints | None:
    """An id for each of the sample's rows, shared by copies; None if there are none."""
    numeric = sample.features.numeric
    # Most tables show that they have none from a few columns.
    for columns in (numeric[:_SCREENING_COLUMNS], numeric):
        hashes = _hashes(sample, columns)
        ordered = np.sort(hashes)
        if not (ordered[1:] == ordered[:-1]).any():
            return None
    # Numbered by first appearance, so that splits do not depend on the hash.
    _, first, ids = np.unique(hashes, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[ids])


def without_row_numbers(sample: Sample) -> tuple[Sample, Ints, Ints] | None:
    """If numbering hides copies: the sample without it, its copies, and the numbering columns."""
    features, moments = sample.features, sample.moments
    span = moments.high - moments.low + 1
    numbering = np.zeros(len(span), dtype=bool)
    for column in np.flatnonzero((len(sample) <= span) & (span <= 2 * len(sample))):
        values = features.values[sample.rows, features.numeric[column]]
        numbering[column] = (values % 1 == 0).all() and len(np.unique(values)) == len(values)
    if not numbering.any() or features.width == numbering.sum():
        return None
    fewer = replace(features, numeric=features.numeric[~numbering])
    rest = Sample(replace(sample.observations, features=fewer), sample.rows)
    found = find_copies(rest)
    if found is None or found.max() + 1 > _MOSTLY_DISTINCT * len(sample):
        return None
    return rest, found, np.flatnonzero(numbering)


def also_in(test: Sample, training: Sample) -> Bools:
    """Which test rows are copies of training rows, where that is not natural."""
    new, known = (_hashes(sample, sample.features.numeric) for sample in (test, training))
    seen = np.isin(new, known)
    natural = (
        seen.any() and (own := find_copies(training)) is not None and are_natural(training, own)
    )
    return seen & (not natural)


def are_natural(sample: Sample, copies: Ints) -> bool:
    """Whether the features take so few values that independent rows would repeat this often."""
    features, rows = sample.features, sample.rows
    distinct_rows, combinations = copies.max() + 1, 1.0
    chance = _agreement(np.unique(_target_keys(sample), return_counts=True)[1])
    for array, columns in (features.values, features.numeric), (features.codes, None):
        for column in range(array.shape[1]) if columns is None else columns:
            counts = np.unique(array[rows, column], return_counts=True)[1]
            if len(counts) > max(_FEW_VALUES, distinct_rows / 2):
                return False
            combinations = min(combinations * len(counts), len(rows))
            chance *= _agreement(counts)
    crowded = combinations * _ROWS_PER_COMBINATION <= len(rows)
    return crowded or chance >= _CHANCE_SHARE * _agreement(np.bincount(copies))


def joined(first: Ints, second: Ints) -> Ints:
    """The smallest groups that split neither kind."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], dtype=np.int64)


def _agreement(counts: Ints) -> float:
    """The chance that two rows share a value."""
    return float(counts @ (counts - 1.0) / (counts.sum() * (counts.sum() - 1.0)))


def _target_keys(sample: Sample) -> Floats:
    targets = sample.targets
    return np.asarray(targets[0] if len(targets) == 1 else targets.argmax(axis=0), dtype=float)


def _hashes(sample: Sample, columns: Ints) -> Ints:
    values = read_only(sample.features.values)
    return _hash_rows(values, columns, sample.features.codes, _target_keys(sample), sample.rows)


@compiled
def _hash_rows(values: Floats, columns: Ints, codes: Ints, targets: Floats, rows: Ints) -> Ints:
    """64 bits: a false match, under 1 in 10⁷ for a million rows, only ties two rows together."""
    hashes, cells = np.empty(len(rows), np.int64), np.empty(len(columns) + codes.shape[1] + 1)
    bits = cells.view(np.uint64)
    for i, row in enumerate(rows):
        for j in range(len(columns)):
            cell = values[row, columns[j]]
            cells[j] = cell + 0.0 if cell == cell else np.inf  # One zero, and one missing value.
        for j in range(codes.shape[1]):
            cells[len(columns) + j] = codes[row, j]
        cells[-1] = targets[i] + 0.0
        state = np.uint64(0)
        for word in bits:
            state = (state ^ word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(29)
        hashes[i] = state
    return hashes
