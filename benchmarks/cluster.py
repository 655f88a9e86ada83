"""A nested kernel selection as a job, on one and on two one-core Dask workers.

Also measures its units, from which docs/deployment.md works out what limits a larger cluster.
Run it on an idle machine with at least two cores: python -m benchmarks.cluster [--rows 2000]
"""

import argparse
import pickle
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import psutil

from foldwise.ingest.json_dataset import table_from
from foldwise.operations.context import Context
from foldwise.operations.select import select
from foldwise.parallel import use_cores
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.selection.runner import LocalRunner
from foldwise.server.compute.dask_observations import dump_unit
from foldwise.server.compute.dask_runner import dask_runner
from tests.jobs import units, work
from tests.jobs.services import Cluster
from tests.server import Server

SPEC = {"models": [{"family": "kernel_ridge"}], "assessment": {"method": "nested"}}
TARGET = 1.7


def dataset(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 8))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + random.normal(scale=0.3, size=rows)
    return {"X": x.tolist(), "y": y.tolist()}


@dataclass
class Recorder(LocalRunner):
    """Runs units one by one, and notes their sizes."""

    seconds: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    returned: list = field(default_factory=list)
    data_bytes: int = 0

    def run(self, observations, units):
        self.data_bytes = self.data_bytes or len(pickle.dumps(observations))
        return [self._measure(observations, unit) for unit in units]

    def _measure(self, observations, unit):
        self.sent.append(len(dump_unit(unit, observations)))
        start = time.process_time()
        result = unit()
        self.seconds.append(time.process_time() - start)
        self.returned.append(len(dump_unit(result, observations)))
        return result


def measure_units(data):
    use_cores(1)
    spec = SelectionSpec.model_validate(SPEC)
    select(spec, table_from(dataset(100)), None, Context())  # Loads the compiled loops.
    table, recorder = table_from(data), Recorder()
    start = time.process_time()
    select(spec, table, None, Context(runner=recorder))
    total, in_units = time.process_time() - start, sum(recorder.seconds)
    print(f"units: {len(recorder.seconds)}, {in_units:.1f} core-seconds in all")
    for name, sizes in (
        ("seconds", recorder.seconds),
        ("kB sent", [size / 1000 for size in recorder.sent]),
        ("kB returned", [size / 1000 for size in recorder.returned]),
    ):
        print(f"  {name}: median {statistics.median(sizes):,.2f}, largest {max(sizes):,.2f}")
    print(f"outside units, on the server: {total - in_units:.2f} s")
    print(f"observations, sent to each worker: {recorder.data_bytes / 1000:,.0f} kB")


def time_job(client, body):
    """From its record to its result, by the server's clock, which polling does not blur."""
    job_id = work.submit(client, body)
    while (job := work.read(client, job_id))["status"] in ("queued", "running"):
        time.sleep(0.5)
    assert job["status"] == "succeeded", job["error"]
    created, finished = (np.datetime64(job[key][:-1]) for key in ("created_at", "finished_at"))
    return (finished - created) / np.timedelta64(1, "s"), job["result"]


def measure_overhead(cluster, count=500):
    scheduler = psutil.Process(cluster.scheduler.process.pid)
    with dask_runner(cluster.address) as runner:
        runner.run(None, [units.Nothing()] * 10)
        start, used = time.perf_counter(), sum(scheduler.cpu_times()[:2])
        runner.together([partial(runner.run, None, [units.Nothing()])] * count)
        seconds, used = time.perf_counter() - start, sum(scheduler.cpu_times()[:2]) - used
    print(f"empty units: {count / seconds:.0f} a second, end to end")
    print(f"scheduler: {1000 * used / count:.1f} ms of CPU a unit")


def compare_clusters(body, repeats, folder):
    cluster = Cluster(folder, workers=0)
    try:
        with Server(folder, dask_scheduler=cluster.address) as server:
            expected, medians = work.selection(server.client, body), []
            for workers in (1, 2):
                cluster.add_worker()
                cluster.wait()
                time_job(server.client, {**SPEC, "dataset": dataset(600)})  # Warms the workers.
                seconds, results = zip(
                    *(time_job(server.client, body) for _ in range(repeats)), strict=True
                )
                assert all(result == expected for result in results), "the answers differ"
                medians.append(statistics.median(seconds))
                runs = ", ".join(f"{run:.1f}" for run in seconds)
                print(f"{workers} worker(s): {medians[-1]:.1f} s (median of {runs})")
        print(f"speed-up: {medians[0] / medians[1]:.2f} (target {TARGET}); answers identical")
        measure_overhead(cluster)
    finally:
        cluster.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3, help="0 only measures the units")
    arguments = parser.parse_args()
    data = dataset(arguments.rows)
    print(f"nested kernel ridge, {arguments.rows:,} × 8, automatic grids")
    measure_units(data)
    if not arguments.repeats:
        return
    with tempfile.TemporaryDirectory() as folder:
        compare_clusters({**SPEC, "dataset": data}, arguments.repeats, folder)


if __name__ == "__main__":
    main()
