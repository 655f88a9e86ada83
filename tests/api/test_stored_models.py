"""Stored models at work: answered from the server's memory, told apart, judged and deleted."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from tests.operations.test_evaluations import frame, records
from tests.server import wait_for
from tests.support import UNASSESSED, ridge

ROW = {"a": 0.5, "b": None, "income": 5100, "plan": "pro"}


def saved(client, table=None, headers=None, **spec):
    request = {"target": "y", "models": ridge(1), "save_model": True, **UNASSESSED, **spec}
    request |= records(frame(0) if table is None else table)
    return client.post("/v1/selections", json=request, headers=headers).raise_for_status().json()


def ask(client, model_id, dataset=(ROW,), headers=None, **spec):
    request = {"model_id": model_id, "dataset": dataset, **spec}
    return client.post("/v1/predictions", json=request, headers=headers)


def test_models_can_be_told_apart(client):
    reply = saved(client, name="Rents, <b>May</b>\0")
    document = client.get(f"/v1/models/{reply['model_id']}").json()
    [entry] = client.get("/v1/models?limit=1").json()["items"]
    for told in document, entry:
        assert (told["name"], told["target"], told["rows"]) == ("Rents, <b>May</b>\0", "y", 300)
        assert told["estimate"] == reply["estimate"]
        assert told["created_at"][:10] == entry["created_at"][:10]
        again = client.post("/v1/selections", json=told["request"] | records(frame(0))).json()
        assert again["candidates"] == reply["candidates"]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_server_answers_as_a_worker_does(client, classes):
    """An inline model always goes to a worker."""
    table = frame(0, 120, classes).assign(flag=lambda own: own.a > 0, code=[2, "y", "x"] * 40)
    model_id = saved(client, table, models=None, missing={"a": [-1]})["model_id"]
    model = client.get(f"/v1/models/{model_id}").json()
    cells = [None, 0, -1, 1, 2.5, 1e9, 1e300, 2**60, True, "", "NA", "1", "1,5", "$3", "x", " PRO"]
    random, usual = np.random.default_rng(classes), ROW | {"flag": True, "code": 2}
    for _ in range(60):
        rows = [dict(usual) for _ in range(random.choice([1, 1, 2, 8]))]
        for _ in range(random.integers(3)):
            row, name = rows[random.integers(len(rows))], str(random.choice([*usual, "extra"]))
            row[name] = cells[random.integers(len(cells))]
            if random.random() < 0.2:
                del row[name]
        spec = [{}, {}, {"interval": 0.8}, {"threshold": {"probability": 0.2}}][random.integers(4)]
        headers = {"Accept": str(random.choice(["*/*", "text/csv"]))}
        ours = ask(client, model_id, rows, headers, **spec)
        theirs = ask(client, None, rows, headers, model=model, **spec)
        assert (ours.status_code, ours.text) == (theirs.status_code, theirs.text), rows


def test_a_brief_prediction_needs_no_worker(start_server):
    server = start_server(max_memory_bytes=2**28)
    model_id = saved(server.client)["model_id"]
    expected = ask(server.client, model_id).json()
    with ExitStack() as resumed:
        for worker in server.workers():
            worker.suspend()
            resumed.callback(psutil.Process.resume, worker)
        assert ask(server.client, model_id).json() == expected


def test_keys_stay_apart_and_a_deleted_model_stops_answering(start_server):
    one, other = (start_server(api_keys="first,second").client for _ in range(2))
    mine, theirs = ({"Authorization": f"Bearer {key}"} for key in ("first", "second"))
    model_id = saved(one, headers=mine)["model_id"]
    many = [ROW] * 1000  # For a worker, which keeps models too.
    for client in one, other:
        for rows in [ROW], many:
            assert ask(client, model_id, rows, mine).status_code == 200
            assert ask(client, model_id, rows, theirs).status_code == 404
    assert one.delete(f"/v1/models/{model_id}", headers=theirs).status_code == 404
    assert ask(one, model_id, headers=mine).status_code == 200

    assert one.delete(f"/v1/models/{model_id}", headers=mine).status_code == 204
    assert ask(one, model_id, headers=mine).json()["code"] == "model_not_found"
    assert ask(other, model_id, many, mine).status_code == 404
    wait_for(lambda: ask(other, model_id, headers=mine).status_code == 404)


def test_a_model_that_is_deleted_while_it_loads_is_not_kept(client):
    with ThreadPoolExecutor(4) as threads:
        for _ in range(10):
            model_id = saved(client)["model_id"]
            asked = [threads.submit(ask, client, model_id) for _ in range(3)]
            client.delete(f"/v1/models/{model_id}").raise_for_status()
            assert ask(client, model_id).status_code == 404
            assert {own.result().status_code for own in asked} <= {200, 404, 503}


def test_one_call_says_whether_the_new_model_is_better(client):
    old, new = (saved(client, **spec)["model_id"] for spec in ({"features": ["a"]}, {"name": "N"}))
    file = {"dataset": frame(1).to_csv(index=False)}
    reply = client.post("/v1/evaluations", files=file, data={"model_ids": [old, new]}).json()
    assert [(own["model_id"], own["name"]) for own in reply["models"]] == [(old, None), (new, "N")]
    assert reply["comparisons"][0]["better"] == new

    form, plain = {"spec": json.dumps({"model_ids": [old, new]})}, {"Accept": "text/plain"}
    text = client.post("/v1/evaluations", files=file, data=form, headers=plain).text
    assert f"'{new}' is better than" in text
    unknown = client.post("/v1/evaluations", files=file, data={"model_ids": [new, "0" * 40]})
    assert unknown.json()["code"] == "model_not_found"
