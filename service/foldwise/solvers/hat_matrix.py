"""Leaving rows out of a penalised least-squares fit without fitting again.

With hat matrix H and residuals r, a block B left out has residuals (I − H)_BB⁻¹ r_B; for one row,
rᵢ / (1 − hᵢᵢ). Where the fit can interpolate, both I − H and r vanish with λ. They are then built
from 1 / (S² + λ) directly, with their common factor λ cancelled, and nothing is subtracted.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Bools, Floats, Ints, blocks
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks
from foldwise.parallel import parallel_map
from foldwise.solvers import block_solve
from foldwise.solvers.path import LeftOut, Path
from foldwise.solvers.spectrum import Spectrum, times


@dataclass(frozen=True)
class SpectralPath(Path):
    spectrum: Spectrum
    # An RBF basis has a column for each row, which must leave with it.
    column_for_each_row: bool = False

    def fit(self, lambdas: Floats) -> Fit:
        return self.spectrum.fit(self.spectrum.projections * self._inverses(lambdas)[:, None])

    def effective_df(self, lambdas: Floats) -> Floats:
        return self._inverses(lambdas) @ self.spectrum.eigenvalues + self.spectrum.design.intercept

    def leave_out(self, blocks: Blocks, lambdas: Floats) -> LeftOut | None:
        if blocks.are_single_rows:
            return self._leave_out_rows(blocks.positions, lambdas)
        return None if self.column_for_each_row else self._leave_out_blocks(blocks, lambdas)

    def _inverses(self, lambdas: Floats) -> Floats:
        return 1 / (self.spectrum.eigenvalues + lambdas[:, None])

    def _gains(self, lambdas: Floats) -> tuple[Floats, float]:
        """g and c in I − H = c·(I − vvᵀ) + U diag(g) Uᵀ, where v is the intercept's direction."""
        if self.spectrum.interpolates:
            return self._inverses(lambdas), 0.0
        return -self._inverses(lambdas) * self.spectrum.eigenvalues, 1.0

    def _row_terms(self, positions: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """For these rows: √w, v, the targets, and the targets centred and weighted."""
        design, sample = self.spectrum.design, self.spectrum.design.sample
        roots, targets = np.sqrt(sample.weights[positions]), sample.targets.take(positions, axis=1)
        constant = roots * (design.intercept / np.sqrt(sample.total_weight))
        return roots, constant, targets, (targets - design.target_centre[:, None]) * roots

    def _leave_out_rows(self, positions: Ints, lambdas: Floats) -> LeftOut:
        spectrum = self.spectrum
        gains, identity = self._gains(lambdas)
        pulls = spectrum.projections * gains[:, None]
        scores = np.empty((len(lambdas), len(spectrum.projections), len(positions)))
        unsafe = np.zeros(len(positions), dtype=bool)

        def fill(part: slice) -> None:
            roots, constant, targets, centred = self._row_terms(positions[part])
            left = spectrum.left(positions[part])
            residuals = times(pulls, left.T)
            slack = gains @ np.square(left, out=left).T
            if self.column_for_each_row:
                unsafe[part] = self._drop_own_columns(positions[part], lambdas, residuals, slack)
            bases = centred * identity, (1 - constant**2) * identity
            least = _divide(targets, roots, residuals, slack, *bases, scores, part.start)
            unsafe[part] |= ~(least > spectrum.least_slack * identity)

        cells = max(spectrum.design.width, pulls.shape[0] * pulls.shape[1])
        parallel_map(fill, blocks(len(positions), 2 * cells, at_least=256))
        return LeftOut(scores, np.flatnonzero(unsafe))

    def _drop_own_columns(
        self, positions: Ints, lambdas: Floats, residuals: Floats, slack: Floats
    ) -> Bools:
        """Amend both for the constraint βᵢ = 0, a rank-one change. Returns the unsafe rows."""
        spectrum, inverses = self.spectrum, self._inverses(lambdas)
        sample = spectrum.design.sample
        left = spectrum.left(slice(None))
        # The basis is symmetric, so a row's encoding is also its column.
        own = spectrum.design.encoded(positions)
        own -= (own @ sample.weights / sample.total_weight)[:, None] * spectrum.design.intercept
        loadings = (own * np.sqrt(sample.weights)) @ left
        freedom = 1 - inverses @ (loadings**2).T  # λ (XᵀX + λ)⁻¹ᵢᵢ
        coupling = inverses @ (left[positions] * loadings).T
        gain = coupling / freedom * (1 if spectrum.interpolates else lambdas[:, None])
        residuals += gain[:, None] * times(spectrum.projections * inverses[:, None], loadings.T)
        slack += gain * coupling
        return np.asarray(~(freedom.min(axis=0) > 1e-6))

    def _leave_out_blocks(self, groups: Blocks, lambdas: Floats) -> LeftOut:
        spectrum = self.spectrum
        gains, identity = self._gains(lambdas)
        pulls = spectrum.projections * gains[:, None]
        scores = np.empty((len(lambdas), len(spectrum.projections), len(groups.positions)))
        least = np.empty(len(groups))

        def fill(run: range) -> None:
            starts = groups.starts[run.start : run.stop + 1]
            slots = slice(starts[0], starts[-1])
            roots, constant, targets, centred = self._row_terms(groups.positions[slots])
            left = spectrum.left(groups.positions[slots])
            residuals = times(pulls, left.T) + centred * identity
            # The intercept is one more direction, never shrunk.
            left = np.column_stack((left, constant))
            all_gains = np.column_stack((gains, np.full(len(gains), -identity)))
            if len(run) == 1:
                least[run.start] = block_solve.one(left, all_gains, identity, residuals)
            else:
                solved = block_solve.many(left, all_gains, identity, starts - starts[0], residuals)
                least[run.start : run.stop] = solved
            scores[:, :, slots] = targets - residuals / roots

        parallel_map(fill, block_solve.runs(groups))
        return LeftOut(scores, np.flatnonzero(~(least > spectrum.least_slack * identity)))


@compiled
def _divide(
    targets: Floats,
    roots: Floats,
    residuals: Floats,
    slack: Floats,
    base_residuals: Floats,
    base_slack: Floats,
    scores: Floats,
    start: int,
) -> Floats:
    """Write the left-out predictions from `start` on. Returns each row's least slack."""
    rows = len(roots)
    least = np.full(rows, np.inf)
    for step in range(len(slack)):
        room = slack[step]
        for i in range(rows):
            room[i] += base_slack[i]
            least[i] = room[i] if room[i] < least[i] else least[i]
        for output in range(len(targets)):
            out, own = scores[step, output, start : start + rows], residuals[step, output]
            for i in range(rows):
                residual = own[i] + base_residuals[output, i]
                out[i] = targets[output, i] - residual / (room[i] * roots[i])
    return least
