"""Metrics of predicted probabilities."""

from functools import partial

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.metrics.base import FromMeans
from foldwise.selection.metrics.losses import only
from foldwise.selection.truth import HeldOut, Truth


def _surprises(truth: Truth, held_out: HeldOut) -> Floats:
    assert held_out.probabilities is not None
    of_actual = held_out.probabilities[:, truth.classes, np.arange(len(truth.classes))]
    return np.ascontiguousarray(-np.log(of_actual))[None]


def _squares(truth: Truth, held_out: HeldOut) -> Floats:
    """Of the positive's probability; or with more classes, summed over them."""
    assert held_out.probabilities is not None
    misses = held_out.probabilities[:, -len(truth.targets) :] - (truth.targets > 0)
    return np.ascontiguousarray(np.square(misses).sum(axis=1))[None]


_loss = partial(FromMeans, scale="loss", baseline="shares", needs_probabilities=True, combine=only)

LOG_LOSS = _loss(
    name="log_loss",
    title="log loss",
    meaning="How surprised its probabilities are by what happens.",
    terms=_surprises,
)
BRIER = _loss(
    name="brier",
    title="Brier score",
    meaning="The average squared miss of its probabilities.",
    terms=_squares,
)
