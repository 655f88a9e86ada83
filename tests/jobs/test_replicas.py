"""Two servers on one PostgreSQL database and one S3 bucket."""

from functools import partial

import pytest

from tests.jobs.work import computing, endless, has_ended, quick, read, result, selection, submit
from tests.server import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def replicas(shared_backend, start_server, tmp_path):
    """They start together on an empty database, and share no folder."""
    pair = [start_server(wait=False, data_dir=tmp_path / name, **shared_backend) for name in "ab"]
    for server in pair:
        server.wait()
    return pair


def test_what_one_replica_takes_the_other_reads_and_cancels(replicas):
    one, other = (server.client for server in replicas)
    stored = one.post("/v1/datasets", json={"dataset": quick()["dataset"]}).json()
    assert other.get(f"/v1/datasets/{stored['id']}").json() == stored

    body, key = {"dataset": {"id": stored["id"]}, "save_model": True}, {"Idempotency-Key": "k"}
    job_id = submit(one, body, headers=key)
    assert submit(other, body, headers=key) == job_id
    answer = result(other, job_id)
    model = other.get(f"/v1/models/{answer['model_id']}").json()
    assert model | {"created_at": None} == selection(one, quick(include=["model"]))["model"]

    job_id = submit(one, endless())
    worker = computing(lambda: [worker for server in replicas for worker in server.workers()])
    [bystander] = [server for server in replicas if worker not in server.workers()]
    bystander.client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    wait_for(partial(has_ended, worker), seconds=2)
    assert read(one, job_id)["status"] == read(other, job_id)["status"] == "cancelled"


def test_replicas_answer_503_through_an_outage_and_recover(replicas, postgres, s3, shared_backend):
    clients = [server.client for server in replicas]
    job_id = submit(clients[0], quick(save_model=True))

    with postgres.down():
        for client in clients:
            for response in (
                client.get("/health/ready"),
                client.get(f"/v1/jobs/{job_id}"),
                client.get("/v1/datasets"),
                client.post("/v1/jobs", json=quick()),
            ):
                assert (response.status_code, response.json()["code"]) == (
                    503,
                    "database_unavailable",
                )
                assert "retry-after" in response.headers
            assert selection(client, quick())  # It needs no storage.

    for client in clients:
        assert client.get("/health/ready").status_code == 200
        model_id = result(client, job_id)["model_id"]
        assert [model["id"] for model in client.get("/v1/models").json()["items"]] == [model_id]

    with s3.down():
        response = clients[0].post("/v1/jobs", json=quick())
        assert (response.status_code, response.json()["code"]) == (503, "blob_store_unavailable")
        assert len(clients[0].get("/v1/jobs").json()["items"]) == 1
