"""Features that all but determine the target, alone or through a short formula."""

from itertools import pairwise

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Sample
from foldwise.selection.truth import classes_of

_LEAST_ROWS, _MOST_ROWS = 20, 1000
_LEAST_OF_A_CLASS = 10
_EXPLAINED, _SEPARATED = 0.98, 0.995
_MOST_SUSPECTS, _MOST_TERMS = 30, 12
_ROWS_PER_TERM = 8  # With fewer, some of many columns fit by chance.
_ROUNDING = 1e-4  # The share of the variance that a formula may leave.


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


def formula_features(sample: Sample, likeliest_first: list[int]) -> list[int]:
    """The few features of which the target is a weighted sum, or else a product or a ratio."""
    some = sample.take(_spread_over_targets(sample, classifies=False))
    features, target = some.features, some.targets[0]
    suspects = [at for at in likeliest_first if at < len(features.numeric)][:_MOST_SUSPECTS]
    numbers = features.values[np.ix_(some.rows, features.numeric[suspects])]
    terms = _terms(numbers, target) or _terms(np.log(numbers), np.log(target))
    return sorted(suspects[term] for term in terms)


def _terms(numbers: Floats, target: Floats) -> list[int]:
    """By orthogonal matching pursuit, on the rows that have every column taken so far."""
    if _is_beyond_all(numbers, target):
        return []
    is_known = np.isfinite(numbers)
    terms: list[int] = []
    while True:
        rows = is_known[:, terms].all(axis=1) & np.isfinite(target)
        if len(terms) > _MOST_TERMS or rows.sum() < max(_ROWS_PER_TERM * len(terms), _LEAST_ROWS):
            return []
        columns, own = numbers[rows], target[rows]
        least = _ROUNDING * own.var()
        basis = _basis(columns[:, terms])
        if (left := _residuals(basis, own)).var() < least:
            break
        known = is_known[rows]
        means = columns.sum(axis=0, where=known) / known.sum(axis=0)
        others = np.where(known, columns - means, 0)
        fresh = _residuals(basis, others)
        sizes = np.vecdot(fresh.T, fresh.T)
        is_new = sizes > 1e-12 * np.vecdot(others.T, others.T)
        if not is_new.any():
            return []
        terms.append(int(np.where(is_new, (left @ fresh) ** 2 / sizes, -1).argmax()))
    for term in terms[:-1]:  # An early pick may only have stood in for later ones.
        rest = [other for other in terms if other != term]
        if _residuals(_basis(columns[:, rest]), own).var() < least:
            terms = rest
    return terms


def _is_beyond_all(numbers: Floats, target: Floats) -> bool:
    """Whether all the columns together miss by too much. Fewer, on more rows, only miss by more."""
    has_target = np.isfinite(target)
    rows = has_target & np.isfinite(numbers).all(axis=1)
    if rows.sum() <= 1 + numbers.shape[1]:
        return False
    left, known = _residuals(_basis(numbers[rows]), target[rows]), target[has_target]
    return bool(left @ left > 2 * _ROUNDING * len(known) * known.var())  # With room for rounding.


def _basis(columns: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.column_stack([np.ones(len(columns)), columns]))[0])


def _residuals(basis: Floats, values: Floats) -> Floats:
    return np.asarray(values - basis @ (basis.T @ values))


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
