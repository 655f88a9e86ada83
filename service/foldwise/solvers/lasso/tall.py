"""The path from the Gram matrix of all the columns, and the same without each block of rows.

Leaving out one row seldom changes the active columns or their signs. The fit is then a ridge fit
to those columns, whose update is in closed form (Sherman and Morrison), and the conditions for an
optimum show whether it was. Any other block is solved again, from the optimum with it.
"""

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks
from foldwise.parallel import parallel_map
from foldwise.solvers.design import Design, gram_of
from foldwise.solvers.lapack import solve_definite
from foldwise.solvers.lasso.active_set import follow
from foldwise.solvers.path import LeftOut, Path

_CONSTANT = 1e-13  # Centring leaves less than this share of a constant column's squares.
_LEAST_REMAINDER = 1e-4  # Of a sum of squares, or of 1 − leverage. Less is too much rounding.


class TallPath(Path):
    def __init__(self, design: Design, gram: Floats, l1_ratio: float) -> None:
        self._design, self._gram, self._l1_ratio = design, gram, l1_ratio

    def fit(self, lambdas: Floats) -> Fit:
        return self._solve(self._gram, lambdas)

    def _solve(self, gram: Floats, lambdas: Floats, near: Floats | None = None) -> Fit:
        """`near` is where to start for the largest λ: outputs × columns."""
        design, width, order = self._design, self._design.width, np.argsort(-lambdas)
        means, centred = design.centred(gram)
        varies = centred.diagonal()[:width] > _CONSTANT * gram.diagonal()[1 : 1 + width]
        if not varies.all():
            centred[:, :width] *= varies
            centred[:width] *= varies[:, None]
        weights = np.empty((len(lambdas), len(gram) - 1 - width, width))
        for output, products in enumerate(centred[width:, :width]):
            start = np.zeros(width) if near is None else near[output]
            weights[order, output] = follow(
                centred, products, lambdas[order], self._l1_ratio, start
            )
        return design.fit(weights, means)

    def leave_out(self, blocks: Blocks, lambdas: Floats) -> LeftOut:
        design, whole = self._design, self.fit(lambdas)
        scores = np.empty((len(lambdas), len(design.sample.targets), len(blocks.positions)))
        changed = np.ones((len(lambdas), len(blocks)), dtype=bool)
        if blocks.are_single_rows:

            def update(part: slice) -> None:
                rows = blocks.positions[part]
                scores[:, :, part], changed[:, part] = self._updated(whole, rows, lambdas)

            parallel_map(update, design.row_blocks(len(blocks)))

        def solve_again(block: int) -> bool:
            """False if the rest of the rows cannot be had by subtraction."""
            steps, own = np.flatnonzero(changed[:, block]), blocks[block]
            columns, others = design.weighted(own)
            rest = self._gram - gram_of(columns, others)
            if (rest.diagonal() < _LEAST_REMAINDER * self._gram.diagonal()).any():
                return False
            fit = self._solve(rest, lambdas[steps], whole.weights[steps[lambdas[steps].argmax()]])
            slopes = fit.weights @ (columns / others[:, :1]).T
            scores[steps, :, blocks.slots(block)] = slopes + fit.intercepts[:, :, None]
            return True

        again = np.flatnonzero(changed.any(axis=0))
        solved = np.array(parallel_map(solve_again, again.tolist()), dtype=bool)
        return LeftOut(scores, unsafe=again[~solved])

    @np.errstate(all="ignore")  # A leverage may be 1, and that row is then solved again.
    def _updated(self, whole: Fit, positions: Ints, lambdas: Floats) -> tuple[Floats, Bools]:
        """Each row's prediction if no sign changes without it; and, λ × rows, where one does."""
        design, sample, width = self._design, self._design.sample, self._design.width
        means, centred = design.centred(self._gram)
        rows, row_weights = design.encoded(positions) - means[:width], sample.weights[positions]
        targets = design.centred_targets(positions) - means[width:, None]
        errors = np.empty((len(lambdas), *targets.shape))
        changed = np.zeros((len(lambdas), len(positions)), dtype=bool)
        for step, output in np.ndindex(errors.shape[:2]):
            l1, beta = self._l1_ratio * lambdas[step], whole.weights[step, output]
            active, idle = np.flatnonzero(beta), np.flatnonzero(beta == 0)
            own, across = rows[:, active], centred[np.ix_(active, idle)]
            matrix = centred[np.ix_(active, active)] + (lambdas[step] - l1) * np.eye(len(active))
            moves = solve_definite(matrix, own) if len(active) else own  # rows × active
            leverages = np.einsum("ij,ij->i", moves, own) + design.intercept / sample.total_weight
            remainders = 1 - row_weights * leverages
            errors[step, output] = (targets[output] - own @ beta[active]) / remainders
            pulls = (row_weights * errors[step, output])[:, None]
            correlations = centred[width + output, idle] - beta[active] @ across
            correlations = correlations - pulls * (rows[:, idle] - moves @ across)
            changed[step] |= ~(
                (remainders > _LEAST_REMAINDER)
                & (pulls * moves / beta[active] < 1).all(axis=1)
                & (np.abs(correlations) <= l1 * (1 + 1e-10)).all(axis=1)
            )
        return sample.targets[:, positions] - errors, changed
