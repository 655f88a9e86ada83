import re

import numpy as np
import pytest

from foldwise import wording
from tests.report.tables import (
    AWKWARD,
    RIDGE,
    as_number,
    dots,
    figure,
    figures,
    parsed,
    report,
    table,
    texts,
)


def test_a_regression_shows_its_estimate_first_and_its_notices_last():
    response, html = report(table())
    page, rmse = parsed(html), response.estimate.metrics["rmse"]
    sections = [section["id"] for section in page.select("section")]
    assert sections == [
        "estimate",
        "choice",
        "importance",
        "effects",
        "outcomes",
        "notices",
        "record",
    ]
    assert texts(page, ".summary") == [response.summary]
    assert as_number(texts(page, ".big")[0]) == pytest.approx(rmse.value, rel=5e-3)
    interval = texts(page, ".headline li")[0].split(": ")[1].split(" to ")
    assert [as_number(end) for end in interval] == pytest.approx([rmse.low, rmse.high], rel=5e-3)
    assert figures(page) == [
        "Validation curve",
        "Prediction by a",
        "Prediction by b",
        "Coefficient paths",
        "Actual against predicted",
        "Residuals",
    ]
    assert len(page.select("#choice td.verdict")) == len(response.finalists) > 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"validation": {"repeats": 2}, "assessment": {"method": "none"}},
        {"assessment": {"fraction": 0.3}},
    ],
)
def test_dots_are_the_held_out_predictions(options):
    response, html = report(table(scale=1e4), models=RIDGE, include=["predictions"], **options)
    predicted, actual = np.array(response.predictions.values), np.array(response.predictions.actual)
    for name, heights in (("Actual against predicted", actual), ("Residuals", actual - predicted)):
        x, y = dots(figure(parsed(html), name), "circle")
        drawn = np.column_stack([x, y])
        gaps = np.abs(drawn[:, None] - np.column_stack([predicted, heights])).max(axis=2)
        assert len(drawn) == len(actual)
        assert gaps.min(axis=0).max() < np.ptp(actual) / 500


def test_the_curve_runs_along_the_degree_when_only_that_varies():
    basis = {"kind": "polynomial", "degrees": [1, 2, 3, 4]}
    models = [{"family": "ridge", "lambdas": [0], "basis": basis}]
    response, html = report(table(names=["a"]), models=models)
    curve = figure(parsed(html), "Validation curve")
    degrees, scores = dots(curve, "g:not(.ring) circle")
    assert degrees == pytest.approx([1, 2, 3, 4], abs=0.01)
    assert scores == pytest.approx([c.score**0.5 for c in response.candidates], rel=0.01)
    assert dots(curve, ".ring circle")[0] == pytest.approx([response.selected.degree], abs=0.01)


@pytest.mark.parametrize("options", [{}, {"standardize": False}, {"rule": "one_se"}])
def test_bars_are_the_models_coefficients_for_one_standard_deviation(options):
    dataset = table()
    for row in dataset["data"]:
        row[0] *= 1000
    response, html = report(dataset, models=RIDGE, **options)
    spreads = np.array(dataset["data"]).std(axis=0)
    terms = response.coefficients[0].terms
    expected = {
        term["name"]: term["value"] * spread for term, spread in zip(terms, spreads, strict=False)
    }
    page = parsed(html)
    values = map(as_number, texts(page, ".bars td:last-child"))
    shown = dict(zip(texts(page, ".bars th"), values, strict=True))
    assert list(shown) == ["a", "b", "c"]
    assert shown == pytest.approx(expected, rel=5e-3)


def test_columns_are_ranked_and_a_linear_models_curve_has_its_slope():
    response, html = report(table(), models=RIDGE)
    page = parsed(html)
    assert texts(page, ".ranking th") == [own["name"] for own in response.importance]
    mse, rise = response.estimate.metrics["mse"].value, response.importance[0]["value"]
    shown = as_number(texts(page, ".ranking td:last-child")[0])
    assert shown == pytest.approx((mse + rise) ** 0.5 - mse**0.5, rel=5e-3)
    slope = np.polyfit(*dots(figure(page, "Prediction by a"), "circle"), 1)[0]
    assert slope == pytest.approx(response.coefficients[0].terms[0]["value"], rel=0.01)


def test_rare_levels_of_noise_do_not_outrank_what_matters():
    dataset, random = table(400), np.random.default_rng(0)
    dataset["columns"] = ["state", "plan", *dataset["columns"]]
    for row in dataset["data"]:
        plan = int(random.integers(2))
        row[-1] += 2 * plan + 3 * random.normal()
        row[:0] = f"s{random.integers(50)}", AWKWARD[plan]
    page = parsed(report(dataset, models=[{"family": "ridge", "lambdas": [0.1]}])[1])
    assert set(texts(page, ".ranking th")[:3]) == {"a", "b", "plan"}
    assert texts(page, "#importance .bars th") == AWKWARD[1::-1]
    assert not any(name.startswith("state") for name in texts(page, "#effects .bars th")[:3])


def test_the_calibration_plot_shows_the_replys_points():
    response, html = report(table(200, labels=["no", "yes"]), models=RIDGE)
    [found], (x, y) = response.calibration, dots(figure(parsed(html), "Calibration"), "circle")
    assert x == pytest.approx([point.predicted for point in found.points], abs=0.005)
    assert y == pytest.approx([point.observed for point in found.points], abs=0.005)


