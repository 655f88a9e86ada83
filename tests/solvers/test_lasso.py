"""The lasso's solvers against scikit-learn, the duality gap and refits."""

import os

import numpy as np
import pytest

from foldwise.data.sample import Blocks
from foldwise.solvers.lasso.family import Lasso, LassoOptions
from tests import reference
from tests.support import regression, sample_of

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "60")))
TALL, SQUARE, WIDE = (80, 12), (30, 40), (25, 260)


def estimator(rows, **options):
    return Lasso(LassoOptions(**options), False, 0, rows)


def solve(x, y, w, lambdas, **options):
    """λ × columns, and the intercepts."""
    fit = estimator(len(x), **options).fit(sample_of(x, y[None], w), np.array(lambdas, float))
    weights = fit.weights[:, 0]
    return weights, fit.intercepts[:, 0] - weights @ fit.encoder.preparation.centre


def relative_gap(x, y, w, beta, strength, l1_ratio, intercept):
    """The elastic net is a lasso with more rows, whose scaled residuals are a dual point."""
    x, y = (np.sqrt(w) * (v - np.average(v, 0, w) * intercept).T for v in (x, y))
    l1, l2, residuals = l1_ratio * strength, (1 - l1_ratio) * strength, y - beta @ x
    squares = residuals @ residuals + l2 * beta @ beta
    scale = l1 / max(l1, np.abs(x @ residuals - l2 * beta).max())
    primal = squares / 2 + l1 * np.abs(beta).sum()
    return (primal - scale * residuals @ y + scale**2 * squares / 2) / (y @ y)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.02])
@pytest.mark.parametrize("shape", [TALL, SQUARE, WIDE])
def test_coefficients_equal_scikit_learn(shape, l1_ratio, intercept):
    data, lambdas = regression(1, *shape, weighted=True), [3, 1000, 0.5, 30]
    x = data.numbers + 0.3
    found = solve(x, data.y, data.w, lambdas, l1_ratio=l1_ratio, intercept=intercept)
    for strength, beta, constant in zip(lambdas, *found, strict=True):
        expected = reference.lasso(x, data.y, data.w, strength, intercept, l1_ratio)
        assert beta == pytest.approx(expected[0][:, 0], abs=1e-8)
        assert constant == pytest.approx(expected[1], abs=1e-8)
        assert np.array_equal(beta == 0, expected[0][:, 0] == 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_duality_gap_certifies_awkward_problems(seed):
    random = np.random.default_rng(seed)
    rows, width = random.choice([3, 12, 40, 150]), random.choice([6, 30, 120, 300])
    x = random.normal(size=(rows, width))
    kind = seed % 5
    if kind == 1:
        x = x.cumsum(axis=1) + 30 * random.normal(size=(rows, 1))  # Like spectra.
    elif kind == 2:
        x = 1.0 * (x > 0.8)  # With many ties.
    elif kind == 3:
        x *= 10 ** random.uniform(-2, 2, width)
    x[:, 1], x[:, 2], x[:, 3], x[:, 4] = x[:, 0], 7.0, -x[:, 0], (x[:, 0] + x[:, 5]) / 2
    y = x[:, :8] @ random.normal(size=min(width, 8)) + random.normal(size=rows) * (kind != 4)
    y = y.round() + np.arange(rows) % 2 / 2 if kind == 2 else y
    w = random.uniform(0.1, 3, rows) if random.random() < 0.5 else np.ones(rows)
    options = {"l1_ratio": random.choice([1, 1, 0.9, 0.05]), "intercept": random.random() < 0.7}
    top = estimator(rows, **options).lambda_range(sample_of(x, y[None], w)).high
    lambdas = top * np.logspace(0, -6, random.choice([2, 25]))

    path, _ = solve(x, y, w, lambdas, **options)
    assert not path[0].any()
    for strength, beta in zip(lambdas, path, strict=True):
        assert relative_gap(x, y, w, beta, strength, **options) < 1e-9
    if options["intercept"]:
        assert not path[:, 2].any()
    if options["l1_ratio"] == 1:
        assert not path[:, [1, 3]].any(), "of copies, only the first is kept"


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_the_grid_starts_at_the_least_lambda_that_zeroes_everything(shape):
    data = regression(2, *shape, weighted=True)
    problem = data.numbers, data.y, data.w
    sample = sample_of(data.numbers, data.y[None], data.w)
    top = estimator(len(data), l1_ratio=0.4).lambda_range(sample).high
    path, _ = solve(*problem, [top, top * (1 - 1e-6)], l1_ratio=0.4)
    assert np.count_nonzero(path, axis=1).tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize("shape", [TALL, SQUARE, WIDE])
def test_extreme_penalties_give_least_squares_or_the_mean(shape, l1_ratio):
    data = regression(3, *shape)
    x, y, w = data.numbers, data.y, data.w
    path, constants = solve(x, y, w, [1e200, 1e-9, 1e-12, 1e-14, 1e-16, 1e-200], l1_ratio=l1_ratio)
    beta, constant = reference.ridge(x, y[:, None], w, 0)
    assert not path[0].any()
    # With more active columns than rows, rounding swamps a tiny λ₂. That must fail, not mislead.
    solved = np.isfinite(constants[1:])
    assert solved[0] if l1_ratio < 1 and shape != TALL else solved.all()
    for fitted in (path @ x.T + constants[:, None])[1:][solved]:
        assert fitted == pytest.approx((x @ beta + constant)[:, 0], abs=1e-6)


@pytest.mark.parametrize("group", [1, 4])
@pytest.mark.parametrize(("l1_ratio", "intercept"), [(1, True), (1, False), (0.5, True)])
@pytest.mark.parametrize("shape", [TALL, SQUARE])
def test_leaving_out_equals_refits(shape, l1_ratio, intercept, group):
    data, lambdas = regression(4, *shape, weighted=True, noise=3), np.array([5, 0.1, 300, 40, 1])
    targets, rows = np.array([data.y, np.sign(data.y)]), np.arange(len(data))
    sample, blocks = sample_of(data.numbers, targets, data.w), Blocks.by(rows[::-1] // group)
    own = estimator(len(data), l1_ratio=l1_ratio, intercept=intercept)
    found = own.train(sample, lambdas).leave_out(blocks, lambdas)
    assert not len(found.unsafe)
    for block in range(len(blocks)):
        fit = own.fit(sample.without(blocks[block]), lambdas)
        expected = fit.predict(sample.features, blocks[block])
        assert found.scores[:, :, blocks.slots(block)] == pytest.approx(expected, abs=1e-8)
