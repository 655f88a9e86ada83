"""Metrics of predicted classes."""

from functools import partial

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.metrics.base import FromMeans, mean_where_defined
from foldwise.selection.metrics.losses import only
from foldwise.selection.truth import HeldOut, Truth


def _hits(truth: Truth, held_out: HeldOut) -> Floats:
    return np.asarray(held_out.labels == truth.classes, dtype=float)[None]


def _misses(truth: Truth, held_out: HeldOut) -> Floats:
    return 1 - _hits(truth, held_out)


def _hits_and_members(truth: Truth, held_out: HeldOut) -> Floats:
    """For each class, its hits; then for each class, its members."""
    members = truth.classes == np.arange(truth.class_count)[:, None, None]
    hits = members * _hits(truth, held_out)
    return np.ascontiguousarray(np.concatenate((hits, np.broadcast_to(members, hits.shape))))


def _hits_and_mentions(truth: Truth, held_out: HeldOut) -> Floats:
    """For each positive class, its hits; then the mean of its members and its predictions."""
    classes = np.arange(truth.class_count)[-len(truth.targets) :, None, None]
    members, predicted = truth.classes == classes, held_out.labels == classes
    return np.concatenate((members & predicted, members / 2 + predicted / 2))


def _mean_ratio(means: Floats) -> Floats:
    hits, totals = np.split(means, 2)
    return mean_where_defined(hits / totals, axis=0)


def _missed_share(means: Floats) -> Floats:
    return 1 - _mean_ratio(means)


_of_labels = partial(FromMeans, scale="share", needs_labels=True, baseline="majority")

ERROR = _of_labels(
    name="error",
    title="error rate",
    meaning="The share classed wrongly.",
    terms=_misses,
    combine=only,
)
ACCURACY = _of_labels(
    name="accuracy",
    title="accuracy",
    meaning="The share classed rightly.",
    higher_is_better=True,
    terms=_hits,
    combine=only,
)
BALANCED_ERROR = _of_labels(
    name="balanced_error",
    title="balanced error rate",
    meaning="The error rate, with classes equal.",
    needs_every_class=True,
    terms=_hits_and_members,
    combine=_missed_share,
)
F1 = _of_labels(
    name="f1",
    title="F1 score",
    meaning="Precision and recall in one figure.",
    baseline="positive",
    higher_is_better=True,
    needs_every_class=True,
    terms=_hits_and_mentions,
    combine=_mean_ratio,
)


def confusion_matrix(truth: Truth, held_out: HeldOut, slots: slice) -> Floats:
    """Of the first candidate: true classes × predicted ones."""
    assert held_out.labels is not None
    count = truth.class_count
    cells = truth.classes[slots] * count + held_out.labels[0, slots]
    return np.bincount(cells, truth.weights[slots], count**2).reshape(count, count).astype(float)
