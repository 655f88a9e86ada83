"""What a sparse model says that it kept, and a document that needs no more."""

from dataclasses import replace

import numpy as np
import pytest

from foldwise import parallel
from foldwise.errors import FoldwiseError
from tests import reference
from tests.reference import Data
from tests.support import UNASSESSED, predict, regression, ridge, select

LASSO = {"family": "lasso"}


def sparse(seed, rows=90, columns=12):
    """x2, x5 and c1 matter. The target is positive."""
    random = np.random.default_rng(seed)
    x, levels = random.normal(size=(rows, columns)), random.integers(3, size=(2, rows))
    y = 20 + 3 * x[:, 2] - 2 * x[:, 5] + 4 * (levels[1] == 0) + random.normal(size=rows) / 2
    x[random.random(x.shape) < 0.02] = np.nan
    return Data(x, y, categories=tuple(np.array(["a", "b", "c"])[levels]))


def names(columns):
    return {column["name"] for column in columns}


def test_shares_are_those_of_the_outer_folds_own_choices():
    data = regression(1, 60, 15, noise=5)
    data = replace(data, extra={"fold": np.arange(60) % 4})
    spec = {"models": [LASSO | {"lambdas": [8, 25, 60]}], "validation": {"fold_column": "fold"}}
    reply = select(data.request(**spec))
    folds = [
        select(data.take(data.extra["fold"] != fold).request(**spec, **UNASSESSED))["kept"]
        for fold in range(4)
    ]
    kept, [formula] = reply["kept"], reply["coefficients"]
    assert names(kept["columns"]) == names(term for term in formula["terms"] if term["value"])
    assert names(kept["others"]) == set().union(*(names(f["columns"]) for f in folds)) - names(
        kept["columns"]
    )
    shares = [column["share"] for column in kept["columns"]]
    assert shares == sorted(shares, reverse=True)
    assert len(set(shares)) > 1
    for column in kept["columns"] + kept["others"]:
        assert column["share"] == np.mean([column["name"] in names(f["columns"]) for f in folds])
    assert {column["share"] for column in folds[0]["columns"]} == {None}


def test_only_a_family_that_drops_columns_says_what_it_kept():
    data = sparse(2)
    assert select(data.request(models=ridge()))["kept"] is None
    models = [*ridge(), LASSO | {"lambdas": [1e6]}, LASSO | {"lambdas": [60]}]
    reply = select(data.request(models=models, include=["model"]))
    assert (reply["selected"]["entry"], reply["kept"]["entry"]) == (0, 2)
    assert names(reply["kept"]["columns"]) == {"x2", "x5", "c1"}
    assert len(reply["model"]["numeric"]) == 12


def test_one_standard_error_reports_the_model_that_it_returns():
    best, cautious = (
        select(sparse(3).request(models=[LASSO], rule=rule, include=["model"]))
        for rule in ("best", "one_se")
    )
    inputs = cautious["model"]["numeric"] + cautious["model"]["categorical"]
    assert names(inputs) == names(cautious["kept"]["columns"]) < names(best["kept"]["columns"])


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        ({"lambdas": [40]}, {"x2", "x5", "c1"}),
        ({"lambdas": [130], "l1_ratio": 0.5}, {"x2", "x5", "c1"}),
        ({"lambdas": [2], "transform": "log"}, {"x2", "x5", "c1"}),
        ({"lambdas": [60], "basis": {"kind": "polynomial", "degrees": [2]}}, {"x2", "x5", "c1"}),
        ({"lambdas": [20], "basis": {"kind": "additive"}}, {"x2", "x5", "c1"}),
        (
            {"lambdas": [1], "basis": {"kind": "rbf", "sigmas": [4]}},
            set(sparse(0).columns()) - {"y"},
        ),
        ({"lambdas": [1e6]}, {"x0"}),
        ({"lambdas": [1e6], "basis": {"kind": "additive"}}, {"x0"}),
        (
            {"lambdas": [1e6], "basis": {"kind": "rbf", "sigmas": [4]}},
            set(sparse(0).columns()) - {"y"},
        ),
    ],
)
def test_a_lone_lasso_needs_only_the_columns_that_it_kept(options, needed):
    data, new = sparse(4, rows=150), sparse(5, rows=20)
    spec = {"metric": "mae", "assessment": {"dataset": new.dataset()}}
    reply = select(data.request(models=[LASSO | options], include=["model", "predictions"], **spec))
    assert names(reply["model"]["numeric"] + reply["model"]["categorical"]) == needed
    table = new.dataset()
    rows = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    records = [{name: row[name] for name in needed} for row in rows]
    found = predict({"model": reply["model"], "dataset": {"records": records}})
    assert found["values"] == pytest.approx(reply["predictions"]["values"], abs=1e-10)


def test_classes_keep_a_column_that_any_of_them_needs():
    data = sparse(6, rows=200)
    x = np.nan_to_num(data.numbers)
    data = replace(data, y=np.where(x[:, 1] > 0.5, "a", np.where(x[:, 7] > 0, "b", "c")))
    spec = {"include": ["model", "predictions"], "assessment": {"dataset": data.dataset()}}
    reply = select(data.request(models=[LASSO | {"lambdas": [50]}], **spec))
    assert names(reply["kept"]["columns"]) == names(reply["model"]["numeric"]) == {"x1", "x7"}
    found = predict({"model": reply["model"], "dataset": data.dataset()})
    assert found["labels"] == reply["predictions"]["labels"]


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("validation", [{"folds": 4}, {"method": "loo"}])
def test_a_wide_table_equals_refits_on_any_number_of_cores(validation, standardize):
    data = regression(7, 16, 220, weighted=True)
    data = replace(data, categories=(np.array([*"ab"] * 8),))
    data.numbers[:, 1] = 3.0
    data.numbers[0, 2] = 60  # Its fold cannot be had by subtraction.
    models = [LASSO | {"lambdas": [8, 40], "l1_ratio": ratio} for ratio in (1, 0.1)]
    spec = {"models": models, "validation": validation, "standardize": standardize}
    request = data.request(**spec, include=["folds"], **UNASSESSED)
    replies = []
    for cores in 3, 1:
        parallel.use_cores(cores)
        replies.append(reply := select(request))
    assert replies[0] == replies[1]
    for candidate in reply["candidates"]:
        model = models[candidate["entry"]] | candidate
        expected = reference.mse(
            data, model, reply["folds"], standardize, leave_out="method" in validation
        )
        assert candidate["score"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "model", [LASSO | {"lambdas": [0]}, LASSO | {"l1_ratio": 0}, {"family": "ridge", "l1_ratio": 1}]
)
def test_a_penalty_that_is_no_lasso_is_refused(model):
    with pytest.raises(FoldwiseError, match=r"l1_ratio|use ridge"):
        select(sparse(8).request(models=[model]))
