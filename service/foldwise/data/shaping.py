"""Curves that suit how a sample's features are spread. None of them looks at the target."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.curves import Curve, Curves
from foldwise.data.sample import Sample

_MOST_LEVELS = 64  # Of one category, among a kernel's inputs. The rarer ones are all zeros.
_LEVELS_IN_A_TREND = 600
ENOUGH_ROWS = 20_000  # More would hardly move a quantile or a curve.
_FENCE = 5  # Times the spread of the middle 90%. A value further out than that is wild.
_RANK_KNOTS = 33
_RAMPS_IN_ALL = 200
_STEP = 2**0.5  # Between the two values of a yes-or-no, as between any two levels.


class KernelInputs(NamedTuple):
    """What a kernel measures distances in."""

    curves: Curves
    groups: Ints  # From 0. A category's levels are one group, and so share a width.


def kernel_inputs(sample: Sample, *, ranked: bool) -> KernelInputs:
    """Standardised numbers; or if `ranked`, halfway between those and their ranks."""
    groups: list[list[Curve]] = []
    for feature, cells in _numbers(sample):
        groups.append([(_half_ranks if ranked else _line)(feature, cells)])
    groups += [[mark] for mark in _missing_marks(sample)] + list(_levels(sample, _MOST_LEVELS))
    sizes = [len(group) for group in groups] or [1]
    return KernelInputs(_centred(groups, sample), np.repeat(np.arange(len(sizes)), sizes))


def ramps(sample: Sample, table_rows: int, most_levels: int | None = None) -> Curves:
    """For each number, ramps between its quantiles, whose sums make any broken line.

    Each is as high as the root of its length, so that ridge penalises the integral of a curve's
    squared slope, wherever the knots fall.
    """
    groups, count = [], _ramps_a_number(sample, table_rows)
    for feature, cells in _numbers(sample):
        knots, median = _knots(cells, count + 1).tolist(), float(cells[len(cells) // 2])
        unit, group = _unit(cells), []
        for low, high in pairwise(knots):
            height = ((high - low) / unit) ** 0.5
            at_median = height * min(max((median - low) / (high - low), 0), 1)
            group.append(Curve(feature, (low, high), (0, height), at_median))
        groups.append(group)
    return _centred([*groups, _missing_marks(sample), *_levels(sample, most_levels)], sample)


def ramp_count(sample: Sample, table_rows: int, most_levels: int | None = None) -> int:
    """About how many curves `ramps` makes."""
    count = _ramps_a_number(sample, table_rows)
    features, levels = sample.features, sample.features.level_counts.clip(0, most_levels)
    cells = features.values[np.ix_(sample.some(100).rows, features.numeric)]
    spans = (sample.moments.high - sample.moments.low).clip(0, count)
    numbers = np.where((cells % 1 > 0).any(axis=0), count, spans).sum()  # Codes need one a step.
    return max(int(numbers + len(sample.moments.incomplete) + levels.sum()), 1)


def trend_levels(sample: Sample) -> int:
    """How many of each category's levels a kernel's additive trend can afford."""
    large = np.count_nonzero(sample.features.level_counts > _MOST_LEVELS)
    return max(_LEVELS_IN_A_TREND // max(int(large), 1), _MOST_LEVELS)


def input_count(sample: Sample) -> int:
    """How many curves `kernel_inputs` makes, at most."""
    levels = int(sample.features.level_counts.clip(0, _MOST_LEVELS).sum())
    return len(sample.features.numeric) + len(sample.moments.incomplete) + levels


def _ramps_a_number(sample: Sample, table_rows: int) -> int:
    """More on many rows; fewer on many columns, since a fit costs the square of their total."""
    most = 12 if table_rows <= 1000 else 24
    return min(max(_RAMPS_IN_ALL // max(len(sample.features.numeric), 1), 6), most)


def _numbers(sample: Sample) -> Iterator[tuple[int, Floats]]:
    """Each numeric feature that varies, and its values in order, with wild ones brought in."""
    features, some = sample.features, sample.some(ENOUGH_ROWS).rows
    for feature in np.flatnonzero(sample.moments.low < sample.moments.high).tolist():
        for rows in some, sample.rows:  # A rare value may be in none of the first.
            cells = np.sort(features.values[rows, features.numeric[feature]])
            cells = cells[: np.searchsorted(cells, np.nan)]
            if len(cells) and cells[0] < cells[-1]:
                break
        tail = max(len(cells) // 20, 1)
        low, high = cells[tail], cells[-1 - tail]
        reach = _FENCE * (high - low) if low < high else np.inf
        yield feature, cells.clip(low - reach, high + reach)


def _unit(cells: Floats) -> float:
    has_two_values = cells[np.searchsorted(cells, cells[0], "right")] == cells[-1]
    return float(cells[-1] - cells[0]) / _STEP if has_two_values else float(cells.std())


def _knots(cells: Floats, count: int) -> Floats:
    if len(distinct := cells[np.append(True, cells[1:] > cells[:-1])]) <= count:
        return np.asarray(distinct)
    return np.unique(cells[np.linspace(0, len(cells) - 1, count).round().astype(int)])


def _line(feature: int, cells: Floats) -> Curve:
    """It goes on for as far again as the values reach, on either side."""
    reach, median, unit = cells[-1] - cells[0], cells[len(cells) // 2], _unit(cells)
    knots = np.array([cells[0] - reach, cells[-1] + reach])
    return Curve(feature, knots.tolist(), ((knots - median) / unit).tolist(), 0.0)


def _half_ranks(feature: int, cells: Floats) -> Curve:
    if len(knots := _knots(cells, _RANK_KNOTS)) == 2:
        return _line(feature, cells)
    ranks = np.searchsorted(cells, knots) + np.searchsorted(cells, knots, "right")
    softened = (knots - cells.mean()) / cells.std()
    softened /= np.sqrt(1 + (softened / 3) ** 2)
    values = sum(own / np.interp(cells, knots, own).std() for own in (ranks, softened)) / 2
    median = float(np.interp(cells[len(cells) // 2], knots, values))
    return Curve(feature, knots.tolist(), np.asarray(values).tolist(), median)


def _missing_marks(sample: Sample) -> list[Curve]:
    return [Curve(feature, (0,), (0,), _STEP) for feature in sample.moments.incomplete.tolist()]


def _levels(sample: Sample, most: int | None) -> Iterator[list[Curve]]:
    """For each category, a 0/1 column for each of its commonest levels."""
    features = sample.features
    for feature, codes in enumerate(features.codes.T, len(features.numeric)):
        counts = np.bincount(codes[sample.rows])
        held = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        levels, height = (held[:1], _STEP) if len(held) == 2 else (held[:most], 1)
        if len(held) > 1:
            yield [Curve(feature, (k - 1, k, k + 1), (0, height, 0), 0) for k in levels]


def _centred(groups: list[list[Curve]], sample: Sample) -> Curves:
    """If nothing varies, one column of zeros keeps every problem well formed."""
    curves = Curves([curve for group in groups for curve in group] or [Curve(0, (0,), (0,), 0)])
    rows = sample.some(1000).rows
    return curves.moved(-curves.apply(sample.features, rows).mean(axis=0), 1.0)
