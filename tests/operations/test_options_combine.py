"""Any mix of options gets a clear refusal or a sound answer.

Where the plain reference covers the options, the answer equals it. Elsewhere it keeps the promises
that every reply makes.
"""

import csv
import io
import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest

from foldwise.errors import UnusableError
from foldwise.limits import Limits
from foldwise.operations.context import Context
from foldwise.operations.report import report_on
from foldwise.operations.select import select
from foldwise.planning.plan import make_plan
from foldwise.schemas.selection_request import SelectionSpec
from tests.operations.any_options import Draw
from tests.reference_selection import Procedure
from tests.support import documented_evaluator, evaluate, learn, plain, predict, read, regression

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "40")))
DOCUMENTED = documented_evaluator()


def draw(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    classes, rows = pick(0, 0, 2, 2, 3), int(random.integers(30, 46))
    data = regression(seed, rows, 2, weighted=pick(True, False), messy=pick(True, False), noise=1)
    if classes:
        ranks = data.y.argsort().argsort()
        data = replace(data, y=np.array(["ant", "bee", "cat"])[ranks * classes // rows])
    structure = {"g": random.integers(10, size=rows), "t": random.integers(200, size=rows)}
    data = replace(data, extra=structure | {"fold": structure["g"] % 3})

    models = []
    for _ in range(pick(1, 2)):
        family = pick("ridge", "lasso", "kernel_ridge", "ridge" if classes and seed % 10 else "lad")
        model = {"family": family, "lambdas": [0.3, 7], "intercept": pick(True, True, False)}
        if family == "kernel_ridge":
            model["sigmas"] = [pick(1.0, 2.5)]
        else:
            polynomial, rbf = {"kind": "polynomial", "degrees": [2]}, {"kind": "rbf", "sigmas": [2]}
            model["basis"] = pick(None, None, polynomial, rbf)
        if family == "lasso":
            model["l1_ratio"] = pick(1, 0.5)
        models.append(model | ({"quantile": pick(0.5, 0.8)} if family == "lad" else {}))

    validation = pick(
        {"folds": 3},
        {"folds": 2, "repeats": 2},
        {"method": "holdout", "fraction": 0.4},
        {"method": "loo"},
        {"method": "forward", "order_by": "t", "folds": 2, "gap": pick(0, 1)},
        {
            "method": "forward",
            "order_by": "t",
            "folds": 2,
            "horizon": pick(4, 7),
            "gap": pick(0, 1),
        },
        {"fold_column": "fold"},
    )
    suitable = ["auc", "error", "balanced_error", "f1", "average_precision", "log_loss", "brier"]
    thresholds = 0.2, {"min_recall": 0.8}, {"max_false_positive_rate": 0.2}
    thresholds += {"probability": 0.3}, {"costs": {"false_positive": 2, "false_negative": 1}}
    spec = {
        "features": [name for name in data.columns() if name[0] in "xc"],
        "models": models,
        "standardize": pick(True, True, False),
        "validation": validation | pick({}, {}, {"group_by": "g"}),
        "metric": pick(*suitable) if classes else pick("mse", "rmse", "mae", "pinball"),
        "threshold": pick(None, None, None, *thresholds) if classes == 2 else None,
        "assessment": pick({"method": "none"}, {"fraction": 0.3}, {}, {"folds": 2}),
        "ensemble": pick(False, False, True),
        "seed": seed,
    }
    return data, data.request(**spec), pick("table", "records", "csv", "stored")


def send(client, request, form):
    table, spec = request["dataset"], {k: v for k, v in request.items() if k != "dataset"}
    if form == "csv":
        text = io.StringIO()
        csv.writer(text).writerows([table["columns"], *table["data"]])
        parts = {
            "data": {"spec": json.dumps(spec)},
            "files": {"dataset": ("t.csv", text.getvalue())},
        }
        return client.post("/v1/selections", **parts)
    if form == "records":
        table = {
            "records": [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
        }
    elif form == "stored":
        table = {"id": client.post("/v1/datasets", json={"dataset": table}).json()["id"]}
    return client.post("/v1/selections", json=spec | {"dataset": table})


def check(client, seed):
    """Whether the draw was answered."""
    data, request, form = draw(seed)
    response = send(client, request, form)
    reply = response.json()
    if response.status_code != 200:
        assert response.status_code == 422
        assert reply["errors"][0]["pointer"]
        assert reply["detail"].count(".") >= 2, "a cause, then a fix"
        return False

    given = read(request, SelectionSpec)
    plan = make_plan(given.spec, given.dataset, None, Limits())
    scheme, spec, everything = plan.procedure.scheme, reply["spec"], np.arange(len(data))
    procedure = Procedure(data, spec, scheme)
    has_lad = any(model["family"] == "lad" for model in spec["models"])
    is_iterative = has_lad or spec["metric"] in ("log_loss", "brier")
    close = {"rel": 1e-5 if is_iterative else 1e-8, "abs": 1e-12}

    scored = procedure.score_all(plan.splits.validation.sample.rows)
    assert [c["score"] for c in reply["candidates"]] == pytest.approx(
        [c["score"] for c in scored], **close
    )
    members, weights = [procedure.best(scored)], [1]
    if spec["ensemble"]:
        members, weights = procedure.blend(members[0], scored)
    heaviest = members[np.argmax(weights)]
    assert reply["selected"]["score"] == pytest.approx(heaviest["score"], **close)
    if plan.splits.outer or plan.splits.test:
        fraction = spec["assessment"]["fraction"]
        splits = (
            plan.splits.outer.splits
            if plan.splits.outer
            else scheme.set_aside(fraction).split(everything)
        )
        found = reply["estimate"]["metrics"][spec["metric"]]["value"]
        assert found == pytest.approx(procedure.assess(splits), **close)
    return True


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_random_requests_equal_the_reference(client):
    answered = []
    for seed in SEEDS:
        print("seed", seed)
        answered.append(check(client, seed))
    assert np.mean(answered) > 0.7


def selection_of(request):
    given = read(request, SelectionSpec)
    return select(given.spec, given.dataset, given.test, Context())


def numbers_in(value):
    if isinstance(value, dict | list):
        for own in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(own)
    elif isinstance(value, float):
        yield value


def check_intervals(metrics):
    for metric in metrics.values():
        bounds = [metric[key] for key in ("low", "value", "high") if metric[key] is not None]
        assert bounds == sorted(bounds)


def check_reply(selection):
    assert np.isfinite([*numbers_in(selection.response.model_dump())]).all()
    reply = plain(selection.response)
    weights = [member["weight"] for member in reply["members"]]
    assert weights == sorted(weights, reverse=True)
    assert sum(weights) == pytest.approx(1)
    assert reply["members"][0] == reply["selected"] | {"weight": weights[0]}
    check_intervals(reply["estimate"]["metrics"])
    shown = report_on(selection).decode() + reply["summary"] + json.dumps(reply["notices"])
    assert not re.search(r".{0,80}\b(nan|inf)\b", shown)


def check_replay(request, reply):
    """The notices may differ, since some say that a default was taken."""
    again = reply["spec"] | {"dataset": request["dataset"]}
    if test := request.get("assessment", {}).get("dataset"):
        again["assessment"] = again["assessment"] | {"dataset": test}
    assert plain(selection_of(again).response) | {"notices": []} == reply | {"notices": []}


def check_document(request, selection):
    """Sent back as JSON, it predicts as the model that was fitted does."""
    document, sample = plain(selection.document()), selection.plan.data.sample
    interval = {} if document["classes"] else {"interval": 0.8}
    found = predict({"model": document, "dataset": request["dataset"], **interval})
    fitted = selection.choice.model.scores(sample.features, sample.rows)

    def at_fitted_rows(key):
        assert len(found[key]) == len(request["dataset"]["data"])
        return np.array(found[key])[sample.rows].T

    close = {"rtol": 1e-6, "atol": 1e-9 * np.abs(fitted.values).max()}
    if interval:
        np.testing.assert_allclose(at_fitted_rows("values"), fitted.values[0], **close)
        assert (at_fitted_rows("low") <= at_fitted_rows("high")).all()
    else:
        np.testing.assert_allclose(at_fitted_rows("scores"), fitted.values, **close)
        np.testing.assert_allclose(at_fitted_rows("probabilities"), fitted.probabilities, atol=1e-6)
        np.testing.assert_allclose(at_fitted_rows("probabilities").sum(axis=0), 1)
        assert (at_fitted_rows("labels") == np.array(found["classes"])[fitted.labels]).all()

    table = request["dataset"]
    if "missing" not in request and "t" not in table["columns"]:  # It takes cells already parsed.
        last = dict(zip(table["columns"], table["data"][-1], strict=True))
        name, key = ("predict", "values") if interval else ("probabilities", "probabilities")
        plainly = DOCUMENTED[name](document, last)
        np.testing.assert_allclose(plainly, found[key][-1], rtol=1e-5, atol=close["atol"])
    [judged] = evaluate({"model": document, "dataset": table})["models"]
    assert judged["rows"] >= len(sample)
    check_intervals(judged["metrics"])


def check_learning_curve(request, reply):
    curve = learn({key: request[key] for key in request.keys() - {"assessment", "include", "name"}})
    sizes = [point["train_size"] for point in curve["points"]]
    assert sizes == sorted(set(sizes))
    assert 0 < sizes[0] <= sizes[-1] < reply["data"]["rows_used"]


def check_promises(seed):
    """Whether the draw was answered. Any other error than a refusal would be a server's 500."""
    request = Draw(seed).request
    try:
        selection = selection_of(request)
    except UnusableError as refusal:
        places, detail = refusal.places, refusal.detail
    else:
        check_reply(selection)
        check_replay(request, plain(selection.response))
        check_document(request, selection)
        check_learning_curve(request, plain(selection.response))
        return True
    assert places[0].pointer
    assert detail.count(".") >= 2, "a cause, then a fix"
    return False


def test_random_requests_with_every_option_keep_the_promises():
    answered = []
    for seed in SEEDS:
        print("seed", seed)
        answered.append(check_promises(seed))
    assert np.mean(answered) > 0.7
