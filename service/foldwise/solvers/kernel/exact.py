"""The exact kernel ridge path. Leaving out row i changes its residual to αᵢ / (K + λ)⁻¹ᵢᵢ."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks
from foldwise.solvers.design import Design
from foldwise.solvers.dual import Dual
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.path import LeftOut, Path
from foldwise.solvers.shifted import Shifted


class KernelPath(Path):
    """The design's centres are its own rows. Any further columns add a linear kernel."""

    def __init__(self, design: Design) -> None:
        kernel, trend = np.split(design.encoded(slice(None)), [len(design.sample)], axis=1)
        if trend.size:
            kernel = kernel + trend @ trend.T
        self._dual = Dual(design, kernel, lambda own: np.concatenate((own, own @ trend), axis=2))
        self._system = Shifted(self._dual.matrix)

    def fit(self, lambdas: Floats) -> Fit:
        return self._dual.fit(self._system.solve(self._dual.targets, lambdas))

    def leave_out(self, blocks: Blocks, lambdas: Floats) -> LeftOut | None:
        dual = self._dual
        if not blocks.are_single_rows:
            return SpectralPath(dual.spectrum()).leave_out(blocks, lambdas)
        slack = self._inverse_diagonals(lambdas)
        residuals = self._system.solve(dual.targets, lambdas) / (slack * dual.roots)[:, None]
        scores = dual.design.sample.targets - residuals
        return LeftOut(scores.take(blocks.positions, axis=2), np.arange(0))

    def effective_df(self, lambdas: Floats) -> Floats:
        traces: Floats = self._inverse_diagonals(lambdas).sum(axis=1)
        return len(self._dual.roots) - lambdas * traces

    def _inverse_diagonals(self, lambdas: Floats) -> Floats:
        """Of (K + λ)⁻¹ without the intercept's direction: λ × rows."""
        intercepts = self._dual.shares / (self._dual.intercept_eigenvalue + lambdas[:, None])
        return self._system.inverse_diagonals(lambdas) - intercepts
