"""Jobs on SQLite and the local workers, through a real server."""

from functools import partial

import pytest

from tests.jobs.fixtures import blobs_in
from tests.jobs.work import (
    computing,
    dataset,
    endless,
    has_ended,
    kernel,
    quick,
    reached,
    read,
    result,
    selection,
    submit,
)
from tests.server import wait_for


@pytest.mark.parametrize(
    "options",
    [
        {"include": ["model", "folds", "predictions", "path"]},
        {"assessment": {"dataset": dataset(30, seed=1)}, "models": [{"family": "lad"}]},
        {"validation": {"method": "loo"}, "models": [{"family": "ridge", "lambdas": [0, 0.1]}]},
    ],
)
def test_a_job_gives_the_synchronous_answer(client, options):
    body = quick(**options)
    response = client.post("/v1/jobs", json=body)
    job = response.json()

    assert (response.status_code, response.headers["location"]) == (202, f"/v1/jobs/{job['id']}")
    assert job.keys() >= {"id", "status", "progress", "result", "error"}
    assert job["expected_seconds"] == read(client, job["id"])["expected_seconds"] > 0
    assert result(client, job["id"]) == selection(client, body)


@pytest.mark.parametrize(
    "options", [{"target": "z"}, {"validation": {"fold": 3}}, {"validation": {"folds": 61}}]
)
def test_a_bad_spec_is_refused_as_a_selection_would_refuse_it(client, options):
    before = client.get("/v1/jobs").json()["items"]
    response = client.post("/v1/jobs", json=quick(**options))

    assert response.status_code == 422
    assert response.json() == client.post("/v1/selections", json=quick(**options)).json()
    assert len(client.get("/v1/jobs").json()["items"]) == len(before)


def test_a_repeated_upload_with_its_key_is_the_first_job(client):
    def upload(target):  # Each has a new multipart boundary.
        file = "a,b\n" + "".join(f"{n},{n * n % 17}\n" for n in range(40))
        return client.post(
            "/v1/jobs",
            files={"dataset": file.encode()},
            data={"target": target},
            headers={"Idempotency-Key": "upload-1"},
        )

    job_id = upload("b").json()["id"]
    answer = result(client, job_id)
    again = upload("b")
    assert (again.status_code, again.json()["id"], again.json()["result"]) == (202, job_id, answer)
    assert upload("a").json()["code"] == "idempotency_key_reused"


def test_a_long_job_yields_to_requests_and_to_cancelling(server, client):
    stored = client.post("/v1/datasets", json={"dataset": dataset(60)}).json()["id"]
    long = submit(client, endless())
    by_id, key = {"dataset": {"id": stored}, "save_model": True}, {"Idempotency-Key": stored}
    waiting = submit(client, by_id, headers=key)
    assert client.delete(f"/v1/datasets/{stored}").status_code == 204
    assert submit(client, by_id, headers=key) == waiting
    assert client.post("/v1/jobs", json=by_id).json()["code"] == "dataset_not_found"
    worker = computing(server.workers)

    answer = selection(client, quick())
    running = client.get("/v1/jobs?status=running").json()["items"]
    assert [job["id"] for job in running] == [long]

    assert client.post(f"/v1/jobs/{long}/cancel").json()["status"] == "cancelled"
    wait_for(partial(has_ended, worker), seconds=2)
    finished = result(client, waiting)
    assert finished["estimate"] == answer["estimate"]
    assert client.post(f"/v1/jobs/{waiting}/cancel").json()["status"] == "succeeded"

    assert client.delete(f"/v1/jobs/{waiting}").status_code == 204
    assert client.get(f"/v1/jobs/{waiting}").json()["code"] == "job_not_found"
    assert client.get(f"/v1/models/{finished['model_id']}").status_code == 200


@pytest.mark.slow
def test_progress_shows_and_a_stopped_server_hands_its_job_back(start_server):
    first = start_server(job_lease_seconds=3600)
    job_id = submit(first.client, kernel(1000, 200))
    progress = wait_for(lambda: read(first.client, job_id)["progress"], 120)
    first.stop()

    second = start_server()
    computing(second.workers)
    job = read(second.client, job_id)
    assert job["status"] == "running"
    assert 0 < progress <= job["progress"] < 1


@pytest.mark.slow
def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason(start_server):
    server = start_server()
    job_id = submit(server.client, endless())
    for _ in range(3):
        reached(server.client, job_id, "running")
        computing(lambda: [worker for worker in server.workers() if worker.nice()]).kill()

    error = reached(server.client, job_id, "failed")["error"]
    assert error["code"] == "job_keeps_crashing"
    assert "worker died 3 times" in error["detail"]
    assert result(server.client, submit(server.client, quick()))


@pytest.mark.slow
def test_a_job_has_a_deadline_and_then_a_retention(start_server, tmp_path):
    with start_server() as lenient:  # The strict one would refuse it outright.
        job_id = submit(lenient.client, endless())
    client = start_server(job_timeout_seconds=1, job_retention_seconds=2).client

    assert reached(client, job_id, "failed")["error"]["code"] == "deadline_exceeded"
    wait_for(lambda: client.get(f"/v1/jobs/{job_id}").status_code == 404)
    assert blobs_in({"data_dir": tmp_path / "data"}) == set()


def test_a_job_that_could_not_finish_in_time_is_refused(client):
    body = kernel(2900, 300, validation={"folds": 1000})
    assert client.post("/v1/jobs", json=body).json()["code"] == "too_costly"
