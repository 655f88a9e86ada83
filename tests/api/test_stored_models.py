"""Stored models at work: answered from the server's memory, told apart, judged and deleted."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.ingest.test_lone_row import awkward_frame, awkward_rows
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
    model_id = saved(client, awkward_frame(classes), models=None, missing={"a": [-1]})["model_id"]
    model = client.get(f"/v1/models/{model_id}").json()
    specs = [{}, {"interval": None}, {"interval": 0.8}, {"threshold": {"probability": 0.2}}]
    for at, row in enumerate(awkward_rows(classes, 40)):
        forms = [row], {"records": [row]}, {"columns": [*row], "data": [[*row.values()]]}
        ours = ask(client, model_id, forms[at % 3], **specs[at % 4])
        theirs = ask(client, None, forms[at % 3], model=model, **specs[at % 4])
        assert (ours.status_code, ours.text) == (theirs.status_code, theirs.text), row
        assert ours.headers.keys() == theirs.headers.keys()


def test_only_a_record_may_omit_a_column(client):
    model_id, row = saved(client)["model_id"], {"a": 1, "income": 5000, "plan": "pro"}
    assert ask(client, model_id, [row]).status_code == 200
    table = {"columns": [*row], "data": [[*row.values()]]}
    assert ask(client, model_id, table).json()["code"] == "missing_column"


def test_csv_names_its_notices_in_a_header(client):
    model_id, csv = saved(client)["model_id"], {"Accept": "text/csv"}
    assert "foldwise-notices" not in ask(client, model_id, headers=csv).headers
    odd = ask(client, model_id, [ROW | {"a": 99, "plan": "new"}], csv)
    assert odd.headers["foldwise-notices"] == "unseen_level, outside_training_range"


def test_a_lone_row_may_arrive_in_pieces(client):
    model_id = saved(client)["model_id"]
    for rows in [ROW], [ROW, ROW]:
        body = json.dumps({"model_id": model_id, "dataset": rows}).encode()
        pieces = (time.sleep(0.05) or own for own in (body[:20], body[20:]))
        headers = {"Content-Length": str(len(body)), "Content-Type": "application/json"}
        reply = client.post("/v1/predictions", content=pieces, headers=headers)
        assert reply.json() == ask(client, model_id, rows).json()


def test_a_lone_row_needs_no_worker(start_server):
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
