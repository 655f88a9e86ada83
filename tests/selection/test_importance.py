"""What each column is worth, and the shortcut that scores shuffled rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge

from foldwise.model.shuffling import Swap, swapped_scores
from foldwise.operations.context import Context
from foldwise.operations.select import select as select_table
from foldwise.schemas.selection_request import SelectionSpec
from tests.operations.test_predictions import EVERY_KIND
from tests.reference import Data
from tests.support import LOO, UNASSESSED, classification, read, regression, ridge, select


def by_name(reply):
    return {own["name"]: own for own in reply["importance"]}


def planted(seed, rows, columns):
    """x0, x1 and c0 matter. c1 is forty levels of noise."""
    random = np.random.default_rng(seed)
    x, plan = random.normal(size=(rows, columns)), random.integers(3, size=rows)
    y = 2 * x[:, 0] - 1.5 * x[:, 1] + 2 * plan + random.normal(size=rows)
    states = np.char.add("s", random.integers(40, size=rows).astype(str))
    return Data(x, y, None, (np.array(["a", "b", "c"])[plan], states))


@pytest.mark.parametrize("models", EVERY_KIND)
@pytest.mark.parametrize("target", ["log", 2, 3])
def test_swapped_scores_are_those_of_the_changed_rows(target, models):
    data = regression(0, 60, messy=True)
    if target == "log":
        data = replace(data, y=data.y - data.y.min() + 1)
        models = models and [model | {"transform": "log"} for model in models]
    else:
        data = replace(data, y=np.array(["p", "q", "r"])[data.y.argsort().argsort() * target // 60])
    given = read(data.request(models=models, rule="best", **UNASSESSED), SelectionSpec)
    choice = select_table(given.spec, given.dataset, None, Context()).choice
    features, rows, donors = choice.validation.sample.features, np.arange(30), np.arange(30, 60)
    found = swapped_scores(choice.model, Swap(features, rows, donors, np.array([3, 0, 2])))
    for at, column in enumerate([3, 0, 2]):
        changed = replace(features, values=features.values.copy(), codes=features.codes.copy())
        cells = changed.codes[:, 0] if column == 3 else changed.values[:, features.numeric[column]]
        cells[rows] = cells[donors]
        expected = choice.model.scores(changed, rows)
        assert found.values[at] == pytest.approx(expected.values, rel=1e-8, abs=1e-9)
        if target != "log":
            assert found.probabilities[at] == pytest.approx(expected.probabilities, abs=1e-7)


def test_on_a_test_set_it_is_scikit_learns():
    data = regression(0, 2300)
    old, new = data.take(slice(300)), data.take(slice(300, None))
    request = old.request(models=ridge(1), standardize=False, assessment={"dataset": new.dataset()})
    found, peer = by_name(select(request)), Ridge().fit(old.numbers, old.y)
    expected = permutation_importance(
        peer, new.numbers, new.y, scoring="neg_mean_squared_error", n_repeats=20, random_state=0
    ).importances_mean
    assert [found[f"x{j}"]["value"] for j in range(3)] == pytest.approx(expected, rel=0.1, abs=0.01)


@pytest.mark.parametrize(
    "spec",
    [
        {"models": None},
        {"metric": "mae", "assessment": {"fraction": 0.4}},
        {"validation": {"repeats": 2}, **UNASSESSED},
        {"validation": {"method": "forward", "order_by": "x3"}},
        {"validation": {"group_by": "c1"}},
        {"models": [{"family": "kernel_ridge", "widths": "learned"}], "validation": {"folds": 6}}
        | UNASSESSED,
    ],
)
def test_planted_columns_come_first(spec):
    reply = select(planted(0, 300, 4).request(**{"models": ridge()} | spec))
    ranked = reply["importance"]
    assert {own["name"] for own in ranked[:3] if own["low"] > 0} == {"x0", "x1", "c0"}
    assert sorted(by_name(reply)) == sorted(column["name"] for column in reply["data"]["columns"])
    assert ranked == sorted(ranked, key=lambda own: -own["value"])


@pytest.mark.parametrize("spec", [{}, UNASSESSED])
def test_noise_holds_zero_even_when_the_model_overfits_it(spec):
    holds = []
    for seed in range(15):
        found = by_name(select(planted(seed, 150, 8).request(models=ridge(0.1), **spec)))
        holds.append([found[n]["low"] <= 0 <= found[n]["high"] for n in ("c1", "x2", "x3", "x4")])
    assert np.mean(holds) > 0.88


def test_a_wide_table_is_screened_and_its_leaders_measured_again():
    ranked = select(planted(0, 600, 300).request(models=ridge()))["importance"]
    assert {own["name"] for own in ranked[:3] if own["low"] > 0} == {"x0", "x1", "c0"}
    assert np.mean([own["low"] <= 0 <= own["high"] for own in ranked[3:]]) > 0.88


@pytest.mark.parametrize("metric", ["auc", "average_precision", "f1", "error", "log_loss"])
def test_a_rare_class_survives_sampling(metric):
    data = classification(0, 5000, 8, share=0.03, separation=3)
    first, *_ = select(data.request(models=ridge(1), metric=metric))["importance"]
    assert first["name"] == "x0"
    assert first["low"] > 0


def test_a_column_that_the_model_ignores_is_worth_exactly_nothing():
    data = planted(0, 200, 6)
    data.numbers[:, 5] = 1
    nothing = {"value": 0, "low": 0, "high": 0}
    assert by_name(select(data.request(models=ridge(1))))["x5"].items() >= nothing.items()
    reply = select(data.request(models=[{"family": "lasso"}], rule="one_se"))
    dropped = by_name(reply).keys() - {own["name"] for own in reply["kept"]["columns"]}
    assert len(dropped) > 1
    assert all(by_name(reply)[name].items() >= nothing.items() for name in dropped)


def test_leaving_one_out_alone_holds_no_model_to_measure():
    assert select(regression(0).request(models=ridge(1), **LOO))["importance"] is None
