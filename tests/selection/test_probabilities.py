"""Probabilities, and the thresholds that rest on them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from foldwise.errors import FoldwiseError
from foldwise.selection.calibration import learn_link
from foldwise.selection.truth import Truth, class_codes
from tests.reference import Data
from tests.reference_selection import calibrated
from tests.support import UNASSESSED, classification, codes, predict, regression, ridge, select

COSTS = {"costs": {"false_positive": 1, "false_negative": 9}}


def link_of(scores, classes, weights=None):
    weights = np.ones(len(classes)) if weights is None else weights
    targets = class_codes(classes, max(len(scores), 2))
    return learn_link(Truth(targets, weights, np.array([0, len(classes)])), scores)


def rare(seed, rows):
    """About one row in twenty is positive. Also each row's true probability."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    chances = expit(2 * x[:, 0] + x[:, 1] - 4.6)
    return Data(x, (random.random(rows) < chances).astype(int)), chances


def model_of(data, **spec):
    spec = {"models": ridge(), "include": ["model"]} | UNASSESSED | spec
    return select(data.request(**spec))["model"]


@pytest.mark.parametrize("signal", [-0.1, 0, 0.3, 5])
@pytest.mark.parametrize(
    ("count", "rows", "close"), [(2, 12, 1e-5), (2, 300, 1e-5), (4, 300, 1e-5), (2, 9000, 2e-3)]
)
def test_the_link_is_a_general_optimisers(count, rows, close, signal):
    random = np.random.default_rng(rows)
    classes, weights = np.arange(rows) % count, random.uniform(0.2, 3, rows)
    targets = class_codes(classes, count)
    scores = np.tanh(signal * targets + 0.5 * random.normal(size=targets.shape))
    expected = calibrated(scores.T, classes, weights)(scores.T).T
    found = link_of(scores, classes, weights).probabilities(scores)
    assert found == pytest.approx(expected, abs=close)


def test_the_link_is_logistic_regression_where_that_is_right_and_bends_where_it_is_not():
    random = np.random.default_rng(0)
    scores, draws = random.uniform(-1, 1, (2, 20_000))
    for chances, is_straight in (expit(3 * scores - 1), True), ((scores + 1) ** 4 / 16, False):
        classes = 1 * (draws < 2 * chances - 1)
        ours = link_of(scores[None], classes).probabilities(scores[None])[1]
        peer = LogisticRegression(C=1e9).fit(scores[:, None], classes)
        theirs = peer.predict_proba(scores[:, None])[:, 1]
        if is_straight:
            assert np.abs(ours - theirs).mean() < 0.005
        else:
            assert np.abs(ours - chances).mean() < np.abs(theirs - chances).mean() / 2


def test_thinning_many_classes_changes_little():
    random = np.random.default_rng(0)
    classes = random.integers(20, size=6000)
    scores = 0.3 * class_codes(classes, 20) + 0.3 * random.normal(size=(20, 6000))
    expected = calibrated(scores.T, classes, np.ones(6000))(scores.T).T
    assert np.abs(link_of(scores, classes).probabilities(scores) - expected).sum(0).mean() < 0.05


def test_one_wild_score_or_no_spread_does_not_upset_the_link():
    random = np.random.default_rng(0)
    classes = 1 * (np.arange(400) % 4 == 0)
    scores = (classes - 0.75 + 0.4 * random.normal(size=400))[None]
    wild = np.where(np.arange(400) == 1, 1e9, scores)
    usual, upset = (link_of(own, classes).probabilities(scores) for own in (scores, wild))
    assert np.abs(usual - upset).mean() < 0.03
    flat = link_of(0 * scores, classes)
    assert flat.probabilities(scores)[1] == pytest.approx(0.25, abs=0.01)
    assert flat.threshold(0.1) < scores.min() < scores.max() < flat.threshold(0.5)


@pytest.mark.parametrize("count", [2, 3])
def test_a_class_of_five_rows_that_separates_is_never_certain(count):
    data = classification(0, 100, share=0.05, separation=30)
    data = replace(data, y=np.where(data.y, 0, 1 + np.arange(100) % (count - 1)))
    model = select(data.request(task="classification", include=["model"]))["model"]
    table = data.dataset()
    table["data"][0][0] = 1e9
    reply = predict({"model": model, "dataset": table})
    chances = np.array(reply["probabilities"])
    assert reply["classes"] == list(range(count))
    assert 0 < chances.min() < chances.max() < 1
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances[1:][data.y[1:] == 0, 0].min() > 0.5
    assert count == 2 or chances[1:].argmax(axis=1).tolist() == reply["labels"][1:]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("assessment", [{}, {"fraction": 0.4}])
