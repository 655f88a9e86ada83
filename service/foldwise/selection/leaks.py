"""Single features that all but determine the target."""

from itertools import pairwise

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Sample
from foldwise.selection.truth import classes_of

_LEAST_ROWS, _MOST_ROWS = 20, 1000
_LEAST_OF_A_CLASS = 10
_EXPLAINED, _SEPARATED = 0.98, 0.995


def revealing_features(sample: Sample, classifies: bool) -> list[int]:
    """Their indices, numeric features first."""
    if len(sample) < _LEAST_ROWS:
        return []
    some = sample.take(_spread_over_targets(sample, classifies))
    features, targets = some.features, some.targets - some.targets.mean(axis=1, keepdims=True)
    preparation = Preparation.learn(sample, standardize=True)
    numbers = preparation.apply(features, some.rows)[:, : len(features.numeric)].T
    numbers = numbers - numbers.mean(axis=1, keepdims=True)
    squares = np.vecdot(targets, targets).sum()
    if not classifies:
        found = (numbers @ targets[0]) ** 2 > _EXPLAINED * squares * np.vecdot(numbers, numbers)
    else:
        found = _separates(numbers, some)
    revealing: list[int] = np.flatnonzero(found).tolist()
    for index, codes in enumerate(features.codes[some.rows].T, start=len(numbers)):
        if _left_unexplained(codes, targets) < (1 - _EXPLAINED) * squares:
            revealing.append(index)
    return revealing


def _spread_over_targets(sample: Sample, classifies: bool) -> Ints:
    """Enough rows to tell, rare classes included."""
    every = np.arange(len(sample))
    if len(sample) <= _MOST_ROWS:
        return every
    sides = sample.targets > 0 if classifies else np.ones((1, len(sample)), dtype=bool)
    parts = [every[side] for side in (*sides, ~sides[0]) if side.any()]
    return np.unique(np.concatenate([p[:: 1 + len(p) * len(parts) // _MOST_ROWS] for p in parts]))


def _separates(numbers: Floats, sample: Sample) -> Bools:
    """Whether each feature by itself sets every class apart from every other."""
    classes = classes_of(sample.targets)
    counts = np.bincount(classes)
    found = np.full(len(numbers), counts[counts > 0].min() >= _LEAST_OF_A_CLASS)
    present = np.flatnonzero(counts)
    for feature in np.flatnonzero(found) if len(present) > 1 else ():
        means = np.bincount(classes, numbers[feature])[present] / counts[present]
        ordered = [numbers[feature, classes == label] for label in present[means.argsort()]]
        found[feature] = all(_share_below(*pair) > _SEPARATED for pair in pairwise(ordered))
    return found


def _share_below(lower: Floats, upper: Floats) -> float:
    lower = np.sort(lower)
    pairs = np.searchsorted(lower, upper, "left") + np.searchsorted(lower, upper, "right")
    return float(pairs.mean() / (2 * len(lower)))


def _left_unexplained(codes: Ints, targets: Floats) -> float:
    """The sum of squares within levels, scaled up for the means that were spent on it."""
    counts = np.bincount(codes)
    if (levels := np.count_nonzero(counts)) > len(codes) / 2:
        return np.inf
    means = np.array([np.bincount(codes, line) for line in targets]) / np.maximum(counts, 1)
    return float(((targets - means[:, codes]) ** 2).sum() * len(codes) / (len(codes) - levels))
