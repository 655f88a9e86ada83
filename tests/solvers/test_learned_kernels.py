"""Other kernels, learned widths, curves and patches, against plain algebra and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import laplacian_kernel

from foldwise.data.curves import Curve, Curves
from foldwise.data.kernels import Rbf
from foldwise.data.sample import Blocks
from foldwise.data.shaping import kernel_inputs, ramps
from foldwise.data.splits import Splits
from foldwise.solvers.kernel import widths
from foldwise.solvers.registry import FAMILIES
from tests import reference
from tests.support import LOO, UNASSESSED, estimated, predict, regression, ridge, sample_of, select

LEARNED = {"family": "kernel_ridge", "widths": "learned"}
KERNELS = {
    "gaussian": lambda a, b, sigma: kernels.RBF(sigma)(a, b),
    "matern": lambda a, b, sigma: kernels.Matern(sigma, nu=1.5)(a, b),
    "laplace": lambda a, b, sigma: laplacian_kernel(a, b, 1 / sigma),
}


def learned(family, data, **options):
    sample, kind = sample_of(data.numbers, data.y[None], data.w), FAMILIES[family]
    return sample, kind(kind.options_type(**options), True, 0, len(data)).learn(sample)


@pytest.mark.parametrize("columns", [3, 40])
@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_equals_scikit_learn(name, columns):
    data, new = regression(0, 80, columns, weighted=True), regression(1, 9, columns)
    model = {"family": "kernel_ridge", "kernel": name, "lambdas": [0.1], "sigmas": [9]}
    spec = {"models": [model | {"intercept": False}], "standardize": False, "include": ["model"]}
    reply = select(data.request(**spec, **UNASSESSED))
    peer = KernelRidge(alpha=0.1, kernel="precomputed")
    peer.fit(KERNELS[name](data.numbers, data.numbers, 9), data.y, sample_weight=data.w)
    expected = peer.predict(KERNELS[name](new.numbers, data.numbers, 9))
    values = predict({"model": reply["model"], "dataset": new.dataset()})["values"]
    assert values == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("name", KERNELS)
def test_the_slopes_are_those_of_the_marginal_likelihood(name):
    data, groups = regression(2, 30, 3, weighted=True), np.arange(30) % 7
    sample = sample_of(data.numbers, np.array([data.y, data.y**2]), data.w)
    inputs, trend = kernel_inputs(sample, ranked=False), ramps(sample, 30)
    problem = widths.Likelihood(name, inputs, sample, sample.targets, trend, groups)
    pool = widths._Pool(problem, np.random.default_rng(0))
    x, a = (own.apply(sample.features, sample.rows) for own in (inputs.curves, trend))
    y = sample.targets - sample.target_means[:, None]

    def loss(logs):
        factors, (noise, share, alike) = np.split(np.exp(logs), [3])
        matrix = KERNELS[name](x * factors, x * factors, 1) + share * pool.trend_unit * a @ a.T
        matrix += alike * (groups == groups[:, None])
        matrix += np.diag((noise + 1e-6) * data.w.mean() / data.w)
        scale = np.vdot(y.T, np.linalg.solve(matrix, y.T)) / y.size
        return (30 * np.log(scale) + np.linalg.slogdet(matrix)[1]) / 2

    logs = np.log([0.5, 0.2, 1.1, 0.3, 0.4, 0.2])
    expected = [(loss(logs + step) - loss(logs - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    found = pool.slopes(np.arange(30), *np.split(np.exp(logs), [3]))
    assert np.concatenate(found) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_learned_widths_predict_about_as_well_as_a_gaussian_process():
    random = np.random.default_rng(3)
    x = random.normal(size=(700, 8))
    y = np.sin(2 * x[:, 0]) * x[:, 1] + 0.1 * random.normal(size=700)
    data, losses = reference.Data(x[:200], y[:200]), {}
    for kind in "shared", "learned":
        models = [{"family": "kernel_ridge", "kernel": "matern", "widths": kind}]
        test = {"dataset": reference.Data(x[200:], y[200:]).dataset()}
        losses[kind] = estimated(select(data.request(models=models, assessment=test)), "mse")
    prior = 1.0 * kernels.Matern(np.ones(8), nu=1.5) + kernels.WhiteKernel(0.1)
    peer = GaussianProcessRegressor(prior).fit(x[:200], y[:200]).predict(x[200:])
    assert losses["learned"] < losses["shared"] / 4
    assert losses["learned"] < 2 * np.mean((peer - y[200:]) ** 2)


@pytest.mark.parametrize("seed", range(20))
def test_curves_are_linear_interpolation(seed):
    random = np.random.default_rng(seed)
    x = np.where(random.random((150, 3)) < 0.1, np.nan, random.normal(size=(150, 3)) * 2)
    curves = [
        Curve(feature, np.sort(random.normal(size=size)), random.normal(size=size), random.normal())
        for feature, size in zip(random.integers(3, size=6), random.integers(1, 6, 6), strict=True)
    ]
    sample = sample_of(x, x.T[:1], np.ones(150))
    expected = [
        np.where(np.isnan(x[:, j]), missing, np.interp(x[:, j], knots, values))
        for j, knots, values, missing in curves
    ]
    assert pytest.approx(np.array(expected)) == Curves(curves).apply(sample.features, sample.rows).T


FOLDS = Blocks.by(np.arange(300) % 4)
SPLITS = {
    "kfold": Splits((FOLDS,)),
    "forward": Splits(
        (Blocks(np.arange(200, 300), np.array([0, 50, 100])),), (np.arange(190), np.arange(240))
    ),
}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("splits", SPLITS.values(), ids=SPLITS)
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("ridge", {"basis": {"kind": "additive"}}),
        ("kernel_ridge", {"widths": "learned", "kernel": "matern", "landmarks": 40}),
        ("kernel_ridge", {"widths": "learned", "trend": "additive", "landmarks": 25}),
    ],
)
def test_shared_gram_matrices_equal_plain_refits(family, options, splits, intercept):
    data, lambdas = regression(4, 300, weighted=True), np.array([0.01, 0.1, 1, 10])
    sample, estimator = learned(family, data, **options, intercept=intercept)
    found = estimator.fit_splits(sample, splits, lambdas)
    encoder = found.whole.encoder
    x = encoder(sample.features, sample.rows)
    if isinstance(basis := encoder.basis, Rbf):  # Then the penalty is αᵀKα.
        root = np.linalg.cholesky(KERNELS[basis.kernel](basis.centres, basis.centres, 1))
        x[:, : len(root)] = np.linalg.solve(root, x[:, : len(root)].T).T
    trainings = [splits.training_positions(300, k) for k in range(len(splits))] + [sample.rows]
    for fit, rows in zip([*found.by_split, found.whole], trainings, strict=True):
        for strength, scores in zip(
            lambdas, fit.predict(sample.features, sample.rows), strict=True
        ):
            beta, b = reference.ridge(
                x[rows], data.y[rows, None], data.w[rows], strength, intercept
            )
            assert scores == pytest.approx((x @ beta + b).T, abs=1e-6)


def test_an_exact_kernel_beside_a_trend_leaves_rows_out_as_refits_do():
    data, lambdas = regression(5, 50, weighted=True), np.array([0.05, 1])
    sample, estimator = learned("kernel_ridge", data, widths="learned", trend="linear")
    inputs, _, trend = estimator.learned[1]
    x, z = (own.apply(sample.features, sample.rows) for own in (inputs, trend))
    kernel = KERNELS["gaussian"](x, x, 1) + z @ z.T
    found = estimator.train(sample, lambdas).leave_out(Blocks.by(sample.rows), lambdas).scores
    for row in 0, 17, 49:
        rest = np.arange(50) != row
        problem = kernel[rest][:, rest], data.y[rest, None], data.w[rest]
        alpha, b = reference.kernel_ridge(*problem, lambdas[0])
        assert found[0, 0, row] == pytest.approx((kernel[row, rest] @ alpha + b).item(), abs=1e-8)


@pytest.mark.parametrize("splits", SPLITS.values(), ids=SPLITS)
def test_each_patch_is_kernel_ridge_on_its_own_splits_residuals(splits):
    data = regression(6, 300, 2, weighted=True, noise=0.1)
    sample, estimator = learned("kernel_ridge", data, widths="learned", landmarks=4, patch_rows=80)
    found = estimator.fit_splits(sample, splits, np.array([1.0]))
    for split, fit in enumerate(found.by_split):
        patches, trains = fit.patches, np.isin(sample.rows, splits.training_positions(300, split))
        smooth = replace(fit, patches=None).predict(sample.features, sample.rows)[0, 0]
        x = patches.curves.apply(sample.features, sample.rows).round(4)
        leaves = patches.tree.leaves(x)
        assert 50 < np.bincount(leaves).min() <= np.bincount(leaves).max() < 100
        for centres, weights in zip(patches.centres, patches.weights, strict=True):
            rows = np.array([(x == centre).all(axis=1).argmax() for centre in centres])
            alpha = weights[0, 0]
            assert not alpha[~trains[rows]].any()
            # At the optimum, every training row's residual is λαᵢ / wᵢ for one λ.
            left = data.y[rows] - smooth[rows] - KERNELS["laplace"](centres, centres, 1) @ alpha
            strengths = (left * data.w[rows])[trains[rows]] / alpha[trains[rows]]
            assert strengths == pytest.approx(np.median(strengths), rel=1e-5)


@pytest.mark.parametrize("validation", [{"folds": 3}, {"method": "loo"}])
@pytest.mark.parametrize("metric", ["mse", "mae"])
def test_a_log_target_equals_refits_and_is_scored_in_its_own_units(metric, validation):
    data = regression(7, 60, weighted=True)
    prices = replace(data, y=np.exp(data.y / 2))
    spec = {"validation": validation, "metric": metric, "include": ["folds", "predictions"]}
    reply = select(prices.request(models=ridge(2, transform="log"), **spec, **UNASSESSED))
    splits, expected = reference.splits_of(reply["folds"]), np.empty(60)
    model, by_rows = {"family": "ridge", "lambda": 2}, "method" in validation
    logs = reference.held_out(data, data.y[:, None] / 2, model, splits, leave_out=by_rows)
    for (_, test), own in zip(splits, logs, strict=True):
        expected[test] = np.exp(own[:, 0])
    if metric == "mse":
        expected *= (data.w @ prices.y) / (data.w @ expected)
    assert reply["predictions"]["values"] == pytest.approx(expected, rel=1e-9)
    assert reply["coefficients"] is None


def test_the_final_log_model_is_unbiased_too():
    data = regression(8, 3000, 1, noise=1)
    prices = replace(data, y=np.exp(data.y / 2))
    reply = select(prices.request(models=ridge(transform="log"), include=["model"], **LOO))
    values = predict({"model": reply["model"], "dataset": prices.dataset()})["values"]
    assert np.mean(values) == pytest.approx(prices.y.mean(), rel=0.005)
