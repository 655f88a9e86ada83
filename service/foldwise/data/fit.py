"""The one form that every fitted model takes: a linear function of encoded rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.bases import Basis
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Features
from foldwise.parallel import parallel_map


@dataclass(frozen=True)
class Encoder:
    preparation: Preparation
    basis: Basis | None = None

    def width(self, features: Features) -> int:
        return self.basis.width(features.width) if self.basis else features.width

    def __call__(self, features: Features, rows: Ints) -> Floats:
        prepared = self.preparation.apply(features, rows)
        return self.basis(prepared) if self.basis else prepared


@dataclass(frozen=True)
class Fit:
    """A model at each of several λ."""

    encoder: Encoder
    weights: Floats  # λ × outputs × encoded columns
    intercepts: Floats  # λ × outputs

    def predict(self, features: Features, rows: Ints) -> Floats:
        """λ × outputs × rows."""
        intercepts = self.intercepts.reshape(-1, 1)
        weights = self.weights.reshape(len(intercepts), -1)
        scores = np.empty((len(weights), len(rows)))

        def fill(part: slice) -> None:
            np.add(weights @ self.encoder(features, rows[part]).T, intercepts, out=scores[:, part])

        parallel_map(fill, blocks(len(rows), weights.shape[1] + features.width, at_least=64))
        return scores.reshape(*self.intercepts.shape, len(rows))
