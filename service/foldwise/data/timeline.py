"""Where rows lie in time: their spacing, the seasons that it can show, and their series."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Sample

Cycle = Literal["day", "week", "year"]
DAYS: dict[Cycle, float] = {"day": 1, "week": 7, "year": 365.2425}

FURTHEST_DAY = 4e6  # Past the year 9999.
_MOST_KEY_FEATURES = 50  # Searched for those that name a series.


@dataclass(frozen=True)
class Timeline:
    """Features are counted as curves count them: the numeric, then the categorical."""

    feature: int
    is_date: bool  # Other times have no known unit, and so no seasons.
    series: tuple[int, ...] = ()  # Those that tell apart the rows of one instant, such as a shop.

    def times(self, sample: Sample) -> Floats:
        return cells_of(sample, self.feature)

    def keys(self, sample: Sample) -> Floats:
        """rows × series features."""
        return np.array([cells_of(sample, own) for own in self.series]).reshape(-1, len(sample)).T


def cells_of(sample: Sample, feature: int) -> Floats:
    features = sample.features
    if feature < len(features.numeric):
        return np.asarray(features.values[sample.rows, features.numeric[feature]])
    return np.asarray(features.codes[sample.rows, feature - len(features.numeric)], float)


def ids_of(keys: Floats) -> Ints:
    """From 0, and equal for equal rows."""
    ids = np.zeros(len(keys), np.int64)
    for column in keys.T:
        ranks = np.unique(column, return_inverse=True)[1]
        ids = np.unique(ids * len(keys) + ranks, return_inverse=True)[1]
    return ids


def instants_of(times: Floats) -> Floats:
    return np.unique(times[~np.isnan(times)])


def spacing_of(instants: Floats) -> float:
    return float(np.median(np.diff(instants))) if len(instants) > 1 else 1.0


def cycles_in(dates: Floats, turns: float) -> list[Cycle]:
    """Those that these distinct dates go round so often, with two or more dates in a turn."""
    spacing = spacing_of(dates)
    span = float(np.ptp(dates)) + spacing if len(dates) else 0
    return [c for c, days in DAYS.items() if 1.9 * spacing <= days <= 1.01 * span / turns]


def phase(days: Floats, cycle: Cycle) -> Floats:
    """The share of the cycle that has passed. Each month is a twelfth, so leap years line up."""
    if cycle != "year":
        return days / DAYS[cycle] % 1
    days = days.clip(-FURTHEST_DAY, FURTHEST_DAY)
    months = np.floor(days).astype("M8[D]").astype("M8[M]").astype(np.int64)
    start, end = first_days(months), first_days(months + 1)
    return (months % 12 + (days - start) / (end - start)) / 12


def first_days(months: Ints) -> Floats:
    """Of months counted from January 1970."""
    return months.astype("M8[M]").astype("M8[D]").astype(float)


def series_in(sample: Sample, time: int) -> tuple[int, ...]:
    """Features whose values recur at most instants, and together leave one row at each."""
    if not len(sample := sample.take(np.flatnonzero(~np.isnan(cells_of(sample, time))))):
        return ()
    instants = ids_of(cells_of(sample, time)[:, None])
    count, numeric = int(instants.max()) + 1, len(sample.features.numeric)
    if len(sample) < 1.2 * count:
        return ()
    others = [*range(numeric, numeric + len(sample.features.level_counts)), *range(numeric)]
    cells = {own: cells_of(sample, own) for own in others[:_MOST_KEY_FEATURES] if own != time}
    codes = {own: ids_of(x[:, None]) for own, x in cells.items() if not (x % 1 != 0).any()}
    chosen: list[int] = []
    ids, told_apart = np.zeros(len(sample), np.int64), count
    while told_apart < 0.98 * len(sample):
        options = []
        for feature, own in codes.items():
            if own.max() * count <= 2 * len(sample):
                joined = ids_of(np.column_stack((ids, own)))
                filled, series = len(np.unique(joined * count + instants)), int(joined.max()) + 1
                if filled > 1.1 * told_apart and 2 * filled >= series * count:
                    options.append((filled / series, filled, -feature, joined))
        if not options:
            return ()
        _, told_apart, feature, ids = max(options, key=lambda option: option[:3])
        chosen.append(-feature)
    return tuple(chosen)
