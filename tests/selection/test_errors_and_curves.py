"""Standard errors, intervals, baselines and ROC curves, against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score, roc_curve

from foldwise.selection.metrics.base import root_sum_of_squares
from foldwise.selection.metrics.registry import CLASSIFICATION_METRICS, REGRESSION_METRICS
from foldwise.selection.truth import HeldOut, Truth, class_codes
from tests.reference import Data
from tests.support import (
    LOO,
    UNASSESSED,
    classification,
    codes,
    estimated,
    evaluate,
    public_table,
    regression,
    ridge,
    select,
)

METRICS = REGRESSION_METRICS | CLASSIFICATION_METRICS


def area(roc):
    return np.trapezoid(*([point[key] for point in roc["points"]] for key in ("tpr", "fpr")))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("name", sorted(set(METRICS) - {"auc"}))
def test_errors_are_the_jackknifes(name, grouped):
    random, metric = np.random.default_rng(0), METRICS[name]
    targets = random.normal(size=(1, 60))
    if name in CLASSIFICATION_METRICS:
        targets = class_codes(random.integers(3, size=60), 3)
    scores = (targets + 2 * random.normal(size=targets.shape)).round(1)[None]
    weights, ids = random.uniform(1, 2, 60), np.arange(60) // (4 if grouped else 1)

    def given(kept):
        truth = Truth(targets[:, kept], weights[kept], np.array([0, kept.sum()]), ids[kept])
        own = scores[:, :, kept]
        return truth, HeldOut(own, own.argmax(axis=1), softmax(own, axis=1))

    left_out = [metric.by_fold(*given(ids != k)).item() for k in set(ids)]
    expected = np.std(left_out) * np.sqrt(len(left_out) - 1)
    assert root_sum_of_squares(metric.deviations(*given(ids >= 0))) == pytest.approx(expected)


def delong(y, scores):
    wins = (np.sign(scores[y == 1, None] - scores[y == 0]) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def test_evaluations_follow_delong():
    from scipy.stats import norm

    data = classification(0, 90, 2, share=0.3)
    data = replace(data, numbers=data.numbers.round(1))
    reply = evaluate(
        {"dataset": data.dataset(), "target": "y", "scores": ["x0", "x1"], "threshold": 0.5}
    )
    first, second = (delong(data.y, column) for column in data.numbers.T)

    auc, error = first[0].mean(), np.sqrt(sum(v.var(ddof=1) / len(v) for v in first))
    expected = {"value": auc, "low": auc - 1.959964 * error, "high": auc + 1.959964 * error}
    assert reply["classifiers"][0]["auc"] == pytest.approx(expected)
    paired = np.sqrt(sum((a - b).var(ddof=1) / len(a) for a, b in zip(first, second, strict=True)))
    [comparison] = reply["comparisons"]
    assert comparison["difference"] == pytest.approx(auc - second[0].mean())
    assert comparison["p_value"] == pytest.approx(
        2 * norm.sf(abs(comparison["difference"]) / paired)
    )
    found = reply["classifiers"][0]["confusion"]["sensitivity"]
    assert found == pytest.approx((data.numbers[data.y == 1, 0] > 0.5).mean())


def test_asah_published_values():
    request = {"dataset": public_table("asah"), "target": "outcome", "scores": ["s100b"]}
    auc = evaluate(request | {"positive_label": "Poor"})["classifiers"][0]["auc"]
    assert auc["value"] == pytest.approx(0.731368563685637, abs=1e-14)
    assert (auc["low"], auc["high"]) == pytest.approx((0.630, 0.833), abs=5e-4)
    assert "scores_reversed" in codes(evaluate(request | {"positive_label": "Good"}))


def test_prostate_published_test_error():
    table = public_table("prostate")
    train, test = (table | {"data": [row for row in table["data"] if row[-1] == k]} for k in "TF")
    request = {"dataset": train, "target": "lpsa", "ignore": ["train"], "models": ridge(0)}
    reply = select(request | {"assessment": {"dataset": test}})
    assert estimated(reply, "mse") == pytest.approx(0.521, abs=5e-4)
    assert reply["estimate"]["metrics"]["mse"]["baseline"] == pytest.approx(1.057, abs=5e-4)


def test_no_vertex_lies_inside_a_tie():
    data = classification(1, 200, 1)
    scores = data.numbers[:, 0].round()
    request = {"dataset": Data(scores[:, None], data.y).dataset(), "target": "y", "scores": ["x0"]}
    roc = evaluate(request)["classifiers"][0]["roc"]
    vertices = set(zip(*roc_curve(data.y, scores, drop_intermediate=False)[:2], strict=True))
    assert {(point["fpr"], point["tpr"]) for point in roc["points"]} <= vertices
    assert roc["points"][0] == {"fpr": 0, "tpr": 0, "threshold": None}
    for point in roc["points"][1:]:
        assert point["tpr"] == (scores[data.y == 1] > point["threshold"]).mean()
    assert area(roc) == pytest.approx(roc["auc"])


def test_long_curves_are_thinned_but_keep_their_auc():
    data = classification(2, 20_000, 1)
    roc = evaluate({"dataset": data.dataset(), "target": "y", "scores": ["x0"]})["classifiers"][0][
        "roc"
    ]
    assert 900 < len(roc["points"]) <= 1000
    assert (roc["points"][-1]["fpr"], roc["points"][-1]["tpr"]) == (1, 1)
    assert roc["auc"] == pytest.approx(roc_auc_score(data.y, data.numbers), abs=1e-12)


def test_nested_auc_is_the_fold_mean_and_the_curves_area():
    data = replace(classification(3, 150), extra={"fold": np.arange(150) % 5})
    data.numbers[:] = data.numbers.round()
    reply = select(data.request(validation={"fold_column": "fold"}, include=["predictions"]))
    scores, fold = np.array(reply["predictions"]["scores"]).round(9), data.extra["fold"]
    expected = np.mean([roc_auc_score(data.y[fold == k], scores[fold == k]) for k in range(5)])
    [roc] = reply["roc"]
    assert [estimated(reply, "auc"), roc["auc"], area(roc)] == pytest.approx([expected] * 3)
    thresholds = [point["threshold"] for point in roc["points"][1:]]
    assert thresholds == sorted(thresholds, reverse=True)


def test_one_class_in_the_test_set_keeps_every_label():
    new = classification(1)
    request = classification(0).request(assessment={"dataset": new.take(new.y == 0).dataset()})
    reply = select(request)
    assert reply["confusion"]["labels"] == [0, 1]
    assert reply["confusion"]["matrix"][1] == [0, 0]
    assert (reply["confusion"]["sensitivity"], estimated(reply, "auc"), reply["roc"]) == (
        None,
        None,
        [],
    )


def test_fold_errors_and_paired_differences():
    data = regression(0, 60)
    models = [*ridge(1), *ridge(100)]
    by_fold = []
    for model in models:
        reply = select(data.request(models=[model], include=["folds", "predictions"], **UNASSESSED))
        squares, folds = (data.y - reply["predictions"]["values"]) ** 2, np.array(reply["folds"])
        by_fold.append(np.array([squares[folds == k].mean() for k in range(5)]))
    winner, other = select(data.request(models=models, **UNASSESSED))["finalists"]
    differences = by_fold[1] - by_fold[0]
    assert winner["standard_error"] == pytest.approx(by_fold[0].std(ddof=1) / 5**0.5)
    assert (winner["difference"], other["difference"]) == pytest.approx((0, differences.mean()))
    assert other["difference_standard_error"] == pytest.approx(differences.std(ddof=1) / 5**0.5)


@pytest.mark.parametrize("assessment", [{}, {"method": "none"}, {"fraction": 0.3}])
def test_every_metric_has_an_interval_and_a_baseline(assessment):
    for data in regression(1, 150), classification(1, 150, share=0.3, separation=2):
        metrics = select(data.request(models=ridge(), assessment=assessment))["estimate"]["metrics"]
        for name, found in metrics.items():
            assert found["low"] < found["value"] < found["high"]
            assert (found["value"] > found["baseline"]) == METRICS[name].higher_is_better
    baselines = {name: metrics[name]["baseline"] for name in ("auc", "error", "balanced_error")}
    assert baselines == pytest.approx({"auc": 0.5, "error": 0.3, "balanced_error": 0.5}, abs=0.02)


def test_a_perfect_score_is_not_certain():
    reply = select(classification(0, 40, separation=30).request(models=ridge(), **LOO))
    assert 0.7 < reply["estimate"]["metrics"]["auc"]["low"] < estimated(reply, "auc") == 1


def test_perfect_scores_on_a_few_rows_are_not_certain_either():
    x = np.column_stack((np.arange(6.0), np.zeros(6)))
    request = {"dataset": Data(x, x[:, 0] > 2).dataset(), "target": "y", "scores": ["x0", "x1"]}
    reply = evaluate(request)
    assert reply["classifiers"][0]["auc"]["low"] < 0.5
    assert reply["comparisons"][0]["p_value"] is None
