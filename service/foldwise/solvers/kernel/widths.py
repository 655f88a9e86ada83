"""A width for each input of a kernel, by the marginal likelihood of a Gaussian process.

The targets' covariance is taken to be s·C, with C = K + Σ aₖAₖ: the kernel, then the noise and any
trend or group effect. With s profiled out and α = C⁻¹y, the negative log likelihood has slope
½ tr((C⁻¹ − ααᵀ/s) ∂C) (Rasmussen and Williams 2006, section 5.4.1). Adam (Kingma and Ba 2015)
follows it on batches of rows, so the time does not grow with the table.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.compiled import compiled_sums
from foldwise.data.arrays import Floats, Ints
from foldwise.data.curves import Curves
from foldwise.data.kernels import KernelName, Rbf
from foldwise.data.sample import Sample
from foldwise.data.shaping import KernelInputs
from foldwise.solvers.lapack import invert_factored, solve_definite

# benchmarks/accuracy.py is the evidence for these.
_BATCH_ROWS = 256
_ROWS_A_STEP, _FEWEST_STEPS, _MOST_STEPS = 25, 20, 70
_RATE = 2.1  # Over the root of the steps.
_POOL_ROWS, _LOCAL_POOL_ROWS = 6000, 20_000
_LEAST_NOISE = 1e-6
_NOISE, _TREND, _GROUP = range(3)  # Among the shares of variance beside the kernel's.


class Widths(NamedTuple):
    """With the kernel's variance as 1."""

    curves: Curves  # The inputs, each divided by its width.
    noise: float  # The best λ, if the model were true.
    trend: Curves | None  # Scaled so that the same λ suits it.


@dataclass(frozen=True)
class Likelihood:
    kernel: KernelName
    inputs: KernelInputs
    sample: Sample
    targets: Floats  # outputs × the sample's rows
    trend: Curves | None = None
    # Over the observations. Rows of one group may be alike for reasons that no new row shares.
    row_groups: Ints | None = None
    # Each batch is then one row's nearest neighbours, which shows the finest structure.
    is_local: bool = False


