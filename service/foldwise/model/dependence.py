"""Partial dependence (Friedman, 2001): the mean prediction as one feature is set for every row."""

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Sample
from foldwise.model.fitted import Model
from foldwise.model.shuffling import Swap, swap_seconds

_QUANTILES, _MOST_LEVELS = np.linspace(0.02, 0.98, 17), 10
_SECONDS, _FEWEST_ROWS, _MOST_ROWS = 0.03, 20, 200


def dependence(model: Model, sample: Sample, column: int) -> tuple[Floats, Floats]:
    """Values of the feature, or levels' indices; and the means there, by output or by class."""
    settings, donors = _settings(sample, column)
    affordable = _SECONDS / (len(_QUANTILES) * sum(swap_seconds(model, sample.features)))
    count = int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS))
    some = sample.take(np.random.default_rng(0).permutation(len(sample))[:count])
    rows, donors = np.tile(some.rows, len(donors)), donors.repeat(len(some))
    scores = model.scores(*Swap(sample.features, rows, donors, np.array([column])).spelled_out())
    found = scores.values if scores.probabilities is None else scores.probabilities
    return settings, np.average(found.reshape(len(found), -1, len(some)), 2, some.weights)


def _settings(sample: Sample, column: int) -> tuple[Floats, Ints]:
    """A number's quantiles, or a category's commonest levels; and a row that holds each."""
    features, numbers = sample.features, len(sample.features.numeric)
    if column >= numbers:
        codes = features.codes[sample.rows, column - numbers]
        levels, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        kept = np.argsort(-counts, stable=True)[:_MOST_LEVELS]
        return levels[kept].astype(float), sample.rows[firsts[kept]]
    cells = features.values[sample.rows, features.numeric[column]]
    values, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
    kept = np.flatnonzero(~np.isnan(values))
    if len(kept) > len(_QUANTILES):
        reached = counts[kept].cumsum()
        kept = np.unique(np.searchsorted(reached, _QUANTILES * reached[-1]))
        kept = kept if len(kept) > 1 else np.array([0, len(reached) - 1])
    return values[kept], sample.rows[firsts[kept]]
