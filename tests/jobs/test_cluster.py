"""A server whose jobs run on Dask."""

from functools import partial

import pytest

from tests.jobs.services import Cluster
from tests.jobs.work import (
    computing,
    dataset,
    endless,
    has_ended,
    kernel,
    quick,
    read,
    result,
    selection,
    submit,
)
from tests.server import Server, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.kill()


@pytest.fixture(scope="module")
def client(cluster, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), dask_scheduler=cluster.address) as server:
        yield server.client


def units_run(cluster):
    with cluster.client() as dask:
        return sum(dask.run(lambda dask_worker: dask_worker.state.executed_count).values())


def with_classes(body):
    body["dataset"]["y"] = ["abc"[int(y > 0) + int(y > 1)] for y in body["dataset"]["y"]]
    return body


@pytest.mark.parametrize(
    "body",
    [
        quick(include=["model", "predictions", "path"]),
        with_classes(kernel(300, 2, validation={"method": "loo"})),
        with_classes(quick(metric="log_loss", assessment={"method": "none"}, models=None)),
    ],
    ids=["every family", "three classes", "importance from validation"],
)
def test_the_cluster_gives_the_synchronous_answer_to_the_last_bit(cluster, client, body):
    before = units_run(cluster)
    assert result(client, submit(client, body)) == selection(client, body)
    assert units_run(cluster) > before + 5


def test_cancelling_frees_the_cluster(cluster, client):
    result(client, submit(client, quick()))  # So that only units use a core from here on.
    job_id = submit(client, endless())
    unit = computing(cluster.processes)
    client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    wait_for(partial(has_ended, unit), seconds=2)
    with cluster.client() as dask:
        wait_for(lambda: not any(dask.processing().values()))


def test_a_job_waits_for_the_scheduler_and_says_so(cluster, client):
    with cluster.scheduler.down():
        job_id = submit(client, quick())
        assert "Dask scheduler" in wait_for(lambda: read(client, job_id)["waiting_reason"])
    cluster.add_worker()
    assert result(client, job_id) == selection(client, quick())


def test_patches_and_logs_on_the_cluster_equal_those_of_a_request(client):
    body = {"dataset": dataset(700), "effort": "quick", "include": ["model"]}
    body["dataset"]["y"] = [2**y for y in body["dataset"]["y"]]
    found = result(client, submit(client, body))
    assert any(member["patches"] for member in found["model"]["members"])
    assert found == selection(client, body)
