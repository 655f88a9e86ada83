"""The runner against a real scheduler and two workers."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from foldwise.errors import UnavailableError, UnusableError
from foldwise.server.compute.dask_runner import dask_runner
from foldwise.server.compute.messages import WorkerDiedError
from tests.jobs import units
from tests.jobs.services import Cluster
from tests.jobs.work import has_ended
from tests.server import wait_for

pytestmark = pytest.mark.slow

DATA = {"large": np.arange(10**6, dtype=float), "small": np.arange(3)}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    try:
        cluster.wait()
        yield cluster
    finally:
        cluster.kill()


def copies_held(cluster):
    with suppress(FileNotFoundError):  # A descriptor was closed as we looked.
        links = [link for p in cluster.processes() for link in Path(f"/proc/{p.pid}/fd").iterdir()]
        return [link for link in links if link.stat().st_size == DATA["large"].nbytes]
    return copies_held(cluster)


def test_units_spread_over_the_workers_which_each_get_the_data_once(cluster, tmp_path):
    def sent(dask_worker):
        keys = (key for entry in dask_worker.transfer_outgoing_log for key in entry["keys"])
        return sum(str(key).startswith("observations") for key in keys)

    with dask_runner(cluster.address) as runner, cluster.client() as client:
        for _ in range(2):
            results = runner.run(DATA, [units.Meet(tmp_path, n, DATA) for n in range(8)])
            assert results == list(range(8))
            assert len(list(tmp_path.iterdir())) == 2
            client.amm.run_once()  # It takes what it thinks an idle worker does not need.
        assert sum(client.run(sent).values()) == 2
        assert copies_held(cluster)
    wait_for(lambda: not copies_held(cluster))


def test_results_that_are_slow_to_fetch_all_arrive(cluster, monkeypatch):
    monkeypatch.setattr("foldwise.server.compute.dask_runner._CHECK_SECONDS", 0.005)
    with dask_runner(cluster.address) as runner:
        results = runner.together([partial(runner.run, DATA, [units.Echo(DATA)])] * 8)
    np.testing.assert_array_equal(results, [[DATA["large"]]] * 8)


def test_a_refusal_arrives_as_it_was_raised(cluster):
    with dask_runner(cluster.address) as runner, pytest.raises(UnusableError) as raised:
        runner.together([partial(runner.run, DATA, [units.Refuse()])] * 2)
    assert (raised.value.code, raised.value.places[0].pointer) == ("no", "/here")


def test_a_unit_that_kills_its_process_spares_the_workers(cluster):
    with cluster.client() as client, dask_runner(cluster.address) as runner:
        before = client.run(os.getpid)
        with pytest.raises(WorkerDiedError):
            runner.run(DATA, [units.Die()])
        assert client.run(os.getpid) == before


def test_leaving_stops_a_unit_under_way(cluster, tmp_path):
    with ThreadPoolExecutor() as threads:
        with dask_runner(cluster.address) as runner:
            threads.submit(runner.run, DATA, [units.Hang(tmp_path)])
            process = psutil.Process(int(wait_for(lambda: list(tmp_path.iterdir()))[0].name))
        wait_for(partial(has_ended, process), seconds=2)


def test_the_data_outlives_the_worker_that_held_it(tmp_path):
    cluster = Cluster(tmp_path, workers=1, nanny=False)
    try:
        with dask_runner(cluster.address) as runner:
            runner.run(DATA, [units.Nothing()])
            cluster.workers.pop().kill()
            cluster.add_worker()
            assert runner.run(DATA, [units.Nothing()] * 3) == [None] * 3
    finally:
        cluster.kill()


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_scheduler_lost_between_units_is_an_outage(tmp_path, comes_back):
    cluster = Cluster(tmp_path, workers=1, nanny=False)
    try:
        with dask_runner(cluster.address) as runner:
            runner.run(DATA, [units.Nothing()])
            cluster.scheduler.kill()
            if comes_back:
                cluster.scheduler.start()
            else:
                time.sleep(6)  # Until the client has given up.
            with pytest.raises(UnavailableError, match="Dask"):
                runner.run(DATA, [units.Nothing()])
    finally:
        cluster.kill()
