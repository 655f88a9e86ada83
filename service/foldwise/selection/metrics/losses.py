"""Metrics of numeric predictions."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.metrics.base import FromMeans
from foldwise.selection.truth import Guesses, Truth


def _residuals(truth: Truth, guesses: Guesses) -> Floats:
    return (truth.targets - guesses.scores[:, 0])[None]


def _squares(truth: Truth, guesses: Guesses) -> Floats:
    residuals = _residuals(truth, guesses)
    return np.square(residuals, out=residuals)


def _sizes(truth: Truth, guesses: Guesses) -> Floats:
    residuals = _residuals(truth, guesses)
    return np.abs(residuals, out=residuals)


def _pinball(truth: Truth, guesses: Guesses) -> Floats:
    residuals = _residuals(truth, guesses)
    return np.maximum(truth.quantile * residuals, (truth.quantile - 1) * residuals)


def _squares_and_spread(truth: Truth, guesses: Guesses) -> Floats:
    targets = truth.targets[0] - truth.targets[0, 0]  # A variance keeps its digits near zero.
    terms = np.empty((3, len(guesses.scores), len(targets)))
    terms[0], terms[1], terms[2] = _squares(truth, guesses)[0], targets, targets**2
    return terms


def only(means: Floats) -> Floats:
    return np.asarray(means[0])


def _root(means: Floats) -> Floats:
    return np.sqrt(only(means))


def _explained(means: Floats) -> Floats:
    return np.asarray(1 - means[0] / (means[2] - means[1] ** 2))


MSE = FromMeans(name="mse", scale="loss", blind_guess="mean", terms=_squares, combine=only)
RMSE = FromMeans(name="rmse", scale="loss", blind_guess="mean", terms=_squares, combine=_root)
MAE = FromMeans(name="mae", scale="loss", blind_guess="median", terms=_sizes, combine=only)
PINBALL = FromMeans(
    name="pinball", scale="loss", blind_guess="quantile", terms=_pinball, combine=only
)
R2 = FromMeans(
    name="r2",
    scale="r2",
    blind_guess="mean",
    higher_is_better=True,
    terms=_squares_and_spread,
    combine=_explained,
)