def test_a_kernel_winner_borrows_coefficients_and_says_so():
    dataset = table()
    for row in dataset["data"]:
        row[-1] = row[0] ** 2
    response, html = report(dataset, models=[*RIDGE, {"family": "kernel_ridge"}])
    page = parsed(html)
    assert response.selected.family == "kernel_ridge"
    assert "best finalist that has: ridge" in texts(page, "#effects .aside")[0]
    assert [cell.split()[0] for cell in texts(page, "td.verdict")] == ["Chosen", "Worse"]
    assert not parsed(report(dataset, models=[{"family": "kernel_ridge"}])[1]).select("#effects")


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [1, 2, 3]])
def test_classes_get_roc_curves_and_the_confusion_matrix(labels):
    response, html = report(table(labels=labels), task="classification")
    page, names = parsed(html), [str(label).lower() for label in labels]
    assert texts(page, ".confusion th[scope=row]") == names
    cells = [int(cell) for cell in texts(page, ".confusion td b")]
    assert cells == np.ravel(response.confusion.matrix).tolist()
    legend = " ".join(texts(figure(page, "ROC curves"), "li"))
    finalists = [f.roc[0] for f in response.finalists] if len(labels) == 2 else []
    areas = [wording.number(roc.auc) for roc in (*response.roc, *finalists)]
    assert sorted(re.findall(r"AUC ([\d.]+)", legend)) == sorted(areas)
    assert texts(page, "#effects .pair > :first-child h3 bdi") == names[-len(response.roc) :]


def test_many_classes_get_their_commonest_mistakes():
    response, html = report(table(300, labels=[f"c{i}" for i in range(30)]), models=RIDGE)
    page, matrix = parsed(html), np.array(response.confusion.matrix)
    assert not page.select(".confusion")
    assert int(texts(page, "#outcomes td")[1]) == (matrix - np.diag(matrix.diagonal())).max()


def test_names_and_labels_appear_as_typed():
    _, html = report(table(90, AWKWARD[1:], target=AWKWARD[0], labels=AWKWARD[:3]), models=RIDGE)
    page = parsed(html)
    assert not page.select("script")
    assert texts(page, "h1 bdi") == AWKWARD[:1]
    assert set(texts(page, ".confusion th bdi")) == set(AWKWARD[:3])
    assert set(AWKWARD[1:]) <= set(texts(figure(page, "Coefficient paths"), "li"))
    assert set(AWKWARD[1:]) <= set(texts(figure(page, "Coefficient paths"), "path title"))
    assert {name.split(" (")[0] for name in texts(figure(page, "ROC curves"), "li")} == {
        "Chance",
        *AWKWARD[:3],
    }


def test_a_worthless_or_optimistic_result_says_so_at_the_top():
    page = parsed(report(table(), features=["c"], models=RIDGE, assessment={"method": "none"})[1])
    assert "Do not rely on it" in texts(page, "#estimate .alarm")[0]
    assert "optimistic" in texts(page, ".headline h2")[0]


@pytest.mark.parametrize(("rows", "columns"), [(20_000, 3), (30, 10_000)])
def test_a_large_table_gives_a_small_page(rows, columns):
    _, html = report(table(rows, [f"x{i}" for i in range(columns)]), models=RIDGE)
    assert len(html) < 150_000
    assert "Coefficient paths" in figures(parsed(html))


def test_the_worst_miss_is_drawn_among_many_rows():
    dataset = table(5000)
    dataset["data"][1234][-1] = 500.0
    page = parsed(report(dataset, models=RIDGE)[1])
    assert dots(figure(page, "Residuals"), "circle")[1].max() == pytest.approx(500, rel=0.05)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({"scale": 1e50}, {}),
        ({"scale": 1e-50}, {"metric": "rmse"}),
        ({"rows": 6}, {}),
        ({"rows": 8, "labels": ["no", "yes"]}, {"metric": "f1"}),
        ({}, {"models": [{"family": "ridge", "lambdas": [1]}]}),
        ({}, {"models": [{"family": "ridge", "lambdas": [0, 5e-324, 1e200]}]}),
        ({}, {"models": [{"family": "lad", "quantile": 0.9}], "validation": {"method": "loo"}}),
        ({}, {"models": [{"family": "kernel_ridge", "lambdas": [1e-300], "sigmas": [1, 1e100]}]}),
        ({}, {"models": [{"family": "ridge", "basis": {"kind": "rbf"}}]}),
        ({}, {"models": [{"family": "lad", "basis": {"kind": "polynomial"}}]}),
        ({}, {"ensemble": True, "validation": {"method": "holdout"}}),
        ({}, {"validation": {"method": "forward", "order_by": "c"}}),
    ],
)
def test_odd_selections_give_sound_pages(shape, options):
    response, html = report(table(**shape), **options)
    assert texts(parsed(html), ".summary") == [response.summary]
    assert not re.search(rb"\b(nan|inf|None)\b(?!: no check)", html)


@pytest.mark.parametrize("assessment", ["nested", "none"])
def test_a_lasso_shows_the_columns_that_it_kept(assessment):
    models, dataset = [{"family": "lasso", "lambdas": [25]}], table(names=AWKWARD)
    page = parsed(report(dataset, models=models, assessment={"method": assessment})[1])
    assert texts(page, "#kept bdi") == AWKWARD[:2]
    assert texts(page, "#record th bdi") == AWKWARD[:2]
    assert "kept 2 of 5 columns" in texts(page, "#kept p")[0]
    assert texts(page, "#kept td:last-child") == ["100%"] * 2 * (assessment == "nested")
