"""Dated tables: the seasonal basis, the latest windows, and the forecasts to beat."""

from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.data.timeline import Timeline
from foldwise.selection.intervals import learn_drifting_misses
from foldwise.selection.schemes.forward import Forward
from foldwise.solvers.linear import BasisSpec, LinearOptions
from foldwise.solvers.ridge import Ridge
from foldwise.solvers.seasonal import likeliest_heights
from tests.support import (
    UNASSESSED,
    codes,
    documented_evaluator,
    estimated,
    predict,
    ridge,
    sample_of,
    select,
)

SEASONAL = {"family": "ridge", "basis": {"kind": "seasonal"}}
WEEK = np.array([0, 1, 1, 2, 5, 9, 7.0])


def shops(days=210, count=3, seed=0):
    """Each has its own size and weekly pattern. Noise has a deviation of 0.5."""
    random, day, shop = np.random.default_rng(seed), *np.divmod(np.arange(days * count), count)
    price = random.normal(size=len(day))
    sales = 40 + 20 * (shop % 2) + 0.05 * day + WEEK[(day + 2 * shop) % 7] - 2 * price
    dates = np.datetime64("2023-01-02") + day
    noisy = sales + random.normal(size=len(day)) / 2
    return pd.DataFrame({"date": dates.astype(str), "shop": shop, "price": price, "y": noisy})


def table(frame):
    return {"columns": list(frame), "data": frame.astype(object).to_numpy().tolist()}


def request(frame, **spec):
    return {"dataset": table(frame), "target": "y"} | spec


def test_the_default_sees_each_shops_week_and_replays():
    past, future = shops()[:-60], shops()[-60:]
    reply = select(request(past, effort="quick", include=["model"]))
    predicted = predict({"model": reply["model"], "dataset": table(future)})
    assert np.std(future["y"] - predicted["values"]) < 0.65
    assert 0.45 < estimated(reply, "rmse") < 0.7
    assert "up to 19 days ahead" in reply["summary"]
    assert "repeating the last week" in reply["summary"]
    dates_beyond = predicted["outside_range"][-3:]
    assert (dates_beyond, len(predicted["outside_range"]) < 6) == ([57, 58, 59], True)
    assert select(reply["spec"] | {"dataset": table(past)})["estimate"] == reply["estimate"]


def test_hours_and_months_have_their_seasons():
    for frequency, period, cycle in ("h", 24, "day"), ("ME", 12, "year"):
        dates = pd.date_range("2001-01-01", periods=8 * period, freq=frequency)
        pattern = np.tile(np.random.default_rng(0).normal(size=period), 8)
        frame = pd.DataFrame({"date": dates, "y": pattern})
        found = foldwise.select(frame[:-period], target="y", models=[SEASONAL], **UNASSESSED)
        assert f"seasons of the {cycle}" in found.summary
        assert found.predict(frame[-period:]).values == pytest.approx(pattern[:period], abs=0.05)


def test_a_day_off_has_its_own_hours():
    dates, random = pd.date_range("2024-01-01", periods=24 * 30, freq="h"), np.random.default_rng(0)
    works = random.integers(2, size=30).repeat(24)
    signal = np.where(works, 3, -1) * np.cos(dates.hour * np.pi / 6)
    frame = pd.DataFrame({"date": dates, "works": works, "y": signal + random.normal(size=720) / 9})
    found = foldwise.select(frame[:-96], target="y", models=[SEASONAL], **UNASSESSED)
    assert found.predict(frame[-96:]).values == pytest.approx(signal[-96:], abs=0.2)


