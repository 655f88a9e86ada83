"""Forecasts that need no model: the last value of a row's series, or its value a season ago."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Blocks, Sample
from foldwise.data.timeline import DAYS, Cycle, Timeline, ids_of, instants_of, spacing_of


def naive_forecasts(
    training: Sample,
    test: Sample,
    times: tuple[Floats, Floats],
    timeline: Timeline | None,
    cycles: list[Cycle],
) -> Floats:
    """(1 + cycles) × test rows. Rows of one instant and series count as their mean."""
    known, wanted = times
    forecasts = np.full((1 + len(cycles), len(test)), training.target_means[0])
    ids = np.zeros(len(training) + len(test), np.int64)
    if timeline:
        ids = ids_of(np.vstack((timeline.keys(training), timeline.keys(test))))
    series = Blocks.by(ids)
    for rows in map(series.__getitem__, range(len(series))):
        past, future = rows[rows < len(training)], rows[rows >= len(training)] - len(training)
        past, future = past[~np.isnan(known[past])], future[~np.isnan(wanted[future])]
        if not len(past):
            continue
        instants, weights = instants_of(known[past]), training.weights[past]
        at = np.searchsorted(instants, known[past])
        means = np.bincount(at, weights * training.targets[0, past]) / np.bincount(at, weights)
        forecasts[0, future] = means[-1]
        ahead = wanted[future] - instants[-1] - spacing_of(instants) / 2
        for line, cycle in enumerate(cycles, 1):
            then = wanted[future] - DAYS[cycle] * np.ceil(ahead / DAYS[cycle]).clip(1)
            forecasts[line, future] = means[
                np.searchsorted((instants[1:] + instants[:-1]) / 2, then)
            ]
    return forecasts
