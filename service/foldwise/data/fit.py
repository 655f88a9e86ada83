"""The one form that every fitted model takes: a linear function of encoded rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.curves import Curves
from foldwise.data.kernels import Rbf
from foldwise.data.patches import Patches
from foldwise.data.polynomial import Polynomial
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Features
from foldwise.data.seasons import Seasonal
from foldwise.parallel import parallel_map

Basis = Polynomial | Rbf | Seasonal


@dataclass(frozen=True)
class Encoder:
    preparation: Preparation | Curves
    basis: Basis | None = None

    def width(self, features: Features) -> int:
        prepared = self.preparation.width(features)
        return self.basis.width(prepared) if self.basis else prepared

    def sources(self, features: Features) -> Ints:
        """The feature that each prepared column comes from."""
        if isinstance(self.preparation, Curves):
            return np.array([curve.feature for curve in self.preparation.curves])
        widths = np.append(np.ones(len(features.numeric), np.int64), features.level_counts)
        return np.arange(features.count).repeat(widths)

    def __call__(self, features: Features, rows: Ints) -> Floats:
        prepared = self.preparation.apply(features, rows)
        return self.basis(prepared) if self.basis else prepared


@dataclass(frozen=True)
class Fit:
    """A model at each of several λ."""

    encoder: Encoder
    weights: Floats  # λ × outputs × encoded columns
    intercepts: Floats  # λ × outputs
    patches: Patches | None = None
    log_ceiling: float | None = None  # If set, all that gives the target's log, up to this.

    def __getitem__(self, steps: slice) -> "Fit":
        linear = self.weights[steps], self.intercepts[steps]
        return Fit(self.encoder, *linear, self.patches and self.patches[steps], self.log_ceiling)

    def predict(self, features: Features, rows: Ints, out: Floats | None = None) -> Floats:
        """λ × outputs × rows."""
        lambdas, outputs, width = self.weights.shape
        weights, intercepts = self.weights.reshape(-1, width), self.intercepts[:, :, None]
        scores = np.empty((lambdas, outputs, len(rows))) if out is None else out

        def fill(part: slice) -> None:
            products = weights @ self.encoder(features, rows[part]).T
            np.add(products.reshape(lambdas, outputs, -1), intercepts, out=scores[:, :, part])

        parallel_map(fill, blocks(len(rows), len(weights) + width + features.width, at_least=64))
        if self.patches:
            self.patches.add_to(scores, features, rows)
        return undo_log(scores, self.log_ceiling)


def undo_log(scores: Floats, ceiling: float | None) -> Floats:
    """In place. With no ceiling, the scores are not logs."""
    if ceiling is not None:
        np.exp(np.minimum(scores, ceiling, out=scores), out=scores)
    return scores
