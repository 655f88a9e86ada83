"""PostgreSQL or S3 stopped by SIGSTOP. The time limits tell a bounded wait from a hang."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.jobs.work import dataset, endless, quick, reached, result, selection, submit
from tests.server import wait_for

pytestmark = pytest.mark.slow

RIDGE = {"models": [{"family": "ridge"}]}


@pytest.fixture(params=["postgres", "s3"])
def service(request):
    return request.getfixturevalue(request.param)


def test_requests_get_503_and_others_go_on(service, shared_backend, start_server):
    server = start_server(**shared_backend)
    client = server.client
    client.timeout = 30
    stored = client.post("/v1/datasets", json={"dataset": dataset(60)}).json()["id"]
    model_id = selection(client, quick(save_model=True, **RIDGE))["model_id"]
    calls = [
        lambda: client.get("/health/ready"),
        lambda: client.get(f"/v1/models/{model_id}"),
        lambda: client.post("/v1/selections", json={"dataset": {"id": stored}, **RIDGE}),
        lambda: client.post("/v1/predictions", json={"dataset": dataset(1), "model_id": model_id}),
        lambda: client.post("/v1/datasets", json={"dataset": dataset(60)}),
    ]

    with service.frozen(), ThreadPoolExecutor(80) as threads:
        replies = [threads.submit(call) for call in calls * 16]  # Each alone waits for seconds.
        assert selection(client, quick(**RIDGE))
        assert client.get("/health/live").status_code == 200
        assert {reply.result().status_code for reply in replies} == {503}

        for worker in server.workers():  # New ones are told what the server has found out.
            worker.kill()
        wait_for(lambda: client.post("/v1/selections", json=quick(**RIDGE)).is_success)
        assert "not answering" in calls[2]().json()["detail"]

    wait_for(lambda: all(call().is_success for call in calls))
    assert result(client, submit(client, quick(**RIDGE)))


def test_a_server_finds_out_unasked(service, shared_backend, start_server):
    server = start_server(**shared_backend)
    with service.frozen():
        wait_for(lambda: any("not answering" in entry["message"] for entry in server.log()))


def test_sigterm_is_obeyed_and_the_job_is_not_lost(service, shared_backend, start_server):
    server = start_server(**shared_backend, job_lease_seconds=2)
    job_id = submit(server.client, endless())
    reached(server.client, job_id, "running")

    with service.frozen(), ThreadPoolExecutor(1) as threads:
        upload = threads.submit(server.client.post, "/v1/datasets", json={"dataset": dataset(60)})
        time.sleep(1)
        server.process.terminate()
        assert server.process.wait(20) == 0
        assert upload.result().status_code == 503

    assert reached(start_server(**shared_backend).client, job_id, "running")
