"""Requests as clients really send them, mistakes included."""

import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pandas as pd
import pytest

from tests.api.bodies import connect, matrix, refusal, ridge


def parquet(frame):
    file = io.BytesIO()
    frame.to_parquet(file, compression="zstd")
    return file.getvalue()


@pytest.mark.parametrize(
    ("cell", "advice"), [("NaN", "null"), ("1e999", ""), (r'"\ud800"', ""), ("-Infinity", "")]
)
def test_a_cell_that_json_cannot_hold_is_named(client, cell, advice):
    body = f'{{"target":"y","dataset":{{"columns":["x","y"],"data":[[1,2],[{cell},3],[2,5]]}}}}'
    response = client.post("/v1/selections", content=body)
    assert response.status_code in (400, 422)
    problem = refusal(response, response.status_code)
    assert advice in problem["detail"]
    place = "/dataset/data/1/0" in json.dumps(problem)
    assert place or any(word in problem["detail"] for word in ("byte", "line"))


def test_parquet_sent_as_json_is_refused(client):
    body = parquet(pd.DataFrame({"x": [1.0, 2.0]}))
    json_type = {"content-type": "application/json"}
    response = client.post("/v1/selections", content=body, headers=json_type)
    assert response.status_code in (400, 415)
    assert "multipart" in refusal(response, response.status_code)["detail"]


def test_a_misspelt_key_gets_a_suggestion(client):
    response = client.post("/v1/selections", json=ridge(validation={"fold": 10}))
    problem = refusal(response, 422)
    assert "'folds'" in problem["detail"]
    assert problem["errors"][0]["pointer"] == "/validation/fold"


def test_a_misspelt_key_in_a_large_body_gets_a_short_error(server):
    rows = ",".join(["[1.2345678,2.3456789]"] * 1_000_000)
    body = f'{{"target":"y","datset":{{"columns":["x","y"],"data":[{rows}]}}}}'
    with ThreadPoolExecutor() as threads:
        posted = threads.submit(httpx.post, f"{server.url}/v1/selections", content=body, timeout=60)
        assert server.client.get("/health/ready").status_code == 200
    problem = refusal(posted.result(), 422)
    assert "'dataset'" in problem["detail"]
    assert "2345678" not in json.dumps(problem)


def test_an_error_stays_short_whatever_it_quotes(client):
    keys = {"\U0001f600\x01" * 5000 + str(n): 1 for n in range(200)}
    refusal(client.post("/v1/selections", json=ridge(validation=keys)), 422)


@pytest.mark.parametrize(
    ("csv", "named"),
    [("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "line 3"), ("x,x,y\n1,2,3\n4,5,6\n7,8,9\n", "'x'")],
)
def test_ragged_rows_and_repeated_headers_are_named(client, csv, named):
    response = client.post("/v1/selections", files={"dataset": csv}, data={"target": "y"})
    assert response.status_code in (400, 422)
    assert named in refusal(response, response.status_code)["detail"].lower()


def test_limits_count_decoded_bytes_and_cells(start_server):
    client = start_server(max_body_bytes=10**6, max_cells=10**5, workers=1).client
    limits = client.get("/v1/limits").json()
    assert (limits["max_body_bytes"], limits["max_cells"]) == (10**6, 10**5)

    def declared():
        return client.post("/v1/selections", content=b" " * (10**6 + 1))

    def chunked():
        return client.post("/v1/selections", content=(b" " * 10**5 for _ in range(11)))

    def compressed():
        body = gzip.compress(b" " * 50_000_000)
        return client.post("/v1/selections", content=body, headers={"content-encoding": "gzip"})

    for send in (declared, chunked, compressed):
        assert "max_body_bytes" in refusal(send(), 413)["detail"].lower()
    zeros = parquet(pd.DataFrame(np.zeros((10**6, 5)), columns=list("abcdy")))
    response = client.post("/v1/selections", files={"dataset": zeros}, data={"target": "y"})
    assert "max_" in refusal(response, 413)["detail"].lower()
    assert client.post("/v1/selections", json=ridge()).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"content-type": "application/x-www-form-urlencoded"},  # curl -d
        {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAEA"},
    ],
)
def test_json_is_read_under_clients_default_headers(server, headers):
    expected = server.client.post("/v1/selections", json=ridge()).json()
    url, body = f"{server.url}/v1/selections", json.dumps(ridge())
    assert httpx.post(url, content=body, headers=headers).json() == expected


def test_a_large_body_and_a_large_reply_arrive_whole(server):
    selection = server.client.post("/v1/selections", json=ridge(include=["model"])).json()
    features = matrix(200_000, 3)["X"]
    body = {"model": selection["model"], "dataset": {"X": features}}
    values = server.client.post("/v1/predictions", json=body).json()["values"]
    formula = selection["coefficients"][0]
    slopes = [term["value"] for term in formula["terms"]]
    np.testing.assert_allclose(values, formula["intercept"] + np.dot(features, slopes), atol=1e-9)
    assert server.metric("foldwise_queued_bytes") == 0


def test_a_saved_model_predicts_as_its_document_does(client):
    saved = client.post("/v1/selections", json=ridge(save_model=True)).json()
    included = client.post("/v1/selections", json=ridge(include=["model"])).json()
    assert (saved["model"], included["model_id"]) == (None, None)

    def predict(**model):
        return client.post("/v1/predictions", json={"dataset": {"X": [[1, 2, 3]]}} | model)

    assert len(predict(model=included["model"]).json()["values"]) == 1
    assert predict(model_id=saved["model_id"]).json() == predict(model=included["model"]).json()
    refusal(predict(model_id="unknown"), 404)


def test_unknown_routes_and_methods_are_problems(client):
    refusal(client.get("/v1/selection"), 404)
    for path, allowed in [("/v1/selections", "POST"), ("/v1/datasets", "GET, POST")]:
        response = client.put(path)
        refusal(response, 405)
        assert response.headers["allow"] == allowed


@pytest.mark.parametrize(
    ("sent", "status"),
    [(b"not HTTP\r\n\r\n", b"400"), (b"GET /health/live HTTP/1.1\r\nX: " + b"x" * 70_000, b"431")],
    ids=["garbage", "endless header"],
)
def test_what_is_not_a_request_gets_a_problem_too(server, sent, status):
    with connect(server) as connection:
        connection.sendall(sent)
        reply = connection.recv(10_000)
    assert reply.split()[1] == status
    assert b"application/problem+json" in reply
