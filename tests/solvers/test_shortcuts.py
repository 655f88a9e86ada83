"""Each family's fast paths against plain refits. A new family is picked up from the registry."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import QuantileRegressor, Ridge

from foldwise import parallel
from foldwise.selection import held_out
from foldwise.solvers.registry import FAMILIES
from tests import reference
from tests.support import LOO, UNASSESSED, codes, predict, regression, ridge, sample_of, select

TALL, WIDE, LONG = (36, 3), (14, 25), (150, 3)
ROUTES = {
    "rows": ({"method": "loo"}, TALL),
    "rows of a wide table": ({"method": "loo"}, WIDE),
    "small groups": ({"method": "loo", "group_by": "g"}, TALL),
    "groups of a wide table": ({"method": "loo", "group_by": "g"}, WIDE),
    "large groups": ({"method": "loo", "group_by": "g"}, LONG),
    "many folds": ({"folds": 7}, TALL),
    "folds of a wide table": ({"folds": 3}, WIDE),
}


def own_fit(family, x, y, w, strength, intercept):
    estimator = family(family.options_type(intercept=intercept), False, 0, len(x))
    fit = estimator.fit(sample_of(x, y.T.copy(), w), np.array([strength], float))
    weights = fit.weights[0].T
    return weights, fit.intercepts[0] - fit.encoder.preparation.centre @ weights


# Until a linear family has a plain refit of its own, its shortcuts are held to its single fits.
for name, family in FAMILIES.items():
    reference.SOLVERS.setdefault(name, partial(own_fit, family))


def grid(family, **options):
    widths = {"sigmas": [4.0]} if "sigmas" in FAMILIES[family].options_type.model_fields else {}
    return {"family": family, "lambdas": [0.03, 1, 5, 30], **widths, **options}


def check(data, model, validation, standardize=True):
    spec = {"models": [model], "validation": validation, "standardize": standardize}
    reply = select(data.request(**spec, include=["folds"], **UNASSESSED))
    for candidate in reply["candidates"]:
        leave_out = validation.get("method") == "loo"
        expected = reference.mse(data, model | candidate, reply["folds"], standardize, leave_out)
        tolerance = 1e-6 if model["family"] == "lad" else 1e-8
        assert candidate["score"] == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    ("intercept", "standardize"), [(True, True), (True, False), (False, False)]
)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("family", FAMILIES)
def test_route_equals_refits(family, route, intercept, standardize):
    validation, shape = ROUTES[route]
    data = regression(2, *shape, weighted=intercept, messy=standardize)
    if "group_by" in validation:
        count = 3 if shape == LONG else 6
        data = replace(data, extra={"g": np.arange(len(data)) ** 2 % 11 % count})
    check(data, grid(family, intercept=intercept), validation, standardize)


@pytest.mark.parametrize("validation", [{"method": "loo"}, {"folds": 3}, {"method": "holdout"}])
@pytest.mark.parametrize(
    "basis", [{"kind": "polynomial", "degrees": [1, 3]}, {"kind": "rbf", "sigmas": [0.5, 3]}]
)
@pytest.mark.parametrize("family", ["ridge", "lasso", "lad"])
def test_bases_equal_refits(family, basis, validation):
    data = regression(3, 24, 2, weighted=True, messy=True)
    check(data, grid(family, basis=basis, lambdas=[0.05, 2]), validation)


@pytest.mark.parametrize("validation", [{"method": "loo"}, {"folds": 4}])
def test_least_norm_solution_at_zero(validation):
    check(regression(4, *WIDE, weighted=True), ridge(0)[0], validation)


@pytest.mark.parametrize("quantile", [0.1, 0.75])
def test_quantiles_equal_refits(quantile):
    data, model = regression(5, 41, weighted=True), grid("lad", quantile=quantile)
    reply = select(data.request(models=[model], metric="mse", include=["folds"], **LOO))
    for candidate in reply["candidates"]:
        expected = reference.mse(data, model | candidate, reply["folds"], leave_out=True)
        assert candidate["score"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (ridge(3)[0], Ridge(alpha=3)),
        (
            {"family": "lad", "lambdas": [0], "quantile": 0.3},
            QuantileRegressor(quantile=0.3, alpha=0),
        ),
        (
            {"family": "kernel_ridge", "lambdas": [0.1], "sigmas": [2], "intercept": False},
            KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / 8),
        ),
    ],
)
def test_final_model_equals_scikit_learn(model, peer):
    data, new = regression(6, 400, 5, weighted=True), regression(7, 20, 5)
    reply = select(data.request(models=[model], standardize=False, include=["model"], **UNASSESSED))
    expected = peer.fit(data.numbers, data.y, sample_weight=data.w).predict(new.numbers)
    values = predict({"model": reply["model"], "dataset": new.dataset()})["values"]
    assert values == pytest.approx(expected, abs=1e-8)


def test_landmarks_equal_a_plain_restricted_fit():
    data = regression(8, 200, weighted=True)
    model = {"family": "kernel_ridge", "lambdas": [0.1], "sigmas": [1.5], "landmarks": 30}
    reply = select(data.request(models=[model], include=["model", "predictions"], **LOO))
    centres = np.array(reply["model"]["members"][0]["basis"]["centres"])
    whitener = np.linalg.inv(np.linalg.cholesky(reference.rbf(centres, centres, 1.5))).T
    columns = reference.rbf(reference.prepare(data, slice(None), True), centres, 1.5) @ whitener

    assert len(centres) == 30
    assert "kernel_approximated" in codes(reply)
    for row in range(0, 200, 17):
        rest = np.arange(200) != row
        beta, intercept = reference.ridge(columns[rest], data.y[rest, None], data.w[rest], 0.1)
        expected = (columns[row] @ beta + intercept).item()
        assert reply["predictions"]["values"][row] == pytest.approx(expected, abs=1e-8)


def test_landmarks_at_the_row_count_are_exact():
    exact, many = (
        select(regression(9).request(models=[grid("kernel_ridge", **more)], **LOO))
        for more in ({}, {"landmarks": 40})
    )
    assert exact["candidates"] == many["candidates"]
    assert "kernel_approximated" not in codes(many)


def test_answer_does_not_depend_on_the_cores():
    request = regression(10, 2500, 60, messy=True).request(
        models=[*ridge(), grid("lasso"), grid("lad"), grid("kernel_ridge", landmarks=50)],
        assessment={"folds": 2},
    )
    replies = []
    for cores in 3, 1:
        parallel.use_cores(cores)
        replies.append(select(request))
    assert replies[0] == replies[1]


@pytest.mark.parametrize("validation", [{"method": "loo"}, {"folds": 3, "repeats": 2}])
@pytest.mark.parametrize("kept", [0, 10**6])
def test_lambda_batches_change_nothing(monkeypatch, validation, kept):
    request = regression(11).request(
        models=[grid(family) for family in FAMILIES], validation=validation, **UNASSESSED
    )
    whole = select(request)
    monkeypatch.setattr(held_out, "_BATCH_CELLS", 1)
    monkeypatch.setattr(held_out, "_MOST_KEPT_CELLS", kept)
    batched = select(request)
    assert batched["selected"]["lambda"] == whole["selected"]["lambda"]
    for key in "lambda", "score", "standard_error":
        found, expected = ([c[key] for c in reply["candidates"]] for reply in (batched, whole))
        assert found == pytest.approx(expected, rel=1e-9)
