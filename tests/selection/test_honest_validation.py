"""Ways in which validation flatters a model, or misleads about it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from foldwise.errors import UnusableError
from tests import reference
from tests.reference import Data
from tests.support import (
    LOO,
    UNASSESSED,
    classification,
    codes,
    estimated,
    predict,
    public_table,
    regression,
    ridge,
    select,
)

KERNEL = [{"family": "kernel_ridge"}]


def mean_estimate(metric, requests):
    return np.mean([estimated(select(request), metric) for request in requests])


def noise(seed, rows=60, columns=5):
    return classification(seed, rows, columns, separation=0)


@pytest.mark.parametrize("model", [ridge(), ridge(1e4, intercept=False), ridge(1e6), ridge(1e20)])
@pytest.mark.parametrize("metric", ["accuracy", "auc"])
def test_random_labels_show_no_skill_left_out(metric, model):
    requests = [noise(seed).request(models=model, **LOO) for seed in range(40)]
    assert mean_estimate(metric, requests) == pytest.approx(0.5, abs=0.06)


def test_pooled_auc_is_near_leave_pair_out():
    found, expected = [], []
    for seed in range(12):
        data = classification(seed, 30, 2, separation=2)
        found.append(select(data.request(models=ridge(1e6), **LOO))["selected"]["score"])
        targets, model = 2.0 * data.y[:, None] - 1, {"family": "ridge", "lambda": 1e6}
        for pair in product(np.flatnonzero(data.y == 0), np.flatnonzero(data.y)):
            train = np.setdiff1d(np.arange(30), pair)
            negative, positive = reference.predict(data, targets, model, train, list(pair))
            expected.append(positive > negative)
    assert np.mean(found) == pytest.approx(np.mean(expected), abs=0.03)


@pytest.mark.parametrize("key", ["validation", "assessment"])
def test_too_many_folds_for_a_rare_class(key):
    with pytest.raises(UnusableError, match="largest usable 'folds' is 3") as refusal:
        select(classification(0, 60, share=0.05).request(**{key: {"folds": 5}}))
    assert refusal.value.places[0].pointer == f"/{key}/folds"


@pytest.mark.parametrize("positives", [2, 3])
def test_default_folds_adapt_to_a_rare_class(positives):
    reply = select(classification(0, 60, share=positives / 60).request())
    assert reply["spec"]["validation"]["folds"] == reply["spec"]["assessment"]["folds"] == positives
    assert "folds_reduced" in codes(reply)
    assert all(candidate["score"] is not None for candidate in reply["candidates"])


def test_automatic_lambdas_extend_and_given_ones_get_a_notice():
    data = regression(0, 80, 4)
    data.numbers[:, 1] = data.numbers[:, 0] + 1e-4 * data.numbers[:, 1]
    data = replace(data, y=1e4 * (data.numbers[:, 1] - data.numbers[:, 0]) + 0.01 * data.y)
    automatic, given = (select(data.request(models=m, **LOO)) for m in (ridge(), ridge(0.1, 1, 10)))
    assert automatic["selected"]["score"] < 0.01 < given["selected"]["score"]
    assert "lambda_at_grid_edge" in codes(given) - codes(automatic)


def test_automatic_widths_extend():
    x = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    reply = select(Data(x, np.sin(150 * x[:, 0])).request(models=KERNEL, **LOO))
    widths = [candidate["sigma"] for candidate in reply["candidates"]]
    assert min(widths) < reply["selected"]["sigma"] < max(widths)
    assert estimated(reply, "r2") > 0.95


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_automatic_grids_follow_the_scale_of_the_data(scale):
    data = regression(1, 60, weighted=True)
    scaled = Data(data.numbers * scale, data.y / scale, data.weights * scale)
    plain, other = (select(d.request(standardize=False, **UNASSESSED)) for d in (data, scaled))
    for one, twin in zip(plain["finalists"], other["finalists"], strict=True):
        assert twin["score"] * scale**2 == pytest.approx(one["score"], rel=1e-6)


def test_tied_scores_give_one_winner_in_any_order():
    data, grid = classification(1, separation=20), [0.1, 1, 10, 100]
    replies = [select(data.request(models=ridge(*g), **UNASSESSED)) for g in (grid, grid[::-1])]
    assert {candidate["score"] for candidate in replies[0]["candidates"]} == {1}
    assert replies[0]["selected"] == replies[1]["selected"]


def test_full_ties_go_to_the_simpler_family_and_the_larger_lambda():
    data = replace(regression(2), numbers=np.ones((40, 1)))
    models = [{"family": "kernel_ridge", "lambdas": [1, 500], "sigmas": [1]}, *ridge(5, 50, 1)]
    selected = select(data.request(models=models, **UNASSESSED))["selected"]
    assert (selected["family"], selected["lambda"]) == ("ridge", 50)


def test_the_estimate_does_not_share_the_winners_luck():
    models = [
        {
            "family": "kernel_ridge",
            "lambdas": np.logspace(-4, 4, 9).tolist(),
            "sigmas": [0.5, 0.7, 1, 1.5, 2, 4, 8],
        }
    ]
    replies = [select(noise(seed).request(models=models, metric="error")) for seed in range(25)]
    assert np.mean([1 - reply["selected"]["score"] for reply in replies]) > 0.55
    assert np.mean([estimated(reply, "accuracy") for reply in replies]) == pytest.approx(
        0.5, abs=0.04
    )
    assert np.mean(["no_better_than_baseline" in codes(reply) for reply in replies]) > 0.8


@pytest.mark.parametrize("validation", [None, {"method": "loo"}, {"method": "holdout"}])
def test_doubled_noise_shows_no_skill(validation):
    data = replace(regression(3, 60), y=np.random.default_rng(0).normal(size=60))
    doubled = data.take(np.arange(120) // 2)
    reply = select(doubled.request(models=KERNEL, validation=validation))
    assert estimated(reply, "r2") < 0.1
    assert {"duplicate_rows", "no_better_than_baseline"} <= codes(reply)
    assert (
        estimated(select(doubled.request(models=KERNEL, validation={"copies": "apart"})), "r2")
        > 0.5
    )


def test_natural_repeats_are_scored_row_by_row():
    random = np.random.default_rng(0)
    x = random.integers(2, size=(200, 3))
    data = Data(1.0 * x, x[:, 0] ^ x[:, 1] ^ (random.random(200) < 0.1))
    default, apart = (select(data.request(validation=v)) for v in (None, {"copies": "apart"}))
    assert default["estimate"] == apart["estimate"]
    assert estimated(default, "accuracy") > 0.8
    assert "duplicate_rows" not in codes(default)


def test_default_threshold_finds_a_rare_class():
    replies = [select(classification(s, 400, share=0.12).request(models=ridge())) for s in range(5)]
    assert np.mean([reply["confusion"]["sensitivity"] for reply in replies]) > 0.55


def test_default_threshold_does_not_flood_a_very_rare_class():
    confusion = select(classification(0, 1000, share=0.03, separation=5).request(models=ridge()))[
        "confusion"
    ]
    assert confusion["false_positive_rate"] < 0.03
    assert confusion["sensitivity"] > 0.9


@pytest.mark.parametrize(
    ("threshold", "key", "wanted"),
    [
        ({"min_recall": 0.9}, "sensitivity", 0.9),
        ({"max_false_positive_rate": 0.1}, "specificity", 0.9),
    ],
)
def test_threshold_goals_hold_on_new_rows(threshold, key, wanted):
    new = classification(1, 5000, share=0.3).dataset()
    request = classification(0, 2000, share=0.3).request(models=ridge(), threshold=threshold)
    reply = select(request | {"assessment": {"dataset": new}})
    assert reply["confusion"][key] == pytest.approx(wanted, abs=0.035)
    again = select(
        request | {"assessment": {"dataset": new}, "threshold": reply["confusion"]["threshold"]}
    )
    assert again["confusion"] == reply["confusion"]


def test_test_labels_have_no_say():
    request = classification(0).request(threshold={"min_recall": 0.8}, include=["model"])
    new = classification(1)
    first, second = (
        select(request | {"assessment": {"dataset": d.dataset()}})
        for d in (new, replace(new, y=1 - new.y))
    )
    assert first["model"] | {"estimate": None} == second["model"] | {"estimate": None}
    assert estimated(first, "auc") == pytest.approx(1 - estimated(second, "auc"))
    labels = predict({"model": first["model"], "dataset": new.dataset()})["labels"]
    assert estimated(first, "accuracy") == pytest.approx(np.mean(labels == new.y))


def subjects(seed):
    """Repeated measurements whose features identify the subject, and predict nothing else."""
    random, subject = np.random.default_rng(seed), np.arange(150) // 5
    x = random.normal(size=(30, 4))[subject] + 0.05 * random.normal(size=(150, 4))
    return Data(
        x, random.normal(size=30)[subject] + 0.1 * random.normal(size=150), extra={"s": subject}
    )


@pytest.mark.parametrize("method", ["kfold", "loo", "holdout"])
def test_groups_hold_in_outer_folds_too(method):
    data = subjects(0)
    grouped = select(data.request(models=KERNEL, validation={"method": method, "group_by": "s"}))
    shuffled = select(data.request(models=KERNEL, ignore=["s"]))
    assert estimated(grouped, "r2") < 0.2 < 0.8 < estimated(shuffled, "r2")
    assert "new groups of 's'" in grouped["summary"]


def test_forward_holds_in_outer_folds_too():
    random = np.random.default_rng(0)
    times = random.permutation(240)
    data = Data(1.0 * times[:, None], random.normal(size=240).cumsum()[times])
    validation = {"method": "forward", "order_by": "x0"}
    forward = select(data.request(models=KERNEL, validation=validation, include=["predictions"]))
    assert estimated(forward, "mse") > 5 * estimated(select(data.request(models=KERNEL)), "mse")
    assert sorted(times[forward["predictions"]["rows"]]) == list(range(40, 240))
    assert "later rows" in forward["summary"]


def test_one_date_column_is_validated_forward_by_default():
    dates = (np.datetime64("2024-01-01") + np.arange(40)).astype(str)
    request = replace(regression(0), extra={"day": dates}).request(models=ridge())
    reply = select(request)
    assert reply["spec"]["validation"]["order_by"] == "day"
    assert "validated_forward" in codes(reply)
    assert "shuffled_dates" in codes(select(request | {"validation": {"folds": 4}}))


def test_bike_day_is_validated_forward_by_default():
    request = {"dataset": public_table("bike_day"), "target": "cnt", "models": ridge()}
    reply = select(request | {"ignore": ["casual", "registered", "instant"]})
    assert reply["spec"]["validation"]["method"] == "forward"
    assert "feature_reveals_target" in codes(select(request)) - codes(reply)


def test_one_standard_error_rule():
    request = regression(4, 60, 10, noise=3).request(models=ridge(), **UNASSESSED)
    best, reply = select(request)["selected"], select(request | {"rule": "one_se"})
    limit = best["score"] + best["standard_error"]
    within = [c for c in reply["candidates"] if c["score"] <= limit]
    assert reply["selected"]["lambda"] == max(c["lambda"] for c in within) > best["lambda"]
    fixed = select(request | {"models": ridge(reply["selected"]["lambda"])})
    assert reply["coefficients"] == fixed["coefficients"]


def test_a_row_number_does_not_hide_copies():
    doubled = noise(0).take(np.arange(180) // 3)
    reply = select(replace(doubled, extra={"visit": np.arange(180)}).request(models=KERNEL))
    assert estimated(reply, "auc") < 0.7
    assert "but for 'visit'" in reply["notices"][0]["message"]


def test_a_test_set_that_was_trained_on_is_marked_optimistic():
    data = subjects(1)
    fresh = replace(subjects(2), extra={"s": data.extra["s"] + 100})
    for test, flatters in (data, True), (subjects(2), True), (fresh, False):
        spec = {"validation": {"group_by": "s"}, "assessment": {"dataset": test.dataset()}}
        reply = select(data.request(models=ridge(), **spec))
        assert reply["estimate"]["optimistic"] == flatters
        assert ("test_overlaps_training" in codes(reply)) == flatters


def test_a_mostly_empty_date_column_does_not_order_the_rows():
    data = classification(0, 200)
    dates = (np.datetime64("2024-01-01") + np.arange(200)).astype(str)
    reply = select(replace(data, extra={"left": np.where(data.y, dates, None)}).request())
    assert reply["spec"]["validation"]["method"] == "kfold"


def test_given_folds_widen_the_interval_when_they_differ():
    data, site = regression(0, 300), np.arange(300) % 6
    data = replace(data, y=data.y + 2 * site, extra={"site": site})
    given, grouped = (
        select(data.request(models=ridge(1), validation=v))["estimate"]["metrics"]["mse"]
        for v in ({"fold_column": "site"}, {"group_by": "site", "folds": 5})
    )
    assert given["high"] / given["low"] > 4 < grouped["high"] / grouped["low"]


def test_six_rows_do_not_beat_the_baseline():
    reply = select(classification(0, 6, 1, separation=30).request(models=ridge()))
    assert {"no_better_than_baseline", "rare_class"} <= codes(reply)