@pytest.mark.parametrize("size", [0, 12])
def test_holidays_are_found_by_date_and_by_weekday_but_not_in_noise(size):
    dates = pd.date_range("2014-01-01", "2020-12-31")
    fourth_thursday = (dates.month == 11) & (dates.day_of_week == 3) & ((dates.day - 1) // 7 == 3)
    signal = WEEK[dates.day_of_week] - size * (fourth_thursday | (dates.strftime("%m%d") == "1225"))
    y = signal + np.random.default_rng(0).normal(size=len(dates))
    y[100] += 30  # One odd day is no holiday.
    frame = pd.DataFrame({"date": dates.astype(str), "y": y})
    model = select(request(frame[:-60], models=[SEASONAL], include=["model"], **UNASSESSED))[
        "model"
    ]
    assert len(model["members"][0]["basis"]["holidays"]) == 2 * bool(size)
    values = predict({"model": model, "dataset": table(frame[-60:])})["values"]
    assert values == pytest.approx(signal[-60:], abs=1.5)
    days, evaluate = (dates[-60:] - pd.Timestamp(0)).days, documented_evaluator()["predict"]
    assert [evaluate(model, {"date": day}) for day in days] == pytest.approx(values)


def test_a_random_walk_shows_no_skill():
    dates = (np.datetime64("2020-01-01") + np.arange(200)).astype(str)
    for seed in range(3):
        walk = np.random.default_rng(seed).normal(size=200).cumsum()
        reply = select(request(pd.DataFrame({"date": dates, "y": walk}), effort="quick"))
        assert "no_better_than_baseline" in codes(reply)


@pytest.mark.parametrize("kind", ["constant", "last_value", "last_week"])
def test_the_baseline_is_the_best_naive_forecast(kind):
    frame, random = shops(70), np.random.default_rng(0)
    steps = random.normal(size=(70, 3))
    cells = {"constant": steps, "last_value": steps / 9 + np.arange(70)[:, None] * [1, -2, 3]}
    y = cells.get(kind, frame["y"].to_numpy().reshape(70, 3))
    validation = {"method": "forward", "order_by": "date", "horizon": 10, "folds": 2}
    spec = {"models": ridge(1), "validation": validation, "assessment": {"folds": 2}}
    found = select(request(frame.assign(y=y.ravel()), **spec))["estimate"]["metrics"]["mse"]
    forecasts = {
        "constant": lambda past: past.mean(),
        "last_value": lambda past: past[-1],
        "last_week": lambda past: past[-7:][np.arange(10) % 7],
    }
    errors = [y[end : end + 10] - forecasts[kind](y[:end]) for end in (50, 60)]
    assert found["baseline_kind"] == kind
    assert found["baseline"] == pytest.approx(np.square(errors).mean())


def test_a_horizon_tests_the_latest_windows():
    times = np.random.default_rng(0).permutation(100).astype(float)
    splits = Forward(times, folds=5, gap=2, horizon=20).split(np.arange(100))
    assert len(splits) == 3, "earlier ones would train on under a third of the history"
    for split, start in enumerate([40, 60, 80]):
        assert sorted(times[splits.tests[split]]) == list(range(start, start + 20))
        assert sorted(times[splits.trainings[split]]) == list(range(start - 2))


def test_a_horizon_alone_finds_its_column_and_enough_folds():
    frame, spec = shops(60), {"models": ridge(1)}
    for horizon, folds in (2, 12), (25, 2):
        reply = select(request(frame, validation={"horizon": horizon}, **spec))
        assert f"up to {horizon} days ahead by 'date'" in reply["summary"]
        assert reply["spec"]["assessment"]["folds"] == folds
    with pytest.raises(foldwise.FoldwiseError, match="28 or less"):
        select(request(frame, validation={"horizon": 29}, **spec))
    with pytest.raises(foldwise.FoldwiseError, match="Name it in 'order_by'"):
        select(request(frame, validation={"horizon": 2}, ignore=["date"], **spec))


def test_intervals_allow_for_a_drift_to_the_other_side():
    residuals = np.repeat([4.0, 5, 6], 50) + np.random.default_rng(0).normal(size=150) / 9
    misses = learn_drifting_misses(np.arange(4) * 50, residuals, np.zeros(150), np.ones(150))
    assert misses.rows == 150
    assert misses.quantiles[[0, -1]] * misses.scales[:, 0] == pytest.approx([-8, 8], abs=0.3)


def test_a_dated_table_that_is_no_series_keeps_its_kernels():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, size=(2, 300))
    dates = (np.datetime64("2020-01-01") + random.integers(900, size=300)).astype(str)
    frame = pd.DataFrame({"sold": dates, "a": x[0], "b": x[1], "y": np.sin(2 * x[0]) * x[1]})
    reply = select(request(frame, effort="quick"))
    assert reply["selected"]["family"] == "kernel_ridge"
    assert estimated(reply, "r2") > 0.9
    assert reply["estimate"]["metrics"]["mse"]["baseline_kind"] == "constant"


