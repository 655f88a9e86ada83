"""Metrics of numeric predictions."""

from functools import partial

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.metrics.base import FromMeans
from foldwise.selection.truth import HeldOut, Truth


def _residuals(truth: Truth, held_out: HeldOut) -> Floats:
    return (truth.targets - held_out.scores[:, 0])[None]


def _squares(truth: Truth, held_out: HeldOut) -> Floats:
    residuals = _residuals(truth, held_out)
    return np.square(residuals, out=residuals)


def _sizes(truth: Truth, held_out: HeldOut) -> Floats:
    residuals = _residuals(truth, held_out)
    return np.abs(residuals, out=residuals)


def _pinball(truth: Truth, held_out: HeldOut) -> Floats:
    residuals = _residuals(truth, held_out)
    return np.maximum(truth.quantile * residuals, (truth.quantile - 1) * residuals)


def _squares_and_spread(truth: Truth, held_out: HeldOut) -> Floats:
    targets = truth.targets[0] - truth.targets[0, 0]  # A variance keeps its digits near zero.
    terms = np.empty((3, len(held_out.scores), len(targets)))
    terms[0], terms[1], terms[2] = _squares(truth, held_out)[0], targets, targets**2
    return terms


def only(means: Floats) -> Floats:
    return np.asarray(means[0])


def _root(means: Floats) -> Floats:
    return np.sqrt(only(means))


def _explained(means: Floats) -> Floats:
    return np.asarray(1 - means[0] / (means[2] - means[1] ** 2))


_loss = partial(FromMeans, scale="loss", baseline="mean", terms=_squares, combine=only)

MSE = _loss(name="mse", title="mean squared error", meaning="The average squared miss.")
RMSE = _loss(
    name="rmse",
    title="root mean squared error",
    meaning="A typical miss, stressing large ones.",
    combine=_root,
)
MAE = _loss(
    name="mae",
    title="mean absolute error",
    meaning="The average miss.",
    baseline="median",
    terms=_sizes,
)
PINBALL = _loss(
    name="pinball",
    title="pinball loss",
    meaning="The average miss, weighted to suit the quantile.",
    baseline="quantile",
    terms=_pinball,
)
R2 = FromMeans(
    name="r2",
    title="R²",
    meaning="The share of variance explained.",
    scale="r2",
    baseline="mean",
    higher_is_better=True,
    terms=_squares_and_spread,
    combine=_explained,
)
