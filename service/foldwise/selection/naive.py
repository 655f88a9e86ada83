"""Forecasts that need no model: the last value of a row's series, or its value a season ago."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Blocks, Sample
from foldwise.data.timeline import DAYS, Cycle, Timeline, ids_of, instants_of, spacing_of
from foldwise.model.estimate import NaiveKind

SEASON_AGO: dict[Cycle, NaiveKind] = {"day": "last_day", "week": "last_week", "year": "last_year"}


class Dated(NamedTuple):
    sample: Sample
    times: Floats


def naive_forecasts(
    past: Dated, future: Dated, timeline: Timeline | None, cycles: Sequence[Cycle]
) -> Floats:
    """The last value, then each cycle's, × future rows. A new series gets the mean of all."""
    training, count = past.sample, len(past.sample)
    forecasts = np.full((1 + len(cycles), len(future.sample)), training.target_means[0])
    ids = np.zeros(count + len(future.sample), np.int64)
    if timeline:
        ids = ids_of(np.vstack((timeline.keys(training), timeline.keys(future.sample))))
    series, is_dated = Blocks.by(ids), ~np.isnan(np.append(past.times, future.times))
    for own in range(len(series)):
        rows = series[own][is_dated[series[own]]]
        known, wanted = rows[rows < count], rows[rows >= count] - count
        if not len(known):
            continue
        if not cycles:
            known = known[past.times[known] == past.times[known].max()]
        instants, weights = instants_of(past.times[known]), training.weights[known]
        at = np.searchsorted(instants, past.times[known])  # Rows of one instant count as one.
        means = np.bincount(at, weights * training.targets[0, known]) / np.bincount(at, weights)
        forecasts[0, wanted] = means[-1]
        ahead = future.times[wanted] - instants[-1] - spacing_of(instants) / 2
        between = (instants[1:] + instants[:-1]) / 2
        for line, cycle in enumerate(cycles, 1):
            then = future.times[wanted] - DAYS[cycle] * np.ceil(ahead / DAYS[cycle]).clip(1)
            forecasts[line, wanted] = means[np.searchsorted(between, then)]
    return forecasts
