"""Inputs on which well-known implementations silently go wrong."""

from dataclasses import replace

import numpy as np
import pytest

from tests import reference
from tests.reference import Data
from tests.support import LOO, UNASSESSED, predict, public_table, regression, ridge, select

EPOCH_MS = 1.7e12


def check_precisely(data, lambdas, validation=LOO["validation"], every=1):
    """Unscaled ridge against refits in 80 digits."""
    for strength in lambdas:
        spec = {"models": ridge(strength), "standardize": False, "validation": validation}
        reply = select(data.request(**spec, include=["folds", "predictions"], **UNASSESSED))
        for train, test in reference.splits_of(reply["folds"])[::every]:
            x, y = data.numbers, data.y
            expected = reference.precise_ridge_prediction(x[train], y[train], strength, x[test])
            found = np.array(reply["predictions"]["values"])[test]
            assert found == pytest.approx(expected, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("validation", [{"method": "loo"}, {"folds": 4}])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_unscaled_epoch_milliseconds(place, validation):
    data = regression(place, 60, 4)
    times = EPOCH_MS + np.random.default_rng(0).integers(3e10, size=60)
    data = replace(data, numbers=np.insert(data.numbers, place, times, axis=1))
    check_precisely(data, [1e-3, 10], validation, every=3)


@pytest.mark.parametrize("rows", [6, 24])
@pytest.mark.parametrize("sizes", [[1e16], [1e18, 1e9], [1e25, 1e25, 1e16]])
def test_unscaled_epoch_nanoseconds(sizes, rows):
    data = regression(0, rows, 3)
    times = sizes * (50 + np.random.default_rng(1).random((rows, len(sizes))))
    check_precisely(replace(data, numbers=np.hstack((data.numbers, times))), [0.01], every=2)


@pytest.mark.parametrize("repeated", [False, True])
def test_wide_and_large_with_tiny_lambda(repeated):
    data = regression(1, 12, 20)
    numbers = data.numbers[:, [*range(19), 0 if repeated else 19]] * 1e6
    check_precisely(replace(data, numbers=numbers), [1e-3], every=2)


def test_large_repeated_column_with_tiny_lambda():
    data = regression(2, 30, 3)
    check_precisely(replace(data, numbers=data.numbers[:, [0, 1, 2, 0]] * 1e6), [1e-3], every=3)


def test_wide_with_one_huge_column():
    data = regression(2, 10, 14)
    data.numbers[:, 5] = EPOCH_MS + data.numbers[:, 5] * 1e10
    check_precisely(data, [1e-2])


@pytest.mark.parametrize("validation", [{"method": "loo"}, {"folds": 4}])
def test_column_that_is_zero_but_for_one_cell(validation):
    data = regression(3, 30, 4)
    data.numbers[:, 3] = 1e7 * (np.arange(30) == 0)
    check_precisely(data, [1e-3, 1], validation)


@pytest.mark.parametrize("family", ["ridge", "lasso", "lad"])
@pytest.mark.parametrize("seed", range(3))
def test_one_wild_cell_is_not_hidden_by_standardising(seed, family):
    data = regression(seed, 60, 5)
    data.numbers[7, 1] *= 100
    models = [{"family": family, "lambdas": [0.01, 1, 10]}]
    reply = select(data.request(models=models, include=["folds"], **LOO))
    for candidate in reply["candidates"]:
        refitting_everything = reference.mse(data, candidate, reply["folds"])
        assert candidate["score"] == pytest.approx(refitting_everything, rel=0.02)


def test_wide_data_keeps_the_intercept_in_the_hat_matrix():
    check_precisely(regression(4, 10, 30), [1e-8], every=2)


@pytest.mark.parametrize("family", ["ridge", "lasso", "lad", "kernel_ridge"])
def test_constant_column_contributes_nothing(family):
    data = regression(5, 30)
    padded = replace(data, numbers=np.column_stack((data.numbers, np.full(30, 0.1))))
    model = {"family": family, "lambdas": [0.1]} | ({"sigmas": [2]} if "kernel" in family else {})
    without, added = (select(d.request(models=[model], **UNASSESSED)) for d in (data, padded))
    assert added["selected"]["score"] == pytest.approx(without["selected"]["score"], rel=1e-10)
    assert family == "kernel_ridge" or added["coefficients"][0]["terms"][3]["value"] == 0


def test_column_constant_in_one_fold_only():
    data = regression(6, 30, 4)
    data.numbers[6:, 3] = 0.1
    data = replace(data, extra={"fold": np.arange(30) // 6})
    spec = {"models": ridge(0, 1), "validation": {"fold_column": "fold"}, **UNASSESSED}
    for candidate in select(data.request(**spec))["candidates"]:
        expected = reference.mse(data, candidate, data.extra["fold"].tolist())
        assert candidate["score"] == pytest.approx(expected, rel=1e-9)


def kernel_predictions(data, **spec):
    model = {"family": "kernel_ridge", "lambdas": [0.01], "sigmas": [3]}
    reply = select(data.request(models=[model], include=["model"], **spec, **LOO))
    values = predict({"model": reply["model"], "dataset": data.dataset()})["values"]
    return reply["selected"]["score"], np.array(values)


def test_kernel_predictions_shift_with_the_target():
    data = regression(7)
    (score, values), shifted = map(kernel_predictions, (data, replace(data, y=data.y + 1000)))
    assert shifted[0] == pytest.approx(score, rel=1e-9)
    assert shifted[1] - 1000 == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("columns", [1, 30])
def test_kernel_on_consecutive_epoch_seconds(columns):
    steps = np.arange(80.0)
    x = np.column_stack((steps, np.zeros((80, columns - 1))))
    near, far = (
        kernel_predictions(Data(x + offset, np.sin(steps / 5)), standardize=False)
        for offset in (0, 1.7e9)
    )
    assert far[0] == pytest.approx(near[0], rel=1e-9)
    assert far[1] == pytest.approx(near[1], abs=1e-9)


@pytest.mark.parametrize("method", ["loo", "kfold"])
def test_zero_weight_is_the_same_as_no_row(method):
    data = regression(8, weighted=True, messy=True)
    data.weights[3], data.y[3] = 0, 1e9
    rest = data.take(np.arange(40) != 3)
    with_row, without = (select(d.request(validation={"method": method})) for d in (data, rest))
    for key in "selected", "candidates", "estimate", "coefficients":
        assert with_row[key] == without[key]


def formula(dataset, target, model, **spec):
    request = {"dataset": dataset, "target": target, "models": [model], **UNASSESSED, **spec}
    [found] = select(request)["coefficients"]
    return [found["intercept"], *(term["value"] for term in found["terms"])]


@pytest.mark.parametrize("standardize", [True, False])
def test_longley_certified_values(standardize):
    certified = [
        *(-3482258.63459582, 15.0618722713733, -0.035819179292591, -2.02022980381683),
        *(-1.03322686717359, -0.0511041056535807, 1829.15146461355),
    ]
    found = formula(public_table("nist_longley"), "y", ridge(0)[0], standardize=standardize)
    assert found == pytest.approx(certified, rel=1e-10)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("as_basis", [False, True])
def test_filip_certified_values(as_basis, standardize):
    certified = [
        *(-1467.4896142298, -2772.17959193342, -2316.37108160893, -1127.97394098372),
        *(-354.478233703349, -75.1242017393757, -10.8753180355343, -1.06221498588947),
        *(-0.0670191154593408, -0.00246781078275479, -4.02962525080404e-05),
    ]
    dataset, [model] = public_table("nist_filip"), ridge(0)
    if as_basis:
        model["basis"] = {"kind": "polynomial", "degrees": [10]}
    else:
        y, x = np.array(dataset["data"]).T
        dataset = Data(x[:, None] ** np.arange(1, 11), y).dataset()
    found = formula(dataset, "y", model, standardize=standardize)
    assert found == pytest.approx(certified, rel=1e-6)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("ratio", [1, 0.1], ids=["Wampler1", "Wampler2"])
def test_wampler_certified_values(ratio, standardize):
    powers, certified = np.arange(21.0)[:, None] ** np.arange(6), ratio ** np.arange(6)
    dataset = Data(powers[:, 1:], powers @ certified).dataset()
    found = formula(dataset, "y", ridge(0)[0], standardize=standardize)
    assert found == pytest.approx(certified, rel=2e-9)


def test_stackloss_published_values():
    found = formula(public_table("stackloss"), "stack.loss", {"family": "lad", "lambdas": [0]})
    assert found == pytest.approx([-39.68985507, 0.83188406, 0.57391304, -0.06086957], abs=1e-8)
