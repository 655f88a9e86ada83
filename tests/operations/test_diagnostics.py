"""Paths, learning curves, and bias and variance."""

import numpy as np
import pytest

from foldwise.errors import UnusableError
from tests import reference
from tests.reference import Data
from tests.support import (
    LOO,
    UNASSESSED,
    classification,
    decompose,
    learn,
    public_table,
    regression,
    ridge,
    select,
)


def test_auto_mpg_published_leave_one_out_errors(client):
    table = public_table("auto_mpg")
    table["data"] = [row for row in table["data"] if row[3] is not None]
    models = ridge(0, basis={"kind": "polynomial", "degrees": list(range(1, 11))})
    request = {"dataset": table, "target": "mpg", "features": ["horsepower"], "models": models}
    reply = client.post("/v1/selections", json=request | LOO).raise_for_status().json()
    published = [24.23151, 19.24821, 19.33498, 19.42443, 19.03321]
    published += [18.97864, 18.83305, 18.96115, 19.06863, 19.49093]
    assert [c["score"] for c in reply["candidates"]] == pytest.approx(published, abs=6e-6)
    assert reply["selected"]["degree"] == 7


def test_sine_published_bias_and_variance(client):
    x = np.linspace(-1, 1, 1001)
    request = Data(np.column_stack((np.ones(1001), x)), np.sin(np.pi * x)).request(
        models=ridge(0, 0.1, intercept=False), standardize=False, train_size=2, repeats=5000
    )
    reply = client.post("/v1/bias-variance", json=request).raise_for_status().json()
    free, penalised = reply["candidates"]
    assert (free["bias_squared"], penalised["bias_squared"]) == pytest.approx(
        (0.21, 0.23), abs=0.01
    )
    assert (free["variance"], penalised["variance"]) == pytest.approx((1.69, 0.33), rel=0.06)


def test_lambda_trades_variance_for_bias():
    reply = decompose(regression(0, 200, 8).request(models=ridge(0.1, 10, 1000), train_size=12))
    bias, variance = ([c[key] for c in reply["candidates"]] for key in ("bias_squared", "variance"))
    assert bias == sorted(bias)
    assert variance[0] > variance[1]


@pytest.mark.parametrize("family", ["ridge", "lasso", "lad", "kernel_ridge"])
def test_path_equals_refits(family):
    data, rows = regression(1, 30, weighted=True), np.arange(30)
    model = {"family": family, "lambdas": [0.1, 10]} | (
        {"sigmas": [2]} if "kernel" in family else {}
    )
    for candidate in select(data.request(models=[model], include=["path"], **UNASSESSED))[
        "candidates"
    ]:
        fitted = reference.predict(data, data.y[:, None], candidate, rows, rows)[:, 0]
        expected = np.average((data.y - fitted) ** 2, weights=data.w)
        assert candidate["training_score"] == pytest.approx(expected, rel=1e-6)
        if family in ("lasso", "lad"):
            assert candidate["effective_df"] is None
        else:
            hat = reference.predict(data, np.eye(30), candidate, rows, rows)
            assert candidate["effective_df"] == pytest.approx(np.trace(hat))
        if family != "kernel_ridge":
            [formula] = candidate["coefficients"]
            slopes = [term["value"] for term in formula["terms"]]
            assert data.numbers @ slopes + formula["intercept"] == pytest.approx(fitted, abs=1e-6)


def test_learning_curve_ends_at_the_winners_score():
    reply = learn(regression(2, 200, 10).request(models=ridge(), train_sizes=[15, 40, 160]))
    small, middle, full = reply["points"]
    assert full["validation_score"] == pytest.approx(reply["selected"]["score"])
    assert full["standard_error"] == pytest.approx(reply["selected"]["standard_error"])
    assert small["validation_score"] > middle["validation_score"] > full["validation_score"]
    assert small["training_score"] < full["training_score"] < full["validation_score"]


@pytest.mark.parametrize(
    "validation", [None, {"method": "loo"}, {"method": "forward", "order_by": "x1"}]
)
def test_learning_curve_of_a_classifier_with_default_sizes(validation):
    points = learn(classification(3, 200, share=0.2).request(validation=validation))["points"]
    assert len(points) == 8
    assert all(0 <= point["validation_score"] <= 1 for point in points)


def test_sizes_past_the_training_rows_are_refused():
    with pytest.raises(UnusableError, match="trains on 32 rows"):
        learn(regression(4).request(train_sizes=[33]))
