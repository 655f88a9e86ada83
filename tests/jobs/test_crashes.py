"""`kill -9` at random moments: 5 rounds on each of 4 parts, or KILL_ROUNDS for a longer run."""

import os
import random
import time

import pytest

from tests.jobs.fixtures import blobs_in, open_store, sweep_much_later
from tests.jobs.services import Cluster
from tests.jobs.work import kernel, reached, result, selection, submit

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("KILL_ROUNDS", "5"))
QUICK_TAKEOVER = {"job_lease_seconds": 2}


class Ledger:
    """The jobs that were acknowledged, and what each should come to."""

    def __init__(self):
        self._bodies = {}
        self._random = random.Random(0)

    def submit_and_linger(self, client):
        """Returns at some moment in the new job's life, or just after it."""
        body = kernel(600, 3, seed=len(self._bodies))
        job_id = submit(client, body | {"save_model": True})
        self._bodies[job_id] = body
        if self._random.random() < 0.8:
            reached(client, job_id, "running", "succeeded", "failed")
        time.sleep(self._random.uniform(0, 0.8))

    def settle(self, client, backend):
        answers = {job_id: result(client, job_id) for job_id in self._bodies}
        for job_id, answer in answers.items():
            expected = selection(client, self._bodies[job_id])
            assert answer | {"model_id": None, "spec": None} == expected | {"spec": None}

        models = client.get("/v1/models?limit=1000").json()["items"]
        assert sorted(m["id"] for m in models) == sorted(a["model_id"] for a in answers.values())
        store = open_store(backend)
        sweep_much_later(store)
        store.close()
        assert len(blobs_in(backend)) == 3 * len(answers)  # A result, a report and a model.


def test_killing_the_server_loses_no_job(start_server, tmp_path):
    ledger = Ledger()
    for _ in range(ROUNDS):
        server = start_server(**QUICK_TAKEOVER)
        ledger.submit_and_linger(server.client)
        server.kill()
    ledger.settle(start_server().client, {"data_dir": tmp_path / "data"})


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path, nanny=False)
    yield cluster
    cluster.kill()


def test_killing_replicas_workers_and_the_scheduler_loses_no_job(
    shared_backend, cluster, start_server
):
    settings = {**shared_backend, **QUICK_TAKEOVER, "dask_scheduler": cluster.address}
    replicas = [start_server(**settings), start_server(**settings)]

    def kill_replica():
        replicas.pop(0).kill()
        replicas.append(start_server(**settings))

    def kill_worker():
        cluster.workers.pop(0).kill()
        cluster.add_worker()

    def kill_scheduler():
        for service in (cluster.scheduler, *cluster.workers):  # Workers quit when it goes.
            service.kill()
        for service in (cluster.scheduler, *cluster.workers):
            service.start()

    ledger = Ledger()
    kills = [kill_replica, kill_worker, kill_scheduler] * ROUNDS
    random.Random(0).shuffle(kills)
    for kill in kills:
        ledger.submit_and_linger(replicas[0].client)
        kill()
    ledger.settle(replicas[0].client, shared_backend)