def walk_sample(rows=120):
    random = np.random.default_rng(0)
    x = np.column_stack((np.arange(rows, dtype=float), random.normal(size=rows)))
    y = random.normal(size=rows).cumsum() + WEEK[np.arange(rows) % 7] + x[:, 1]
    return sample_of(x, y[None], random.uniform(1, 3, rows))


def test_a_fit_is_plain_ridge_with_knots_and_weights_from_its_own_rows():
    sample, timeline = walk_sample(), Timeline(0, is_date=True)
    options = LinearOptions(basis=BasisSpec(kind="seasonal", half_life=20))
    estimator = Ridge(options, True, 0, len(sample), timeline=timeline).learn(sample)
    training = sample.take(np.arange(80))
    fit = estimator.fit(training, np.array([2.0]))

    columns = fit.encoder(sample.features, sample.rows)
    x, weights = np.column_stack((np.ones(120), columns)), training.weights
    weights = weights * 0.5 ** (np.arange(80)[::-1] / 20)
    gram = x[:80].T * weights @ x[:80] + np.diag([0] + [2.0] * columns.shape[1])
    expected = x @ np.linalg.solve(gram, x[:80].T @ (weights * training.targets[0]))
    assert fit.predict(sample.features, sample.rows)[0, 0] == pytest.approx(expected)
    starts = [curve.knots[0] for curve in fit.encoder.preparation.curves if curve.feature == 0]
    assert max(starts) == 78


def test_heights_maximise_the_marginal_likelihood():
    random, groups = np.random.default_rng(0), np.repeat([0, 1], 10)
    x = random.normal(size=(200, 20))
    y = x @ (random.normal(size=20) * np.array([2, 0.3])[groups]) + random.normal(size=200)

    def likelihood(heights):
        covariance = (x * heights[groups] ** 2) @ x.T + np.eye(200)
        return -200 * np.log(y @ np.linalg.solve(covariance, y)) - np.linalg.slogdet(covariance)[1]

    both = np.column_stack((x, y))
    found = likeliest_heights(both.T @ both, groups, np.ones(2), 201)
    for change in [1.05, 1], [0.95, 1], [1, 1.05], [1, 0.95]:
        assert likelihood(found * change) < likelihood(found)


def test_a_flat_trend_stops_and_a_damped_one_goes_on():
    frame = pd.DataFrame({"t": np.arange(50), "y": np.arange(50) + np.sin(np.arange(50)) / 10})
    ahead = {}
    for trend in "flat", "damped":
        options = {"validation": {"method": "forward", "order_by": "t"}, **UNASSESSED}
        models = [{"family": "ridge", "basis": {"kind": "seasonal", "trend": trend}}]
        found = foldwise.select(frame, target="y", models=models, **options)
        ahead[trend] = found.predict(pd.DataFrame({"t": [52, 10_000]})).values
    assert ahead["flat"] == pytest.approx([49, 49], abs=1.5)
    assert ahead["damped"][0] == pytest.approx(52, abs=0.7)
    assert ahead["damped"][1] < 100


