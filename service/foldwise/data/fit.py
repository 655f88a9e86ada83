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

    def __getitem__(self, steps: slice) -> "Fit":
        return Fit(self.encoder, self.weights[steps], self.intercepts[steps])

    def predict(self, features: Features, rows: Ints, out: Floats | None = None) -> Floats:
        """λ × outputs × rows."""
        lambdas, outputs, width = self.weights.shape
        weights, intercepts = self.weights.reshape(-1, width), self.intercepts[:, :, None]
        scores = np.empty((lambdas, outputs, len(rows))) if out is None else out

        def fill(part: slice) -> None:
            products = weights @ self.encoder(features, rows[part]).T
            np.add(products.reshape(lambdas, outputs, -1), intercepts, out=scores[:, :, part])

        parallel_map(fill, blocks(len(rows), len(weights) + width + features.width, at_least=64))
        return scores
