import asyncio
import subprocess

import httpx
import pytest
from starlette.responses import Response

from foldwise.server.api.access import AccessMiddleware
from foldwise.server.api.keyring import Keyring
from foldwise.server.settings import Settings
from tests.api.bodies import refusal, ridge
from tests.server import FOLDWISE, Server, environment, wait_for

ANN = {"authorization": "Bearer key-of-ann"}
BOB = {"authorization": "bearer key-of-bob"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_keys": "key-of-ann, key-of-bob,", "log_level": "debug", "workers": 1}
    with Server(tmp_path_factory.mktemp("keyed"), **settings) as server:
        yield server


@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer key-of-an", "Basic key-of-ann", b"\xff"]
)
def test_every_route_but_health_needs_a_key(keyed, header):
    headers = {"authorization": header} if header else {}
    for path, operations in keyed.client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            response = keyed.client.request(method, path, headers=headers)
            if path.startswith("/health/"):
                assert response.status_code == 200
            else:
                refusal(response, 401)
                assert response.headers["www-authenticate"] == "Bearer"


def test_a_key_sees_only_what_it_stored(keyed):
    post = keyed.client.post
    dataset = post("/v1/datasets", json={"dataset": ridge()["dataset"]}, headers=ANN).json()["id"]
    selection = ridge(dataset={"id": dataset}, save_model=True)
    model = post("/v1/selections", json=selection, headers=ANN).json()["model_id"]
    prediction = {"model_id": model, "dataset": {"X": [[1, 2, 3]]}}

    assert post("/v1/predictions", json=prediction, headers=ANN).status_code == 200
    refusal(post("/v1/predictions", json=prediction, headers=BOB), 404)
    refusal(post("/v1/selections", json=selection, headers=BOB), 404)


def test_logs_and_metrics_hold_no_data_and_no_key(keyed):
    table = {"columns": ["private", "y"], "data": [[n, n] for n in range(30)] + [["private", 1]]}
    post = keyed.client.post
    refusal(post("/v1/selections", json={"dataset": table, "target": "y"}, headers=ANN), 422)
    post("/v1/private?private", headers={"authorization": "Bearer private"})
    marked = ANN | {"x-request-id": "last-1"}
    assert (
        keyed.client.get("/v1/models/private", headers=marked).headers["x-request-id"] == "last-1"
    )

    [entry] = wait_for(lambda: [e for e in keyed.log() if e["request_id"] == "last-1"])
    assert entry["status"] == 404
    assert entry["route"].startswith("/v1/models/{")
    metrics = keyed.client.get("/metrics", headers=ANN).text
    assert 'foldwise_requests_total{method="POST",route="/v1/selections",status="422"}' in metrics
    for text in (keyed.log_path.read_text(), metrics):
        assert "private" not in text
        assert "key-of" not in text


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://example.com"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "example.com", "origin": "http://example.com"},  # DNS rebinding.
        {"host": "localhost.example.com"},
        {"host": "127.0.0.1.example.com:8000"},
    ],
)
def test_a_foreign_page_cannot_drive_a_keyless_server(client, headers):
    refusal(client.post("/v1/selections", json=ridge(), headers=headers), 403)
    refusal(client.get("/v1/datasets", headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "LOCALHOST"])
def test_its_own_page_can(client, host):
    headers = {"host": host, "origin": f"http://{host}"}
    assert client.post("/v1/selections", json=ridge(), headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({}, 403),
        ({"allowed_hosts": "models.example"}, 403),
        ({"behind_gateway": True}, 403),
        ({"behind_gateway": True, "allowed_hosts": "Models.example"}, 200),
        ({"behind_gateway": True, "allowed_hosts": "*"}, 200),
    ],
)
def test_off_loopback_a_keyless_app_needs_the_opt_out_and_its_name(settings, status):
    app = AccessMiddleware(Response(), Settings(**settings), Keyring(Settings(**settings)))
    in_process = httpx.AsyncClient(transport=httpx.ASGITransport(app))
    assert asyncio.run(in_process.get("http://models.example/v1/limits")).status_code == status


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["--host", "0.0.0.0"], {}, "FOLDWISE_API_KEYS"),
        (["--host", ""], {"api_keys": " , "}, "FOLDWISE_API_KEYS"),
        ([], {"workers": "many"}, "FOLDWISE_WORKERS"),
        ([], {"database_url": "nonsense"}, "FOLDWISE_DATABASE_URL"),
    ],
)
def test_the_command_refuses_to_start_and_says_why(arguments, settings, named, tmp_path):
    command = [FOLDWISE, "serve", "--port", "0", *arguments]
    result = subprocess.run(
        command,
        env=environment(**settings),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == 1
    assert named in result.stderr
    assert "Traceback" not in result.stderr