def test_the_estimate_and_calibration_are_of_the_held_out_probabilities(count, assessment):
    data = regression(0, 300, weighted=True, noise=1)
    data = replace(data, y=data.y.argsort().argsort() * count // 300)
    asked = {"task": "classification", "assessment": assessment, "include": ["predictions"]}
    reply = select(data.request(models=ridge(), **asked))
    held, found = reply["predictions"], reply["estimate"]["metrics"]
    actual, chances, weights = held["actual"], np.array(held["probabilities"]), data.w[held["rows"]]
    for name, loss in ("log_loss", metrics.log_loss), ("brier", metrics.brier_score_loss):
        assert found[name]["value"] == pytest.approx(loss(actual, chances, sample_weight=weights))
        blind = loss(actual, np.full(chances.shape, 1 / count), sample_weight=weights)
        assert found[name]["baseline"] == pytest.approx(blind, rel=0.03)

    last = reply["calibration"][-1]
    ends = np.cumsum([point["rows"] for point in last["points"]])
    assert (last["label"], ends[-1]) == (count - 1, len(actual))
    groups = np.split(chances[:, -1].argsort(), ends[:-1])
    for point, rows in zip(last["points"], groups, strict=True):
        both = chances[rows, -1], np.equal(actual, count - 1)[rows]
        expected = np.average(both, axis=1, weights=weights[rows])
        assert [point["predicted"], point["observed"]] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spec", "loss"),
    [
        ({"metric": "f1"}, lambda p, flags: -2 * p @ flags / (p.sum() + flags.sum())),
        ({"metric": "error"}, lambda p, flags: np.where(flags, 1 - p, p).mean()),
        ({"threshold": COSTS}, lambda p, flags: np.where(flags, 1 - p, 9 * p).mean()),
        (
            {"metric": "balanced_error"},
            lambda p, flags: np.where(flags, (1 - p) / (1 - p).sum(), p / p.sum()).sum(),
        ),
    ],
)
def test_the_threshold_is_near_the_best_possible_for_a_rare_class(spec, loss):
    (old, _), (new, chances) = rare(0, 4000), rare(1, 4000)
    labels = predict({"model": model_of(old, **spec), "dataset": new.dataset()})["labels"]
    best = min(loss(chances, chances > cut) for cut in np.linspace(0, 1, 201))
    assert loss(chances, np.array(labels)) < best + 0.05 * abs(best)


@pytest.mark.parametrize("threshold", [COSTS, {"probability": 0.1}])
def test_a_threshold_does_the_same_at_selection_and_at_prediction(threshold):
    data, _ = rare(0, 500)
    early = predict({"model": model_of(data, threshold=threshold), "dataset": data.dataset()})
    request = {"model": model_of(data), "dataset": data.dataset()}
    late = predict(request | {"threshold": threshold})
    assert early["labels"] == late["labels"] == [1 * (p > 0.1) for _, p in late["probabilities"]]
    by_score = predict(request | {"threshold": -0.8})["labels"]
    assert by_score == [1 * (score > -0.8) for [score] in late["scores"]] != late["labels"]


def test_a_heavy_penalty_does_not_make_the_final_model_overconfident():
    (old, _), (new, chances) = rare(0, 8000), rare(1, 2000)
    model = model_of(old, models=ridge(1e7), validation={"folds": 2})
    found = np.array(predict({"model": model, "dataset": new.dataset()})["probabilities"])[:, 1]
    assert np.abs(found - chances).mean() < 0.01


def test_a_threshold_that_the_model_cannot_serve_is_refused():
    data, _ = rare(0, 200)
    old = model_of(data)
    del old["classes"]["logits"]
    reply = predict({"model": old, "dataset": data.dataset(), "threshold": 0})
    assert reply["classes"] is reply["probabilities"] is None
    falling = old["classes"] | {"logits": {"knots": [0, 1], "values": [1, 0]}}
    for model, words in [
        (old, "too old"),
        (model_of(regression(0)), "two classes"),
        (old | {"classes": falling}, "must not fall"),
    ]:
        with pytest.raises(FoldwiseError, match=words):
            predict({"model": model, "dataset": data.dataset(), "threshold": COSTS})


def test_the_summary_gives_a_rare_classs_precision_and_the_cost():
    reply = select(rare(0, 1000)[0].request(models=ridge(), threshold=COSTS))
    (_, false_alarms), (missed, _) = reply["confusion"]["matrix"]
    assert f"{reply['confusion']['precision']:.0%} of its flags are right" in reply["summary"]
    assert f"cost {(false_alarms + 9 * missed) / 1000:.3f} a row" in reply["summary"]
    assert "precision" not in select(classification(0).request(models=ridge()))["summary"]


def test_the_data_is_not_blamed_where_scores_rank_but_labels_do_not_help():
    data = classification(0, 1000, share=0.04, separation=1.3)
    [notice] = select(data.request(models=ridge(), metric="error"))["notices"]
    assert notice["code"] == "no_better_than_baseline"
    assert "does rank the rows" in notice["message"]


@pytest.mark.parametrize(
    ("rare_label", "common", "spec", "is_told"),
    [
        ("bad", "good", {}, True),
        ("bad", "good", {"positive_label": "good"}, False),
        ("no", "Yes", {}, False),
        (0, 1, {}, False),
        (False, True, {}, False),
        ("spam", "ham", {}, False),
    ],
)
def test_a_common_positive_that_is_not_a_plain_yes_is_pointed_out(
    rare_label, common, spec, is_told
):
    data = classification(0, share=0.3)
    data = replace(data, y=np.where(data.y, rare_label, common))
    reply = select(data.request(models=ridge(1), **UNASSESSED | spec))
    assert ("positive_label_assumed" in codes(reply)) == is_told
