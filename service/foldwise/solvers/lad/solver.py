"""LAD along λ: the design whitened, and y perturbed so that no two rows tie."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, blocks
from foldwise.data.fit import Fit
from foldwise.data.kernels import Rbf
from foldwise.data.sample import Blocks
from foldwise.parallel import parallel_map
from foldwise.solvers.design import Design
from foldwise.solvers.factorise import factorise
from foldwise.solvers.lad.leave_out import predict_left_out
from foldwise.solvers.lad.path import approach, solve
from foldwise.solvers.lad.state import Penalty, Point, Rows, Targets, copy_point, copy_rows
from foldwise.solvers.path import LeftOut, Path

# All relative to a typical residual of 1 and a total weight of 1.
_PERTURBATION = 1e-10  # Far above rounding, so that pivots never tie; undone at the end.
_LEAST_CURVATURE = 1e-12
_TOLERANCE = 1e-13


def centre_and_scale(target: Floats, intercept: bool) -> tuple[float, float]:
    """The median, and a typical distance from it that neither outliers nor ties distort."""
    middle = len(target) // 2
    centre = float(np.partition(target, middle)[middle]) if intercept else 0.0
    distances = np.abs(target[target != centre] - centre)
    middle = len(distances) // 2
    return centre, float(np.partition(distances, middle)[middle]) if len(distances) else 1.0


@dataclass(frozen=True)
class Optimum:
    step: int  # Which λ.
    theta: Floats
    rows: Rows
    point: Point
    penalty: Penalty
    curvature: float


class LadPath(Path):
    def __init__(self, design: Design, quantile: float) -> None:
        self._sample = sample = design.sample
        self._spectrum = spectrum = factorise(design, 0)
        shares = sample.weights / sample.total_weight
        first = int(design.intercept)
        # Without an intercept or a feature, one column of zeros keeps the problem well formed.
        self._columns = np.zeros((max(first + len(spectrum.eigenvalues), 1), len(sample)))
        self._columns[:first] = 1
        self._slopes = slice(first, first + len(spectrum.eigenvalues))
        for part in design.row_blocks(len(sample)):
            self._columns[self._slopes, part] = spectrum.left(part).T / np.sqrt(shares[part])
        self._bounds = 2 * (quantile - 1) * shares, 2 * quantile * shares

        self._centre, self._scale = centre_and_scale(sample.targets[0], design.intercept)
        exact = (sample.targets[0] - self._centre) / self._scale
        noise = np.random.default_rng(0).uniform(-1, 1, len(exact))
        perturbed = exact + _PERTURBATION * noise * (1 + np.abs(exact) / 100)
        squares = np.einsum("ji,ji->i", self._columns, self._columns)
        self._leverages = squares * shares
        reach = 1 / np.sqrt(np.maximum(squares, 1e-100))
        self._targets = Targets(exact, perturbed, reach, design.intercept)

    def fit(self, lambdas: Floats) -> Fit:
        thetas = np.empty((len(lambdas), 1, len(self._columns)))
        for optimum in self.optima(lambdas):
            thetas[optimum.step] = optimum.theta * self._scale
        spectrum = self._spectrum
        scaling = np.sqrt(self._sample.total_weight) / spectrum.eigenvalues
        fit = spectrum.fit(thetas[:, :, self._slopes] * scaling)
        if not spectrum.design.intercept:
            return fit
        shift = thetas[:, :, 0] + (self._centre - spectrum.design.target_centre)
        return Fit(fit.encoder, fit.weights, fit.intercepts + shift)

    def leave_out(self, groups: Blocks, lambdas: Floats) -> LeftOut | None:
        if isinstance(self._spectrum.design.encoder.basis, Rbf):
            return None  # A row's own column would have to leave with it.
        scores = np.empty((len(lambdas), 1, len(self._sample)))
        for optimum in self.optima(lambdas):
            scores[optimum.step, 0] = self._left_out_at(optimum, groups)
        unsafe = ~np.isfinite(scores).all(axis=(0, 1))
        unsafe = np.logical_or.reduceat(unsafe, groups.starts[:-1])
        if self._penalty(float(lambdas.min())).diagonal[self._slopes].min(initial=1) < 1e-7:
            # A block that alone sees some direction leaves only a negligible penalty to fix it.
            leverages = np.add.reduceat(self._leverages[groups.positions], groups.starts[:-1])
            unsafe |= leverages > 1 - 1e-6
        return LeftOut(scores * self._scale + self._centre, np.flatnonzero(unsafe))

    def _left_out_at(self, optimum: Optimum, groups: Blocks) -> Floats:
        state = optimum.rows, optimum.point, optimum.penalty, self._targets, optimum.curvature

        def predict(part: slice) -> Floats:
            starts = groups.starts[part.start : part.stop + 1]
            return predict_left_out(*state, groups.positions, starts)

        parts = blocks(len(groups), 1 << 10, at_least=len(groups) // 16)
        return np.concatenate(parallel_map(predict, parts))

    def optima(self, lambdas: Floats) -> Iterator[Optimum]:
        """From the largest λ down, each starting from the last. Its arrays are then reused."""
        width, targets = len(self._columns), self._targets
        sides = np.where(targets.perturbed > 0, 1.0, -1.0)
        cold_rows = Rows(self._columns, *self._bounds, targets.perturbed, sides)
        gradient = -self._columns @ np.where(sides > 0, cold_rows.high, cold_rows.low)
        slots, count = np.zeros(width, np.int64), np.zeros(1, np.int64)
        cold_point = Point(np.zeros(width), gradient, slots, np.zeros(width), count)

        warm = False
        for step in np.argsort(-lambdas, kind="stable").tolist():
            if not warm:
                rows, point = copy_rows(cold_rows), copy_point(cold_point)
                previous, curvature = np.zeros(width), 0.5
            penalty = self._penalty(lambdas[step])
            point.gradient[:] += (penalty.diagonal - previous) * point.theta
            previous = penalty.diagonal
            curvature = approach(rows, point, penalty, curvature)
            theta = solve(rows, point, penalty, targets)
            warm = bool(np.isfinite(theta[0]))
            yield Optimum(step, theta, rows, point, penalty, curvature)

    def _penalty(self, strength: float) -> Penalty:
        diagonal = np.zeros(len(self._columns))
        slopes = np.minimum(strength * self._scale / self._spectrum.eigenvalues, 1e100)
        diagonal[self._slopes] = slopes
        floor = max(_LEAST_CURVATURE, 1e-6 * slopes.min(initial=1e6))
        return Penalty(diagonal, 1 / np.sqrt(np.maximum(diagonal, floor)), _TOLERANCE)
