"""The request that names only its target, and the blend that it makes."""

from dataclasses import replace

import numpy as np
import pytest

from foldwise import parallel
from foldwise.errors import UnusableError
from tests.reference import Data
from tests.support import (
    UNASSESSED,
    classification,
    decompose,
    estimated,
    learn,
    predict,
    public_table,
    regression,
    ridge,
    select,
)


def bent(seed, rows, columns=4, noise=0.1):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    return Data(x, np.sin(2 * x[:, 0]) * x[:, 1] + noise * random.normal(size=rows))


def straight(seed, rows):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    return Data(x, x @ [1, -1, 0.5, 0] + random.normal(size=rows))


def loss_on(new, data, **spec):
    return estimated(select(data.request(assessment={"dataset": new.dataset()}, **spec)), "mse")


def test_a_bad_finalist_does_not_spoil_the_blend():
    data, new = bent(0, 400, 2), bent(1, 1000, 2)
    models = [*ridge(), {"family": "lad"}, {"family": "kernel_ridge"}]
    best, blend = (loss_on(new, data, models=models, ensemble=on) for on in (False, True))
    assert blend <= 1.05 * best < 0.05


def test_members_sum_to_one_and_the_heaviest_is_selected():
    reply = select(regression(1, 200, messy=True).request(**UNASSESSED))
    weights = [member.pop("weight") for member in reply["members"]]
    assert len(weights) > 1
    assert weights == sorted(weights, reverse=True)
    assert sum(weights) == pytest.approx(1)
    assert reply["members"][0] == reply["selected"]
    assert f"a blend of {len(weights)} models" in reply["summary"]
    assert reply["coefficients"] is None
    assert reply["finalists"][0]["coefficients"][0]["terms"][0]["name"] == "x0"


def test_different_quantiles_never_blend():
    models = [{"family": "lad", "quantile": 0.3}, {"family": "lad", "quantile": 0.7}, *ridge()]
    reply = select(straight(2, 200).request(models=models, metric="mae", ensemble=True))
    assert [member["entry"] for member in reply["members"]] == [2]


def test_weights_serve_the_metric():
    data = straight(3, 400)
    data = replace(data, y=data.y + 30 * (np.arange(400) % 10 == 0))
    models = [*ridge(), {"family": "lad"}]
    heaviest = {
        metric: select(data.request(models=models, metric=metric, ensemble=True))["selected"]
        for metric in ("mse", "mae")
    }
    assert (heaviest["mse"]["family"], heaviest["mae"]["family"]) == ("ridge", "lad")


def test_a_straight_relation_usually_gets_a_formula_and_a_bent_one_never():
    def formulas(make):
        return [select(make(seed, 150).request(**UNASSESSED))["coefficients"] for seed in range(10)]

    assert sum(map(bool, formulas(straight))) >= 8
    assert not any(formulas(bent))


def test_stackloss_gets_a_formula():
    reply = select({"dataset": public_table("stackloss"), "target": "stack.loss"})
    assert reply["coefficients"]


@pytest.mark.parametrize(("effort", "rows"), [("quick", 700), (None, 90), ("thorough", 60)])
def test_the_spec_replays_on_any_number_of_cores(effort, rows):
    data = regression(4, rows, messy=True, weighted=True)
    request = replace(data, y=np.exp(data.y / 4)).request(effort=effort, include=["model"])
    first = select(request)
    parallel.use_cores(3)
    try:
        again = select(first["spec"] | {"dataset": request["dataset"]})
    finally:
        parallel.use_cores(1)
    assert again == first


@pytest.mark.parametrize(("rows", "effort"), [(150, None), (800, "quick")])
def test_noise_shows_no_skill(rows, effort):
    tables = [classification(seed, rows, 12, separation=0) for seed in range(8)]
    areas = [estimated(select(data.request(effort=effort)), "auc") for data in tables]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("rows", [300, 1200])
def test_wild_values_and_skew_cost_little(rows):
    data, new = bent(5, rows), bent(6, 1000)
    clean = loss_on(new, data)
    for table in data, new:
        table.numbers[:, 1] = np.exp(table.numbers[:, 1])
        table.numbers[::97, 2] = 1e9
    assert loss_on(new, data) < 2.5 * clean


def test_that_a_number_is_missing_is_used():
    data = straight(7, 400)
    data.numbers[::3, 3], data.y[::3] = np.nan, data.y[::3] + 5
    assert estimated(select(data.request()), "mse") < 1.4


@pytest.mark.parametrize("rows", [100, 400])
def test_copies_do_not_teach_the_widths_to_memorise(rows):
    data, new = bent(8, rows, noise=0.5), bent(9, 1500, noise=0.5)
    tripled = data.take(np.tile(np.arange(rows), 3))
    loss = loss_on(new, tripled)
    assert loss < 1.25 * loss_on(new, data)
    assert estimated(select(tripled.request()), "mse") > 0.75 * loss