def step_count(rows: int) -> int:
    return min(max(rows // _ROWS_A_STEP, _FEWEST_STEPS), _MOST_STEPS)


def step_seconds(rows: int, inputs: int) -> float:
    """An inverse, some twenty passes over the batch's matrix, and two for each input."""
    batch = min(rows, _BATCH_ROWS)
    return 1e-4 + batch**2 * (batch * 3e-11 + 1e-8 + inputs * 2e-10)


def pool_bytes(rows: int, inputs: int, trend: int, *, is_local: bool = False) -> float:
    return 8 * min(rows, _LOCAL_POOL_ROWS if is_local else _POOL_ROWS) * (3 * inputs + 2 * trend)


def learn_widths(problem: Likelihood, seed: int) -> Widths:
    random = np.random.default_rng(seed)
    pool = _Pool(problem, random)
    groups, count = problem.inputs.groups, int(problem.inputs.groups[-1]) + 1
    # The logs of 1 / width for each group of inputs, then of the shares of noise, trend and group.
    factor, noise = (3 * pool.unit, 1.0) if problem.is_local else (pool.unit, 0.1)
    logs = np.log([*[factor] * count, noise, 0.3, 0.1])
    # A normal prior keeps the widths together, the more so on few rows, where they could fit noise.
    rows = round(pool.distinct_rows)
    deviation = np.clip((rows / 2800) ** 0.5, 0.5, 1.5) * (2 if problem.kernel == "laplace" else 1)
    pull = pool.batch / rows / deviation**2 / max(len(problem.targets) - 1, 1)

    steps, mean, square = step_count(rows), np.zeros(len(logs)), np.zeros(len(logs))
    for step in range(steps):
        factors, shares = np.exp(logs[groups]), np.exp(logs[count:])
        by_input, by_share = pool.slopes(pool.draw(factors, random), factors, shares)
        prior = pull * (logs[:count] - logs[:count].mean())
        slope = np.nan_to_num(np.append(np.bincount(groups, by_input) + prior, by_share))
        mean, square = 0.8 * mean + 0.2 * slope, 0.95 * square + 0.05 * slope**2
        size = np.sqrt(square / (1 - 0.95 ** (step + 1))) + 1e-8
        rate = _RATE / steps**0.5 * min(1, 2 * (1 - step / steps))
        logs -= rate * mean / (1 - 0.8 ** (step + 1)) / size

    noise, trend_share, group_share = np.exp(logs[count:]).tolist()
    noise += _LEAST_NOISE + group_share * (problem.row_groups is not None)
    return Widths(
        problem.inputs.curves.moved(0.0, np.exp(logs[groups])),
        noise * pool.mean_weight,
        problem.trend and problem.trend.moved(0.0, (trend_share * pool.trend_unit) ** 0.5),
    )


class _Pool:
    """The rows that batches are drawn from."""

    def __init__(self, problem: Likelihood, random: np.random.Generator) -> None:
        sample, self._kernel, self._is_local = problem.sample, problem.kernel, problem.is_local
        size = _LOCAL_POOL_ROWS if problem.is_local else _POOL_ROWS
        drawn = random.permutation(len(sample))[:size]
        positions, weights = _merge_copies(problem, drawn)
        rows, self.batch = sample.rows[positions], min(len(positions), _BATCH_ROWS)
        self.distinct_rows, self.mean_weight = len(sample) * len(rows) / len(drawn), weights.mean()
        self._inputs = inputs = problem.inputs.curves.apply(sample.features, rows)
        self._squares = inputs**2
        self._trend = problem.trend.apply(sample.features, rows) if problem.trend else None
        self._row_groups = None if problem.row_groups is None else problem.row_groups[rows]
        targets = problem.targets[:, positions]
        self._variances = weights.mean() / weights
        targets = targets - np.average(targets, 1, weights, keepdims=True)
        self._targets = targets / (targets.std() or 1)
        self._scale = 0.0
        self._half = np.triu(np.ones((self.batch, self.batch))) - np.eye(self.batch) / 2

        # Times these, two rows are about a width apart, and the trend's variance is 1.
        apart = np.sqrt(3 * inputs.var(axis=0).sum())
        if problem.kernel == "laplace":
            apart = np.abs(inputs - np.roll(inputs, 1, axis=0)).mean(axis=0).sum()
        self.unit = 1 / (float(apart) or 1)
        self.trend_unit = 0.0 if self._trend is None else 1 / (self._trend.var(axis=0).sum() or 1)

    def draw(self, factors: Floats, random: np.random.Generator) -> Ints:
        inputs = self._inputs
        if not self._is_local or self.batch == len(inputs):
            return random.choice(len(inputs), self.batch, replace=False)
        centre, weights = inputs[random.integers(len(inputs))], factors**2
        distances = self._squares @ weights - 2 * (inputs @ (weights * centre))
        return np.argpartition(distances, self.batch)[: self.batch]

    def slopes(self, batch: Ints, factors: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Along the log of each factor, and of each share."""
        inputs, targets = self._inputs[batch] * factors, self._targets.take(batch, axis=1)
        kernel, falls = Rbf(1.0, inputs, self._kernel).with_slopes(inputs)
        effects: dict[int, Floats] = {}
        if self._trend is not None:
            trend = self._trend[batch] * np.sqrt(shares[_TREND] * self.trend_unit)
            effects[_TREND] = trend @ trend.T
        if self._row_groups is not None:
            groups = self._row_groups[batch]
            effects[_GROUP] = shares[_GROUP] * (groups == groups[:, None])
        matrix = sum(effects.values(), kernel) if effects else kernel.copy()
        matrix.flat[:: len(batch) + 1] += (shares[_NOISE] + _LEAST_NOISE) * self._variances[batch]

        solved = solve_definite(matrix, targets)
        scale = float(np.vdot(solved, targets)) / targets.size + 1e-12
        # Neighbourhoods share one scale, or a quiet one would count as much as a lively one.
        self._scale = 0.8 * self._scale + 0.2 * scale if self._is_local and self._scale else scale
        invert_factored(matrix)
        matrix -= np.dot(solved.T / (self._scale * len(targets)), solved)
        matrix *= self._half  # Only one triangle holds the inverse, and stands for both.

        by_share = np.zeros(3)
        by_share[_NOISE] = shares[_NOISE] * matrix.diagonal() @ self._variances[batch]
        for index, effect in effects.items():
            by_share[index] = np.vdot(matrix, effect)
        matrix *= falls
        squared, by_column = self._kernel != "laplace", np.ascontiguousarray(inputs.T)
        steepness = 3 if self._kernel == "matern" else 1
        return -steepness * _weighted_differences(by_column, matrix, squared), by_share


def _merge_copies(problem: Likelihood, positions: Ints) -> tuple[Ints, Floats]:
    """One row for each set of copies, with their weight. Apart, they would show no noise at all."""
    sample = problem.sample.take(positions)
    if problem.row_groups is None:
        return positions, sample.weights
    inputs = problem.inputs.curves.apply(sample.features, sample.rows)
    cells = np.column_stack((problem.row_groups[sample.rows], sample.targets.T, inputs))
    _, first, ids = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    return positions[first], np.bincount(ids, sample.weights).astype(float)


@compiled_sums
def _weighted_differences(by_column: Floats, weights: Floats, squared: bool) -> Floats:
    """For each column, a sum over the pairs of rows above the diagonal."""
    sums = np.zeros(len(by_column))
    for i in range(len(weights)):
        start = i - i % 16  # Below the diagonal are zeros, and whole vectors are quicker.
        line = weights[i, start:]
        for column in range(len(by_column)):
            cell, others, total = by_column[column, i], by_column[column, start:], 0.0
            if squared:
                for j in range(len(line)):
                    total += line[j] * (cell - others[j]) ** 2
            else:
                for j in range(len(line)):
                    total += line[j] * abs(cell - others[j])
            sums[column] += total
    return sums