@pytest.mark.parametrize("family", ["ridge", "lad", "lasso"])
def test_the_documented_evaluator_agrees_with_the_server(client, family):
    frame = shops(240, 2).assign(shop=lambda own: own["shop"].map({0: "a", 1: "b"}))
    days = 19_000 + 3.25 * (np.arange(480) // 2)
    frame["date"] = (days * 86_400).astype("M8[s]").astype(str)
    frame["y"] += 9 * np.sin(days / 58)
    models = [SEASONAL | {"family": family, "transform": "log", "lambdas": [1]}]
    model = select(request(frame[:400], models=models, include=["model"], **UNASSESSED))["model"]
    assert {wave["cycle"] for wave in model["members"][0]["basis"]["waves"]} >= {"year"}

    new = table(frame[380:])
    new["data"][0][:3] = None, "unseen", None
    reply = client.post("/v1/predictions", json={"model": model, "dataset": new}).json()
    rows = [dict(zip(new["columns"], row, strict=True)) for row in new["data"]]
    rows[1:] = [row | {"date": day} for row, day in zip(rows[1:], days[381:], strict=True)]
    assert list(map(partial(documented_evaluator()["predict"], model), rows)) == pytest.approx(
        reply["values"]
    )

    damaged = deepcopy(model)
    damaged["members"][0]["basis"]["terms"][0][0] = 10_000
    response = client.post("/v1/predictions", json={"model": damaged, "dataset": new})
    assert response.status_code == 422


def test_a_seasonal_basis_needs_an_order():
    with pytest.raises(foldwise.FoldwiseError, match="needs rows in time order"):
        select(request(shops(40), models=[SEASONAL], validation={"method": "kfold"}))


@pytest.mark.parametrize(
    ("change", "spec"),
    [
        (lambda f: f.assign(y=f["y"] > 55), {}),
        (lambda f: f.assign(y=pd.qcut(f["y"], 3, labels=["a", "b", "c"])), {}),
        (lambda f: f.assign(y=f.index // 3 * 1.0), {"features": ["date", "shop"]}),
        (lambda f: f.assign(date=f["date"].astype(object).where(f.index % 20 > 0, None)), {}),
        (lambda f: f.assign(price=f["price"] ** 2), {"weights": "price"}),
        (lambda f: f[:36], {"features": ["date"]}),
        (lambda f: f, {"assessment": {"dataset": table(shops(50)[-30:])}}),
        (lambda f: f, {"assessment": {"fraction": 0.2}, "metric": "mae"}),
    ],
)
def test_odd_dated_tables_get_an_answer_and_a_report(change, spec):
    test = spec.get("assessment", {}).get("dataset")
    options = {"test": test} if test else spec
    found = foldwise.select(change(shops(40)), target="y", effort="quick", **options)
    assert found.spec.validation.horizon
    assert np.isfinite(found.estimate.metrics[found.spec.metric].value)
    assert ('id="history"' in found.report()) == (found.task == "regression")


def test_many_columns_of_noise_do_not_spoil_a_forecast():
    random, months = np.random.default_rng(0), np.arange(132)
    x = random.normal(size=(132, 25))
    truth = 3 * np.sin(months * np.pi / 6) + 0.05 * months + x[:, 0] + 0.5 * x[:, 1]
    dates = pd.date_range("2010-01-01", periods=132, freq="MS")
    frame = pd.DataFrame(x).add_prefix("x").assign(date=dates, y=truth + random.normal(size=132))
    found = foldwise.select(frame[:120], target="y", **UNASSESSED)
    assert np.mean((found.predict(frame[120:]).values - truth[120:]) ** 2) < 1.2


@pytest.mark.parametrize("year", ["2032", "1923"])
def test_a_mistyped_year_is_named_and_does_no_harm(year):
    clean, spec = shops(), {"effort": "quick", **UNASSESSED}
    typo = clean.copy()
    typo.loc[300, "date"] = year + typo.date[300][4:]
    reply, expected = select(request(typo, **spec)), select(request(clean.drop(300), **spec))
    [message] = [own["message"] for own in reply["notices"] if own["code"] == "stray_time"]
    assert "(300, " in message
    assert year in message
    assert reply["estimate"] == expected["estimate"]
    assert "stray_time" not in codes(expected)
    assert select(request(typo) | reply["spec"])["estimate"] == reply["estimate"]


def test_a_count_of_folds_does_not_shuffle_a_dated_table():
    spec = {"validation": {"folds": 3}, **UNASSESSED}
    how = select(request(shops(), effort="quick", **spec))["spec"]["validation"]
    assert (how["method"], how["order_by"], how["folds"]) == ("forward", "date", 3)
    assert "shuffled_dates" in codes(select(request(shops(), models=ridge(1), **spec)))


def test_one_day_near_zero_does_not_bend_a_forecast_on_logs():
    past, future = shops(400, 1)[:-30], shops(400, 1)[-30:]
    shut = past.assign(y=past.y.mask(past.index == 366, 0.01))
    spec = {"models": [SEASONAL | {"transform": "log"}], **UNASSESSED}
    usual, despite = (foldwise.select(own, "y", **spec).predict(future) for own in (past, shut))
    np.testing.assert_allclose(despite.values, usual.values, rtol=0.02)
