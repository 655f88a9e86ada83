"""How a file is read, on every route that takes one."""

import json

import pytest

from tests.ingest.modelling import linear

FRAME = linear().rename(columns={"x": "šířka"}).assign(vysoký=lambda frame: frame["y"] > 13)
FILE = FRAME.to_csv(index=False).encode("cp1250")
MODELS = {"target": "y", "features": "šířka", "models": '[{"family": "ridge", "lambdas": [1]}]'}
ROUTES = {
    "selections": MODELS,
    "jobs": MODELS,
    "learning-curves": MODELS,
    "bias-variance": MODELS,
    "evaluations": {"target": "vysoký", "scores": "šířka"},
}


def post(server, route, content=FILE, **fields):
    return server.client.post(f"/v1/{route}", files={"dataset": content}, data=fields)


@pytest.mark.parametrize("route", ROUTES)
def test_encoding_is_taken(server, route):
    assert "'encoding'" in post(server, route, **ROUTES[route]).json()["detail"]
    assert post(server, route, **ROUTES[route], encoding="cp1250").is_success


@pytest.mark.parametrize("missing", ["-5", ["-5", "-"], "[-5]", '{"šířka": [-5]}'])
def test_predictions_take_encoding_and_know_the_missing_values(server, missing):
    fields = MODELS | {"encoding": "cp1250", "include": "model", "missing": missing}
    model = json.dumps(post(server, "selections", **fields).json()["model"])
    new = "šířka\n-5\nNA\n".encode("cp1250")
    coded, blank = post(server, "predictions", new, model=model, encoding="cp1250").json()["values"]
    assert coded == blank


def test_a_stored_dataset_shows_the_notices_from_its_reading(server):
    stored = post(server, "datasets").json()
    assert [notice["code"] for notice in stored["notices"]] == ["encoding_in_doubt"]
    assert server.client.get(f"/v1/datasets/{stored['id']}").json() == stored
    named = post(server, "datasets", encoding="cp1250").json()
    assert (named["columns"][0]["name"], named["notices"]) == ("šířka", [])
