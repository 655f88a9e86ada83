"""Stored datasets and models, through a real server."""

import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import numpy as np
import pytest

from tests.jobs.fixtures import blobs_in, open_store, sweep_much_later
from tests.jobs.work import dataset, quick, selection
from tests.server import wait_for


def test_a_stored_dataset_gives_the_inline_answer_until_it_is_deleted(client):
    body = quick()
    response = client.post("/v1/datasets", json={"dataset": body["dataset"]})
    stored, place = response.json(), response.headers["location"]
    by_id = {"dataset": {"id": stored["id"]}}

    assert (response.status_code, stored["rows"]) == (201, 60)
    assert [column["name"] for column in stored["columns"]] == ["x0", "x1", "x2", "x3", "y"]
    assert client.get(place).json() == stored
    assert client.get("/v1/datasets?limit=1").json()["items"][0]["id"] == stored["id"]
    assert selection(client, by_id) == selection(client, body)

    assert client.delete(place).status_code == 204
    for gone in (
        client.get(place),
        client.delete(place),
        client.post("/v1/selections", json=by_id),
    ):
        assert (gone.status_code, gone.json()["code"]) == (404, "dataset_not_found")


def test_a_saved_model_is_the_included_one(client):
    answer = selection(client, quick(save_model=True, include=["model"]))
    place = f"/v1/models/{answer['model_id']}"

    assert client.get(place).json() == answer["model"]
    [entry] = client.get("/v1/models?limit=1").json()["items"]
    assert (entry["id"], entry["task"], entry["target"]) == (answer["model_id"], "regression", "y")
    assert client.delete(place).status_code == 204
    assert client.get(place).json()["code"] == "model_not_found"


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "after=%00", "after=1"])
def test_a_bad_page_is_refused_by_name(client, query):
    response = client.get(f"/v1/datasets?{query}")
    assert response.status_code == 422
    assert query.partition("=")[0] in response.json()["detail"]


def test_each_key_sees_only_what_it_stored(start_server):
    client = start_server(api_keys=f"{'a' * 32},{'b' * 32}").client
    client.headers["Authorization"] = f"Bearer {'a' * 32}"
    ids = {
        "datasets": client.post("/v1/datasets", json={"dataset": dataset(60)}).json()["id"],
        "models": selection(client, quick(save_model=True))["model_id"],
        "jobs": client.post("/v1/jobs", json=quick()).json()["id"],
    }

    bob = {"headers": {"Authorization": f"Bearer {'b' * 32}"}}
    by_id = {"dataset": {"id": ids["datasets"]}}
    predict = {"dataset": dataset(5), "model_id": ids["models"]}
    refused = [
        client.post("/v1/selections", json=by_id, **bob),
        client.post("/v1/jobs", json=by_id, **bob),
        client.post("/v1/predictions", json=predict, **bob),
        client.post(f"/v1/jobs/{ids['jobs']}/cancel", **bob),
    ]
    for kind, id in ids.items():
        refused += [client.request(verb, f"/v1/{kind}/{id}", **bob) for verb in ("GET", "DELETE")]
        assert client.get(f"/v1/{kind}", **bob).json() == {"items": [], "next": None}
        assert [entry["id"] for entry in client.get(f"/v1/{kind}").json()["items"]] == [id]
    assert {response.status_code for response in refused} == {404}


@pytest.mark.slow
def test_kill_9_during_uploads_loses_nothing_acknowledged_and_shows_nothing_partial(
    start_server, tmp_path
):
    values = np.random.default_rng(0).integers(1000, size=(100_000, 10))
    lines = [[f"c{n}" for n in range(10)], *values.tolist()]
    file = {"dataset": "\n".join(",".join(map(str, line)) for line in lines).encode()}
    backend = {"data_dir": tmp_path / "data"}
    acknowledged = []

    def upload(url):
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=120) as client:
            while (response := client.post(f"{url}/v1/datasets", files=file)).status_code == 201:
                acknowledged.append(response.json()["id"])

    def is_writing():
        with closing(sqlite3.connect(tmp_path / "data/foldwise.sqlite")) as database:
            return database.execute("SELECT 1 FROM loose_blobs").fetchone()

    for round in range(4):
        server = start_server()
        enough = len(acknowledged) + 2
        with ThreadPoolExecutor(4) as threads:
            for _ in range(4):
                threads.submit(upload, server.url)
            try:
                wait_for(lambda enough=enough: len(acknowledged) >= enough and is_writing(), 120)
                time.sleep(random.Random(round).uniform(0, 0.01))
            finally:
                for process in (*server.workers(), server.process):
                    process.kill()

    listed = [item["id"] for item in start_server().client.get("/v1/datasets").json()["items"]]
    assert set(acknowledged) <= set(listed)
    store = open_store(backend)
    for dataset_id in listed:
        np.testing.assert_array_equal(store.load_dataset("local", dataset_id).values, values)
    sweep_much_later(store)
    assert blobs_in(backend) == set(listed)
