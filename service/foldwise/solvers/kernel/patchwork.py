"""Exact kernel ridge on a smoother fit's residuals, patch by patch.

Landmarks cannot resolve anything finer than their spacing. Here every row is a centre, but only
for its own patch, so the time still grows in proportion to the rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.curves import Curves
from foldwise.data.fit import Fit
from foldwise.data.patches import Patches, Tree, patch_kernel
from foldwise.data.sample import Sample
from foldwise.parallel import parallel_map
from foldwise.solvers.kernel.widths import Likelihood, learn_widths
from foldwise.solvers.lapack import solve_definite

_MOST_NOISE = 30  # Past this, the residuals hold too little to be worth storing every row for.
# These keep the model's document short, since it holds every row's inputs.
_MOST_ROWS, _MOST_WEIGHTS = 120_000, 500_000
MOST_INPUTS, _MOST_CELLS = 64, 2_500_000
_DECIMALS = 4  # Of a centre, in widths.


def patched_rows(sample: Sample) -> int:
    return min(len(sample), _MOST_ROWS, _MOST_WEIGHTS // len(sample.targets))


def patch_numbers(sample: Sample, inputs: int) -> int:
    """How many a fit's patches hold."""
    rows = patched_rows(sample)
    return min(rows * min(inputs, MOST_INPUTS), _MOST_CELLS) + rows * len(sample.targets)


def with_patches(
    fits: Sequence[Fit], trainings: Sequence[Ints], smooth: Likelihood, patch_rows: int, seed: int
) -> list[Fit]:
    """The fits share an encoder. Each saw its `trainings`, but for the last, which saw all."""
    trained = np.zeros((len(fits), len(smooth.sample)), dtype=bool)
    for own, positions in zip(trained, [*trainings, np.arange(len(smooth.sample))], strict=True):
        own[positions] = True
    shuffled = np.random.default_rng(seed).permutation(len(smooth.sample))
    kept = shuffled[: patched_rows(smooth.sample)]
    sample, trained, lambdas = smooth.sample.take(kept), trained[:, kept], len(fits[0].weights)
    weights, intercepts = zip(*((fit.weights, fit.intercepts) for fit in fits), strict=True)
    stacked = Fit(fits[0].encoder, np.concatenate(weights), np.concatenate(intercepts))
    residuals = sample.targets - stacked.predict(sample.features, sample.rows)
    residuals = residuals.reshape(len(fits), lambdas, *sample.targets.shape)

    left = np.nan_to_num(residuals[-1, lambdas // 2])
    local = replace(
        smooth, kernel="laplace", sample=sample, targets=left, trend=None, is_local=True
    )
    curves, noise, _ = learn_widths(local, seed)
    if noise > _MOST_NOISE * sample.weights.mean():
        return list(fits)
    curves = _most_telling(curves, sample)
    inputs = curves.apply(sample.features, sample.rows).round(_DECIMALS)
    tree, leaves = _halve(inputs, patch_rows)

    def solve(inside: Ints) -> Floats:
        """fits × λ × outputs × the patch's rows."""
        matrix = patch_kernel(inputs[inside])(inputs[inside])
        matrix.flat[:: len(inside) + 1] += noise / sample.weights[inside]
        own = residuals[..., inside].reshape(len(fits), lambdas * len(sample.targets), len(inside))
        solved = np.zeros_like(own)
        for fit, trains in enumerate(trained[:, inside]):
            if trains.any():
                block, sides = matrix[trains].compress(trains, 1), own[fit].compress(trains, 1)
                solved[fit][:, trains] = solve_definite(block, sides)
        return solved.reshape(*residuals.shape[:3], len(inside))

    centres, solutions = [inputs[inside] for inside in leaves], parallel_map(solve, leaves)
    return [
        replace(fit, patches=Patches(curves, tree, centres, [own[index] for own in solutions]))
        for index, fit in enumerate(fits)
    ]


def _most_telling(curves: Curves, sample: Sample) -> Curves:
    """Where there are too many inputs to keep, those that set rows furthest apart."""
    inputs = curves.apply(sample.features, sample.some(2000).rows)
    spreads = np.abs(inputs - np.median(inputs, axis=0)).mean(axis=0)
    most = min(_MOST_CELLS // len(sample) + 1, MOST_INPUTS)
    kept = np.sort(np.argsort(-spreads, stable=True)[:most])
    return Curves([curves.curves[index] for index in kept.tolist()])


def _halve(inputs: Floats, patch_rows: int) -> tuple[Tree, list[Ints]]:
    """A k-d tree, cut near the median of the most spread input; and each leaf's rows.

    The rows come in random order, so the first of any set are a fair sample of it.
    """
    depth = max(int(np.ceil(np.log2(len(inputs) / patch_rows))), 0)
    columns, cuts = np.zeros(2**depth - 1, np.int64), np.zeros(2**depth - 1)
    nodes = [np.arange(len(inputs))]
    for node in range(len(cuts)):
        rows = nodes[node]
        if len(some := inputs[rows[:1000]]):
            columns[node] = np.abs(some - np.median(some, axis=0)).sum(axis=0).argmax()
            ordered = np.sort(some[:, columns[node]])
            if len(gaps := np.flatnonzero(ordered[1:] > ordered[:-1])):
                gap = gaps[np.abs(gaps + 1 - len(ordered) / 2).argmin()]
                cuts[node] = ordered[gap : gap + 2].mean()
        is_above = inputs[rows, columns[node]] > cuts[node]
        nodes += [rows[~is_above], rows[is_above]]
    # Equal values can keep a leaf from being halved. It then keeps a random share of its rows.
    return Tree(columns, cuts), [rows[: 2 * patch_rows] for rows in nodes[len(cuts) :]]
