"""Model documents, and what is predicted from them."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from foldwise.errors import UnusableError
from tests import reference
from tests.support import (
    UNASSESSED,
    codes,
    documented_evaluator,
    predict,
    regression,
    ridge,
    select,
)

MODELS = {
    "ridge": ridge(2)[0],
    "lad": {"family": "lad", "lambdas": [2]},
    "kernel": {"family": "kernel_ridge", "lambdas": [0.1], "sigmas": [2]},
    "polynomial": ridge(2, basis={"kind": "polynomial", "degrees": [3]})[0],
    "rbf": ridge(2, basis={"kind": "rbf", "sigmas": [2]})[0],
}
DATA = regression(0, 70, weighted=True, messy=True)
OLD, NEW = np.arange(50), np.arange(50, 70)


def fitted(data, models, **spec):
    return select(data.request(models=models, include=["model"], **UNASSESSED | spec))


@pytest.mark.parametrize("name", MODELS)
def test_a_server_that_never_saw_the_data_predicts_what_a_refit_does(client, name):
    reply = fitted(DATA.take(OLD), [MODELS[name]])
    request = {"model": reply["model"], "dataset": DATA.take(NEW).dataset()}
    values = client.post("/v1/predictions", json=request).raise_for_status().json()["values"]
    expected = reference.predict(DATA, DATA.y[:, None], reply["selected"], OLD, NEW)
    assert values == pytest.approx(expected[:, 0], abs=1e-9)


LEARNED = {"family": "kernel_ridge", "widths": "learned"}
EVERY_KIND = [
    *([model] for name, model in MODELS.items() if name != "lad"),
    None,  # The default blend.
    ridge(basis={"kind": "additive"}),
    [{"family": "kernel_ridge", "kernel": "matern"}],
    [LEARNED | {"kernel": "laplace", "ranked": True, "trend": "linear"}],
    [LEARNED | {"trend": "additive", "landmarks": 3, "patch_rows": 16}],
]


@pytest.mark.parametrize("models", EVERY_KIND)
@pytest.mark.parametrize("target", ["number", "log", 2, 3])
def test_the_documented_evaluator_agrees(target, models):
    documented = documented_evaluator()
    data = replace(DATA, y=DATA.y - DATA.y.min() + 1) if target == "log" else DATA
    if target == "log" and models:
        models = [model | {"transform": "log"} for model in models]
    if classes := isinstance(target, int):
        data = replace(DATA, y=np.array(["p", "q", "r"])[DATA.y.argsort().argsort() * target // 70])
    model = fitted(data.take(OLD), models, rule="best")["model"]

    table = data.take(NEW).dataset()
    table["data"][0][:4] = 1e6, None, -1e6, "a level never seen"
    reply = predict({"model": model, "dataset": table, "interval": None if classes else 0.9})
    rows = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    found = [documented["predict"](model, row) for row in rows]
    assert found == (reply["labels"] if classes else pytest.approx(reply["values"], rel=1e-9))
    if classes:
        found = [documented["probabilities"](model, row) for row in rows]
        assert found == pytest.approx(np.array(reply["probabilities"]), rel=1e-8)
    else:
        found = [documented["interval"](model, row, 0.9) for row in rows]
        assert found == pytest.approx(np.transpose([reply["low"], reply["high"]]), rel=1e-8)


def test_an_ensemble_is_the_weighted_mean_of_its_members():
    reply, table = fitted(DATA, list(MODELS.values()), ensemble=True), DATA.take(NEW).dataset()
    models = [reply["spec"]["models"][member["entry"]] for member in reply["members"]]
    singles = [predict({"model": fitted(DATA, [m])["model"], "dataset": table}) for m in models]
    values = np.array([single["values"] for single in singles])
    weights = [member["weight"] for member in reply["members"]]
    together = predict({"model": reply["model"], "dataset": table})
    assert together["values"] == pytest.approx(weights @ values)
    assert together["spread"] == pytest.approx(np.sqrt(weights @ (values - weights @ values) ** 2))
    assert reply["coefficients"] is singles[0]["spread"] is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda member: member["curves"].pop(),
        lambda member: member["curves"][0]["knots"].reverse(),
        lambda member: member["curves"][0]["values"].pop(),
        lambda member: member["curves"][0].update(input=4),
        lambda member: member.update(curves=None),
        lambda member: member.update(basis={"kind": "polynomial", "degree": 1}),
        lambda member: member["patches"]["curves"][0].update(input=4),
        lambda member: member["patches"]["cuts"].pop(),
        lambda member: member["patches"].update(columns=[99] * len(member["patches"]["cuts"])),
        lambda member: member["patches"]["centres"][0].pop(),
        lambda member: member["patches"]["centres"][0][0].pop(),
        lambda member: member["patches"]["weights"][1].pop(),
    ],
)
def test_damaged_curves_and_patches_are_refused(damage):
    model = fitted(DATA, EVERY_KIND[-1])["model"]
    damage(model["members"][0])
    with pytest.raises(UnusableError, match="At /model"):
        predict({"model": model, "dataset": DATA.dataset()})


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.update(format_version=3),
        lambda model: model.update(residuals=None),
        lambda model: model["numeric"].pop(),
        lambda model: model["categorical"][0]["levels"].pop(),
        lambda model: model["members"][0]["weights"][0].pop(),
        lambda model: model["members"][0]["basis"]["centres"][3].pop(),
        lambda model: model["members"][0]["basis"].update(sigma=0),
        lambda model: model["members"][0].update(intercepts=["1"]),
        lambda model: model["members"][0].update(intercepts=[1e308]),
        lambda model: model["residuals"]["quantiles"].reverse(),
        lambda model: model["residuals"]["below"]["knots"].reverse(),
        lambda model: model["residuals"]["above"]["values"].pop(),
        lambda model: model["residuals"].update(above={"knots": [0], "values": [-1]}),
    ],
)
def test_a_damaged_document_is_refused(client, damage):
    model = deepcopy(fitted(DATA, [MODELS["kernel"]])["model"])
    damage(model)
    response = client.post("/v1/predictions", json={"model": model, "dataset": DATA.dataset()})
    assert response.status_code == 422


@pytest.mark.parametrize("tails", ["normal", "heavy", "growing"])
def test_intervals_cover_fresh_rows(tails):
    covered = []
    for seed in range(20):
        data, random = regression(seed, 1200, noise=0), np.random.default_rng(seed + 100)
        noise = random.standard_t(3, 1200) if tails == "heavy" else random.normal(size=1200)
        data.y[:] += noise * (np.abs(data.numbers[:, 0]) if tails == "growing" else 1)
        old, new = data.take(slice(200)), data.take(slice(200, None))
        model = select(old.request(models=ridge(), include=["model"]))["model"]
        reply = predict({"model": model, "dataset": new.dataset(), "interval": 0.9})
        covered.append(np.mean((reply["low"] <= new.y) & (new.y <= reply["high"])))
    assert 0.88 < np.mean(covered) < 0.93


def test_rows_unlike_the_training_rows_are_pointed_out():
    usual = {
        "extra": "ignored",
        "c0": " A",
        "x2": None,
        "x1": np.nanmean(DATA.numbers[:, 1]),
        "x0": None,
    }
    records = [
        usual,
        usual | {"x0": 1e3, "x2": np.nanmean(DATA.numbers[:, 2])},
        usual | {"c0": "z"},
    ]
    request = {"model": fitted(DATA, ridge(1))["model"], "dataset": {"records": records}}
    reply = predict(request | {"interval": 0.999})
    assert reply["outside_range"] == [1]
    assert codes(reply) == {"outside_training_range", "unseen_level", "interval_too_narrow"}
    assert not predict(request | {"dataset": {"records": [usual]}})["notices"]


def test_a_missing_column_is_an_error(client):
    request = {"model": fitted(DATA, ridge(1))["model"], "dataset": {"records": [{"X0": 1}]}}
    problem = client.post("/v1/predictions", json=request).json()
    assert problem["detail"] == "The model needs a column 'x0'. Did you mean 'X0'?"


def test_a_missing_number_that_training_never_lacked_gets_a_notice():
    records = [{"x0": 0, "x1": 0, "x2": 0}, {"x0": 0, "X1": 0, "x2": 0}]
    model = fitted(regression(0), ridge(1))["model"]
    [notice] = predict({"model": model, "dataset": {"records": records}})["notices"]
    assert notice["message"].startswith("'x1': missing in 1 row (1,")
