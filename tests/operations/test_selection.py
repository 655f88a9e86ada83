"""What a selection reads from a request, and what it says back."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from foldwise.errors import FoldwiseError
from foldwise.limits import Limits
from foldwise.operations.context import Context
from foldwise.planning.schemes import METHODS
from foldwise.schemas.selection_request import MetricName, ValidationSpec
from foldwise.selection.metrics.registry import CLASSIFICATION_METRICS, REGRESSION_METRICS
from tests.reference import Data
from tests.support import (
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


def test_heart_disease_with_only_the_target_named(client):
    request = {"dataset": public_table("heart_cleveland"), "target": "AHD"}
    reply = client.post("/v1/selections", json=request).raise_for_status().json()
    assert estimated(reply, "auc") == pytest.approx(0.90, abs=0.02)
    assert reply["confusion"]["labels"] == ["No", "Yes"]
    assert np.sum(reply["confusion"]["matrix"]) == 303
    assert len(reply["roc"][0]["points"]) > 20


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"validation": {"method": "loo"}, "assessment": {"method": "test"}},
        {"validation": {"method": "forward", "order_by": "x0"}, "rule": "one_se"},
        {"models": ridge(basis={"kind": "polynomial"}), "ensemble": True, "seed": 5},
    ],
)
@pytest.mark.parametrize("data", [regression(0, 60), classification(0, 60)])
def test_spec_replays(data, spec):
    reply = select(data.request(**spec))
    assert select(reply["spec"] | {"dataset": data.dataset()}) == reply


@pytest.mark.parametrize("basis", [None, {"kind": "polynomial", "degrees": [3]}])
@pytest.mark.parametrize("intercept", [True, False])
def test_coefficients_are_in_the_callers_units(basis, intercept):
    data = regression(1, messy=True)
    data = replace(data, numbers=np.nan_to_num(data.numbers) * [1, 100, 0.01] + 3)
    models = ridge(1, basis=basis, intercept=intercept)
    reply = select(data.request(models=models, include=["model"], **UNASSESSED))
    [formula], columns = reply["coefficients"], data.columns()

    def term(name):
        if "=" in name:
            return columns["c0"] == name[-1]
        factors = [factor.partition("^") for factor in name.split("*")]
        return np.prod([columns[column] ** int(power or 1) for column, _, power in factors], axis=0)

    values = formula["intercept"] + sum(t["value"] * term(t["name"]) for t in formula["terms"])
    expected = predict({"model": reply["model"], "dataset": data.dataset()})["values"]
    assert values == pytest.approx(expected, abs=1e-6)
    assert [t["name"] for t in formula["terms"][:6]] == ["x0", "x1", "x2", "c0=a", "c0=b", "c0=c"]


@pytest.mark.parametrize("labels", [[False, True], [0, 1], ["0", "1"], ["no", "Yes"], [1.5, 10]])
def test_labels_keep_their_type(labels):
    data = classification(0, 40)
    request = replace(data, y=np.array(labels, dtype=object)[data.y]).request(models=ridge(1))
    found = select(request)["confusion"]["labels"]
    assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]
    assert select(request | {"positive_label": labels[0]})["confusion"]["labels"] == labels[::-1]


def test_three_classes():
    data = regression(2, 150, noise=0.1)
    data = replace(data, y=np.array(["a", "b", "c"])[data.numbers.argmax(axis=1)])
    reply = select(data.request())
    assert reply["spec"]["metric"] == "error"
    assert [roc["label"] for roc in reply["roc"]] == reply["confusion"]["labels"] == ["a", "b", "c"]
    assert estimated(reply, "auc") == pytest.approx(np.mean([roc["auc"] for roc in reply["roc"]]))
    assert estimated(reply, "accuracy") == pytest.approx(
        np.trace(reply["confusion"]["matrix"]) / 150
    )
    assert estimated(reply, "accuracy") > 0.85
    assert reply["confusion"]["sensitivity"] is None


def test_rows_and_columns_that_are_left_out():
    data = regression(3)
    data.y[[2, 5]] = np.nan
    extra = {
        "name": np.array([f"n{i}" for i in range(40)]),
        "kind": np.array(["A", "a ", "b", "b"] * 10),
    }
    request = replace(data, extra=extra).request(models=ridge(1), include=["folds"])
    reply = select(request)
    assert codes(reply) == {"rows_without_target", "column_dropped", "labels_merged"}
    assert (reply["data"]["rows"], reply["data"]["rows_used"]) == (40, 38)
    assert [column["name"] for column in reply["data"]["columns"]] == ["x0", "x1", "x2", "kind"]
    assert [row for row, fold in enumerate(reply["folds"]) if fold is None] == [2, 5]
    assert "column_dropped" not in codes(select(request | {"categorical": ["name"]}))


def test_outliers_get_a_notice_and_clean_data_none():
    found = []
    for seed in range(6):
        data = regression(seed, 200)
        clean = replace(data, y=data.y - np.sin(2 * data.numbers[:, 0]))
        dirty = replace(clean, y=clean.y + 30 * (np.arange(200) % 12 == 0))
        found.append(
            ["outliers_suspected" in codes(select(d.request(**UNASSESSED))) for d in (clean, dirty)]
        )
    assert found == [[False, True]] * 6


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("data", [regression(4, 200), classification(4, 2000, share=0.02)])
def test_a_feature_that_gives_the_target_away(data, as_text):
    leak = 3 * data.y + np.random.default_rng(0).normal(0, 0.01, len(data))
    leak = np.char.add("level ", (leak / 1.5).round().astype(str)) if as_text else leak
    request = replace(data, extra={"leak": leak}).request(models=ridge())
    [notice] = [n for n in select(request)["notices"] if n["code"] == "feature_reveals_target"]
    assert "'leak' alone" in notice["message"]
    assert "feature_reveals_target" not in codes(select(request | {"ignore": ["leak"]}))


def test_progress_rises_to_nearly_one():
    shares = []
    select(regression(5, 100).request(), Context(report_progress=shares.append))
    assert shares == sorted(shares)
    assert shares[0] < 0.2 < 0.7 < shares[-1] < 1


NUMBERS, CLASSES = regression(6, weighted=True), classification(6, 40)
HUGE_BASIS = {"kind": "polynomial", "degrees": [30]}


@pytest.mark.parametrize(
    ("request_body", "code", "pointer"),
    [
        (NUMBERS.request(target=None), "missing_target", "/target"),
        (NUMBERS.request(ignore=["X1"]), "unknown_column", "/ignore/0"),
        (NUMBERS.request(features=["y"]), "conflicting_columns", "/features/0"),
        (NUMBERS.request(features=[]), "no_features", "/dataset"),
        (NUMBERS.request(weights="x0"), "invalid_weight", "/dataset/data/5/0"),
        (NUMBERS.request(metric="auc"), "inapplicable_option", "/metric"),
        (NUMBERS.request(threshold=0.5), "inapplicable_option", "/threshold"),
        (NUMBERS.request(task="classification"), "unusable_target", "/target"),
        (NUMBERS.request(validation={"folds": 41}), "too_many_folds", "/validation/folds"),
        (NUMBERS.take(np.arange(2)).request(task="regression"), "too_few_rows", "/dataset"),
        (CLASSES.request(positive_label=2), "unknown_label", "/positive_label"),
        (CLASSES.request(models=[{"family": "lad"}]), "inapplicable_option", "/models/0/family"),
        (CLASSES.request(models=ridge(*range(10_001))), "too_many_candidates", "/models"),
        (
            regression(0, 40, 30).request(models=ridge(basis=HUGE_BASIS)),
            "too_many_cells",
            "/dataset",
        ),
        (Data(NUMBERS.numbers * 1e200, NUMBERS.y).request(), "extreme_value", "/dataset/data/"),
    ],
)
def test_refusals_name_the_place(request_body, code, pointer):
    with pytest.raises(FoldwiseError) as refusal:
        select(request_body)
    assert refusal.value.code == code
    assert refusal.value.places[0].pointer.startswith(
        pointer[:14] if "data/" in pointer else pointer
    )


def test_memory_is_refused_before_any_fitting():
    admitted = []
    context = Context(Limits(max_memory_bytes=2**20), admit=admitted.append)
    with pytest.raises(FoldwiseError, match="FOLDWISE_MAX_MEMORY_BYTES"):
        select(regression(7, 500).request(), context)
    assert not admitted


@pytest.mark.parametrize("seed", range(150))
def test_tiny_and_degenerate_tables_are_answered_or_refused(seed):
    random = np.random.default_rng(seed)
    rows, cells = random.integers(1, 13), [0, 0, 1, 2.5, -1e9, 1e-9, np.nan]
    x = random.choice(cells[: random.integers(1, 8)], (rows, random.integers(1, 4)))
    y = random.choice([cells[:6], ["a", "b"], ["a", "b", "c"], [7]][seed % 4], rows)
    weights = random.choice([0, 1, 1e-20, 1e6], rows) if seed % 3 == 0 else None
    validations = [
        None,
        {"method": "loo"},
        {"method": "holdout"},
        {"method": "forward", "order_by": "x0"},
    ]
    families = {"family": "ridge", "lambdas": [0, 1e-300, 1e200], "intercept": bool(seed % 7)}
    request = Data(x, y, weights).request(
        validation=validations[random.integers(4)],
        models=[None, [families], ridge(basis={"kind": "rbf"})][random.integers(3)],
        assessment=[None, {"method": "none"}, {"method": "test"}][random.integers(3)],
        standardize=bool(random.integers(2)),
        include=["model", "folds", "predictions", "path"],
    )
    try:
        outcome = select(request)["summary"]
    except FoldwiseError as refusal:
        outcome = refusal.detail
    assert outcome.endswith(".")
    assert "nan" not in outcome.split()


@pytest.mark.parametrize("seed", range(10))
def test_held_out_targets_that_are_all_equal(seed):
    data = regression(seed, 60)
    data = replace(data, y=np.where(data.y > np.quantile(data.y, 0.9), data.y, 0))
    reply = select(data.request(models=ridge(), validation={"method": "holdout"}))
    assert estimated(reply, "mse") > 0


def test_summary_names_the_positive_class():
    data = classification(0, separation=2)
    request = replace(data, y=np.array(["ill", "well"])[data.y]).request(models=ridge(1))
    assert "it finds 0% of the 'well' rows" in select(request | {"threshold": 50})["summary"]


def test_class_codes_taken_as_a_quantity_get_a_notice():
    data = replace(regression(0), y=np.arange(40) % 3)
    assert "few_target_values" in codes(select(data.request(models=ridge(1))))


def test_options_in_the_query_are_refused(client):
    response = client.post("/v1/selections?ignore=x0", json=regression(0).request())
    assert (response.status_code, response.json()["code"]) == (422, "invalid_parameter")


def test_the_schema_names_what_the_registries_hold():
    assert set(get_args(ValidationSpec.model_fields["method"].annotation)) == set(METHODS)
    assert set(get_args(MetricName)) <= set(REGRESSION_METRICS | CLASSIFICATION_METRICS)


def test_two_encodings_of_one_letter_are_one_class():
    labels = np.array(["caf\u00e9", "cafe\u0301", "tea", "tea"])[np.arange(40) % 4]
    reply = select(replace(regression(0), y=labels).request(models=ridge(1)))
    assert len(reply["confusion"]["labels"]) == 2
