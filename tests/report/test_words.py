"""What notices, errors and summaries say, through every door."""

import re

import numpy as np
import pytest

import foldwise
from foldwise.wording import number
from tests.report.tables import RIDGE, parsed, report, table, texts


def dataset(**columns):
    cells = [np.asarray(column).tolist() for column in columns.values()]
    rows = [[None if cell != cell else cell for cell in row] for row in zip(*cells, strict=True)]
    return {"columns": list(columns), "data": rows}


def leak_notices(formula, rows=300, **options):
    random = np.random.default_rng(0)
    columns = {name: random.uniform(50, 150, rows).round(2) for name in "abcdefgh"}
    y = formula(**columns)
    columns |= {"like_y": y + random.normal(0, y.std() / 3, rows), "y": y}
    columns["b"][::40] = np.nan
    found = foldwise.select(dataset(**columns), "y", **options)
    return [own.message for own in found.notices if own.code == "feature_reveals_target"]


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        (lambda a, b, **_: a + b, "'a' and 'b'"),
        (lambda a, c, f, **_: (a - c + 0.2 * f).round(1), "'a', 'c' and 'f'"),
        (lambda c, d, **_: (c * d).round(2), "'c' and 'd'"),
        (lambda b, h, **_: 1e4 * b / h**2, "'b' and 'h'"),
    ],
)
def test_a_leak_through_a_formula_names_its_columns(formula, named):
    [message] = leak_notices(formula, models=RIDGE)
    assert f"a formula of {named}. Leave out" in message


def test_any_other_exact_fit_names_the_columns_that_it_leans_on():
    models = [{"family": "ridge", "lambdas": [0], "basis": {"kind": "polynomial", "degrees": [2]}}]
    [message] = leak_notices(lambda a, c, d, **_: a * c - 90 * d, models=models)
    assert set(re.findall("'(.)'", message)) == {"a", "c", "d"}


def test_a_close_but_noisy_fit_is_no_leak():
    noise = np.random.default_rng(1).normal(0, 2, 300)
    assert leak_notices(lambda a, c, **_: a + c + noise, models=RIDGE) == []


@pytest.mark.parametrize(
    "y", [[2.5], ["a"], ["a", "a"], [1.5, 2.5], ["a", "b", "c"], [2.5, np.nan, np.nan]]
)
def test_a_tiny_table_has_too_few_rows(y):
    with pytest.raises(foldwise.FoldwiseError, match="has too few rows") as refusal:
        foldwise.select(dataset(x=range(len(y)), y=y), "y")
    assert refusal.value.code == "too_few_rows"


@pytest.mark.parametrize(
    ("name", "times", "span"),
    [
        ("year", range(1990, 2020), "3 years"),
        ("days_open", range(0, 60, 2), "6 days"),
        ("t", range(0, 300, 10), "3 steps"),
    ],
)
def test_a_horizon_has_a_unit(name, times, span):
    data = dataset(**{name: times}, y=np.random.default_rng(0).normal(size=30))
    found = foldwise.select(data, "y", validation={"order_by": name, "horizon": 3}, models=RIDGE)
    assert f"up to {span} ahead by '{name}'" in found.summary


@pytest.mark.parametrize(
    ("row", "blamed"),
    [
        ([2021, 13, 1], "month"),
        ([2021, 2, 30], "day"),
        ([21, 2, 1], "year"),
    ],
)
def test_an_impossible_date_blames_its_own_column(row, blamed):
    days = np.arange("2020-01-01", "2020-04-01", dtype="M8[D]").tolist()
    parts = {part: [getattr(day, part) for day in days] for part in ("year", "month", "day")}
    found = foldwise.select(dataset(**parts, y=np.sin(range(len(days)))), "y", effort="quick")
    with pytest.raises(foldwise.FoldwiseError, match=f"column '{blamed}'"):
        found.predict({"columns": list(parts), "data": [row]})


def test_one_of_a_thing_is_singular():
    data = table()
    test = {**data, "data": [data["data"][0], *table(scale=2)["data"][:9]]}
    for row in test["data"][1:]:
        row[0] += 1
    data["data"].append(data["data"][5])
    found = foldwise.select(data, "y", test=test, models=RIDGE)
    said = " ".join(own.message for own in found.notices)
    assert "1 row repeats" in said
    assert "1 of the 10 test rows repeats" in said
    with pytest.raises(foldwise.FoldwiseError, match="has 1 cell,"):
        foldwise.select({"columns": ["x", "y"], "data": [[1, 2], [3]]}, "y")


@pytest.mark.parametrize("scale", [0.01, 1, 1e3, 1e5])
def test_everyday_numbers_are_written_out(scale):
    response, html = report(table(scale=scale), models=[{"family": "ridge", "lambdas": [1e-5, 9]}])
    page = parsed(html)
    page.select_one("pre").decompose()  # The request, as JSON.
    text = f"{page.select_one('article').get_text(' ')} {response.summary}"
    assert not re.findall(r"\d(?:[kM]\b|e[-+]?\d|×)", text)


def test_scores_and_importance_are_in_the_summarys_units():
    found = foldwise.select(table(scale=1000), "y", models=[*RIDGE, {"family": "lad"}])
    page, rmse = parsed(found.report()), found.estimate.metrics["rmse"].value
    roots = sorted(own.score**0.5 for own in found.finalists)
    assert texts(page, "#choice td b") == [number(root) for root in roots]
    assert texts(page, ".verdict small")[0].startswith(f"gap {number(roots[1] - roots[0], 2)} ")
    assert number(roots[0]) in str(found).partition("Validation rmse")[2]
    shuffled = (rmse**2 + found.importance[0]["value"]) ** 0.5
    assert texts(page, ".ranking td:last-child")[0] == number(shuffled - rmse)
