"""On macOS, workers are not forked. This starts them that way on any system."""

import sys

import pytest

from tests.api.bodies import ridge
from tests.server import Server

AS_ON_MACOS = """
import multiprocessing, foldwise.cli, foldwise.server.compute.worker as worker
worker._processes = multiprocessing.get_context("spawn")
foldwise.cli.main()
"""


@pytest.mark.slow
def test_spawned_workers_give_the_same_answer(client, tmp_path):
    request = ridge(rows=10_000)
    with Server(tmp_path, command=[sys.executable, "-c", AS_ON_MACOS], workers=1) as spawning:
        assert {process.ppid() for process in spawning.processes()} == {spawning.process.pid}
        answer = spawning.client.post("/v1/selections", json=request).json()
        assert spawning.metric("foldwise_worker_restarts_total") == 0
    assert answer == client.post("/v1/selections", json=request).json()