@pytest.mark.parametrize(
    "validation",
    [
        {"method": "loo"},
        {"method": "holdout"},
        {"group_by": "g"},
        {"method": "forward", "order_by": "g"},
        {"fold_column": "fold"},
        {"folds": 2, "repeats": 2},
    ],
)
@pytest.mark.parametrize("rows", [200, 600])
def test_every_way_to_validate_finds_the_bend(rows, validation):
    extra = {"g": np.arange(rows) * 40 // rows, "fold": np.arange(rows) % 3}
    data = replace(bent(10, rows), extra=extra)
    spec = {"features": ["x0", "x1", "x2"], "effort": "quick", "validation": validation}
    assert estimated(select(data.request(**spec)), "r2") > 0.5


@pytest.mark.parametrize("rows", [6, 30, 600])
@pytest.mark.parametrize("kind", ["constant target", "constant features", "two values", "exact"])
def test_degenerate_tables_are_answered(kind, rows):
    x = np.random.default_rng(rows).normal(size=(rows, 2))
    x, y = {
        "constant target": (x, np.full(rows, 3.0)),
        "constant features": (np.ones_like(x), x[:, 0]),
        "two values": (1.0 * (x > 0), x[:, 0]),
        "exact": (x, x @ [1, 2]),
    }[kind]
    reply = select(Data(x, y).request(effort="quick" if rows > 500 else None, include=["model"]))
    values = predict({"model": reply["model"], "dataset": Data(x, y).dataset()})["values"]
    assert np.mean((values - y) ** 2) <= 1.01 * y.var() + 1e-12


def test_diagnostics_take_the_default_models():
    request = bent(11, 120).request()
    points = learn(request | {"train_sizes": [20, 90]})["points"]
    assert points[1]["validation_score"] < points[0]["validation_score"] / 2
    candidates = decompose(request | {"repeats": 4})["candidates"]
    assert min(own["bias_squared"] + own["variance"] for own in candidates) < 0.3


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"effort": "quick", "models": ridge()}, "Leave out either"),
        ({"models": ridge(transform="log")}, "has no log"),
        ({"models": ridge(widths="learned")}, "does not suit ridge"),
        ({"models": [{"family": "kernel_ridge", "patch_rows": 100}]}, "need"),
    ],
)
def test_options_that_cannot_work_are_refused(spec, says):
    with pytest.raises(UnusableError, match=says):
        select(straight(0, 30).request(**spec))


@pytest.mark.parametrize(
    "key", [{"save_model": True}, {"include": ["folds"]}, {"assessment": {"method": "nested"}}]
)
def test_a_learning_curve_refuses_what_it_would_ignore(key):
    with pytest.raises(UnusableError, match="no effect on a learning curve"):
        learn(straight(0, 30).request(models=ridge(), **key))


def test_under_loo_copies_leave_together_only_if_a_model_could_memorise():
    data = straight(12, 40).take(np.tile(np.arange(40), 2))
    for family, blocks in ("ridge", 80), ("kernel_ridge", 40):
        spec = {"models": [{"family": family}], "validation": {"method": "loo"}}
        reply = select(data.request(**spec, include=["folds"], **UNASSESSED))
        assert len(set(reply["folds"])) == blocks


def test_group_level_columns_do_not_leak_a_groups_own_level_into_validation():
    random, groups = np.random.default_rng(13), np.arange(2400) // 24
    x = np.column_stack((random.normal(size=2400), random.normal(size=(100, 5))[groups]))
    y = x[:, 0] + random.normal(size=100)[groups] + 0.3 * random.normal(size=2400)
    request = Data(x, y, extra={"g": groups}).request(validation={"group_by": "g"})
    reply = select(request)
    assert min(finalist["score"] for finalist in reply["finalists"]) > 0.7
    assert estimated(reply, "mse") < 1.15 * estimated(select(request | {"models": ridge()}), "mse")


@pytest.mark.parametrize("metric", ["auc", "error", "f1"])
def test_a_formula_that_ranks_well_and_cuts_badly_is_not_taken(metric):
    x = np.random.default_rng(14).lognormal(0, 2, size=(600, 1))
    reply = select(Data(x, 1 * (x[:, 0] > 1.5)).request(metric=metric))
    assert estimated(reply, "error") < 0.03


def test_curves_see_a_column_that_alternates_and_one_that_is_rare():
    x = np.zeros((60_000, 2))
    x[::2, 0], x[7::3001, 1] = 1, 1
    models = ridge(1e-6, basis={"kind": "additive"})
    reply = select(Data(x, x @ [1, 50]).request(models=models, **UNASSESSED))
    assert reply["selected"]["score"] < 1e-6


def test_a_wide_table_with_few_relevant_columns_gets_a_lasso():
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 600))
    reply = select(Data(x, x[:, :3] @ [3, -2, 2] + random.normal(size=80)).request())
    assert [member["family"] for member in reply["members"]] == ["lasso"]
    assert estimated(reply, "mse") < 2.5
    assert reply["kept"]["columns"][:3] == [{"name": f"x{j}", "share": 1} for j in range(3)]
