"""LAD reaches the optimum, on ties and at any scale."""

import os

import numpy as np
import pytest

from foldwise.data.sample import Blocks
from foldwise.solvers.lad.family import Lad, LadOptions
from tests import reference
from tests.support import sample_of

KINDS = [
    *("smooth", "integers", "repeated rows", "two values", "indicators"),
    *("wide", "mostly zero", "exact", "wild"),
]


def problem(kind, seed):
    random = np.random.default_rng(seed)
    rows, width = int(random.choice([7, 30, 200, 900])), int(random.integers(1, 9))
    if kind == "wide":
        rows, width = int(random.integers(5, 30)), 40
    x = random.normal(size=(rows, width))
    if kind in ("integers", "two values"):
        x = x.round()
    elif kind == "indicators":
        x = np.hstack([np.eye(k)[random.integers(k, size=rows)] for k in (2, 3, width + 1)])
    y = x @ random.normal(size=x.shape[1]) + (kind != "exact") * random.standard_t(2, rows)
    if kind in ("integers", "indicators"):
        y = y.round()
    elif kind == "two values":
        y = 1.0 * (y > 0)
    elif kind == "mostly zero":
        y *= random.random(rows) < 0.3
    elif kind == "repeated rows":
        again = random.integers(rows // 3, size=rows)
        x, y = x[again], y[again]
    elif kind == "wild":
        x[0] *= 1e3
        y[1] *= 1e4
    weights = random.uniform(0.1, 3, rows) if seed % 2 else np.ones(rows)
    return x, y, weights, float(random.choice([0.5, 0.5, 0.1, 0.8])), seed % 5 != 0


def lad_path(x, y, weights, quantile=0.5, intercept=True):
    sample = sample_of(x, y[None], weights)
    lad = Lad(LadOptions(intercept=intercept, quantile=quantile), False, 0, len(x))
    return sample, lad.train(sample, np.zeros(1))


def objectives(x, y, weights, lambdas, quantile=0.5, intercept=True):
    sample, path = lad_path(x, y, weights, quantile, intercept)
    fit = path.fit(lambdas)
    residuals = y - fit.predict(sample.features, sample.rows)[:, 0]
    losses = np.array([reference.lad_loss(r, weights, quantile) for r in residuals])
    return losses + lambdas / 2 * (fit.weights[:, 0] ** 2).sum(axis=1), path


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "10"))))
@pytest.mark.parametrize("kind", KINDS)
def test_duality_gap_vanishes(kind, seed):
    x, y, weights, quantile, intercept = problem(kind, seed)
    lambdas = np.array([1e6, 1e3, 30, 1, 0.1, 1e-3, 1e-6, 0])
    primal, path = objectives(x, y, weights, lambdas, quantile, intercept)
    low, high, size = 2 * (quantile - 1) * weights, 2 * quantile * weights, weights.sum()

    for optimum in path.optima(lambdas):
        rows, point, strength = optimum.rows, optimum.point, lambdas[optimum.step]
        u, active = np.where(rows.sides > 0, high, low), slice(point.active_count[0])
        u[point.active[active]] = point.multipliers[active] * size
        assert (np.maximum(low - u, u - high) < 1e-8).all()
        assert not intercept or abs(u.sum()) < 1e-9 * size
        pull = x.T @ u
        if strength == 0:
            assert np.abs(pull).max() < 1e-9 * size * np.abs(x).max(initial=1)
        dual = y @ u - (pull @ pull / (2 * strength) if strength else 0)
        slack = 1e-9 * (weights @ np.abs(y)) + 1e-12
        assert primal[optimum.step] - dual == pytest.approx(0, abs=slack)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "4"))))
@pytest.mark.parametrize("kind", KINDS)
def test_warm_solves_equal_cold_ones(kind, seed):
    x, y, weights, quantile, intercept = problem(kind, seed)
    sample, path = lad_path(x, y, weights, quantile, intercept)
    lambdas = np.array([300, 3, 0.01])
    blocks = Blocks.by(np.arange(len(x)) // (1 + seed % 3))
    left_out = path.leave_out(blocks, lambdas)
    for block in set(range(0, len(blocks), 1 + len(blocks) // 10)) - set(left_out.unsafe):
        rest = sample.without(blocks[block]).rows
        fit = lad_path(x[rest], y[rest], weights[rest], quantile, intercept)[1].fit(lambdas)
        expected = fit.predict(sample.features, blocks[block])
        assert left_out.scores[:, :, blocks.slots(block)] == pytest.approx(expected, 1e-6, 1e-6)
    assert len(left_out.unsafe) == 0 or kind in ("wide", "wild") or len(x) < 50


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1, 1e-9), (1e-10, 1), (1e9, 1e12)])
def test_any_scale(x_scale, y_scale):
    x, y, weights, _, _ = problem("smooth", 3)
    lambdas = np.array([0, 0.1, 50])
    best = []
    for strength in lambdas:
        beta, intercept = reference.lad(x, y, weights, strength)
        loss = reference.lad_loss(y - x @ beta[:, 0] - intercept, weights)
        best.append(loss + strength / 2 * (beta**2).sum())
    found, _ = objectives(x * x_scale, y * y_scale, weights, lambdas * x_scale**2 / y_scale)
    assert found / y_scale == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("strength", [0, 1, 100])
def test_unscaled_epoch_column(strength):
    x, y, weights, _, _ = problem("smooth", 4)
    trend = np.linspace(-1, 1, len(x))
    y = y + 3 * trend
    # In these units the trend's penalty is 1e-20 of the others'; 1e-8 is as good.
    beta, intercept = reference.lad(np.column_stack((x, trend * 1e5)), y, weights, strength)
    residuals = y - np.column_stack((x, trend * 1e5)) @ beta[:, 0] - intercept
    best = reference.lad_loss(residuals, weights) + strength / 2 * (beta[:-1] ** 2).sum()
    found, _ = objectives(
        np.column_stack((x, 1.7e12 + trend * 1e10)), y, weights, np.array([strength])
    )
    assert found[0] == pytest.approx(best, rel=1e-8)


def test_intercept_is_the_midpoint_where_it_is_not_unique():
    sample, path = lad_path(np.zeros((4, 1)), np.array([1.0, 2, 10, 30]), np.ones(4))
    assert path.fit(np.ones(1)).predict(sample.features, sample.rows) == pytest.approx(6)
