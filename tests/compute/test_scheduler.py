import asyncio
import gzip
import hashlib
import os
import random
import signal

import numpy as np
import pandas as pd
import psutil
import pytest

from benchmarks.shapes import as_body
from foldwise.errors import DeadlineError, UnavailableError, UnusableError
from foldwise.server.api.handover import _deadline
from foldwise.server.compute.memory_budget import Claim
from foldwise.server.compute.messages import Call, TaskFailedError, Upload, WorkerDiedError
from foldwise.server.compute.scheduler import Scheduler
from foldwise.server.compute.spool import INLINE_BYTES, Spool
from foldwise.server.compute.worker import preload_workers
from foldwise.server.settings import Settings
from tests.jobs.work import has_ended

pytestmark = pytest.mark.anyio
MIB = 2**20


def task(name, *arguments):
    return Call(f"tests.compute.tasks:{name}", arguments)


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def scheduler():
    """One place in each lane, two in each queue, and 300 MiB for all."""
    preload_workers(["pytest", "scipy.linalg"])
    settings = Settings(workers=1, max_queued_requests=2, max_total_memory_bytes=300 * MIB)
    scheduler = Scheduler(settings)
    async with scheduler.running():
        yield scheduler


@pytest.fixture
async def begin(scheduler, tmp_path):
    """Starts a task that goes on until `finish`. Afterwards, no place may be left taken."""
    begun = []

    def begin(name, function="hold", *arguments, large=False):
        run = scheduler.run(task(function, tmp_path, name, *arguments), large=large)
        begun.append(asyncio.create_task(run))
        return begun[-1]

    yield begin
    for running in begun:
        running.cancel()
    await asyncio.gather(*begun, return_exceptions=True)
    assert [(lane.running, lane.waiting) for lane in scheduler.lanes] == [(0, 0)] * 4
    assert (scheduler.memory.used, scheduler.memory.waiting) == (0, {})


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def starts(path):
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


async def finish(running, path):
    path.with_suffix(".go").touch()
    assert await running == path.name


@pytest.mark.parametrize("size", [0, INLINE_BYTES, INLINE_BYTES + 1, 5_000_000])
async def test_bytes_of_any_size_travel_both_ways(scheduler, size):
    content = random.Random(0).randbytes(size)
    digest, doubled = await scheduler.run(task("digest_and_double", Spool(content)))
    assert digest == hashlib.sha256(content).digest()
    assert b"".join(doubled.chunks()) == 2 * content
    assert await scheduler.run(task("echo", content)) == content


async def test_a_refusal_comes_back_whole_and_keeps_the_worker(scheduler):
    before = await scheduler.run(task("pid"))
    with pytest.raises(UnusableError, match="Some detail") as caught:
        await scheduler.run(task("refuse"))
    assert caught.value.places[0].pointer == "/some/place"
    assert await scheduler.run(task("pid")) == before


@pytest.mark.parametrize(
    ("failing", "error"),
    [
        (task("crash", "secret"), TaskFailedError),
        (task("exhaust_memory"), UnusableError),
        (task("die"), WorkerDiedError),
    ],
)
async def test_a_failure_costs_only_its_own_task(scheduler, failing, error):
    with pytest.raises(error) as caught:
        await scheduler.run(failing)
    assert "secret" not in repr(caught.value)
    assert await scheduler.run(task("echo", 1)) == 1


async def test_a_worker_killed_while_idle_costs_no_task(scheduler):
    await until(lambda: scheduler.foreground.alive == scheduler.foreground.size)
    killed = await scheduler.run(task("pid"))
    os.kill(killed, signal.SIGKILL)
    assert await scheduler.run(task("pid")) != killed


async def test_cancelling_kills_the_worker(begin, tmp_path):
    running = begin("a")
    await until(lambda: starts(tmp_path / "a"))
    running.cancel()
    await until(lambda: not psutil.pid_exists(starts(tmp_path / "a")[0]))


async def test_costly_tasks_queue_apart_from_cheaper_ones(scheduler, begin, tmp_path):
    long = scheduler.lanes[-1]
    first = begin("first", "hold_costly", 1000)
    await until(lambda: starts(tmp_path / "first"))
    second = begin("second", "hold_costly", 1000)
    await until(lambda: long.waiting)
    medium = begin("medium", "hold_costly", 5)
    await until(lambda: starts(tmp_path / "medium"))

    assert await scheduler.run(task("echo", 1)) == 1
    await finish(medium, tmp_path / "medium")
    assert not starts(tmp_path / "second")
    await finish(first, tmp_path / "first")
    await finish(second, tmp_path / "second")


async def test_a_full_queue_refuses_only_its_own_kind(scheduler, begin):
    for name in "abcde":  # Three run and two wait.
        begin(name, large=True)
    with pytest.raises(UnavailableError, match="max_queued_requests"):
        await begin("f", large=True)
    assert await scheduler.run(task("echo", 1)) == 1


@pytest.mark.parametrize(("function", "runs"), [("hold", 2), ("hold_settled", 1)])
async def test_a_task_that_overstays_runs_anew_unless_it_has_stored_something(
    scheduler, begin, tmp_path, monkeypatch, function, runs
):
    await until(lambda: scheduler.foreground.alive == scheduler.foreground.size)
    monkeypatch.setattr("foldwise.server.compute.scheduler._GRACE_SECONDS", 0)
    monkeypatch.setattr(scheduler.lanes[0], "seconds", 0.001)
    blocking = [begin(name, large=True) for name in "abc"]
    overstaying = begin("slow", function)
    await until(lambda: starts(tmp_path / "slow"))
    quick = asyncio.create_task(scheduler.run(task("echo", 1)))

    done, _ = await asyncio.wait([quick], timeout=30 if runs == 2 else 0.6)
    assert bool(done) == (runs == 2)
    await finish(blocking[0], tmp_path / "a")
    await finish(overstaying, tmp_path / "slow")
    assert len(starts(tmp_path / "slow")) == runs
    assert await quick == 1


async def test_background_tasks_have_low_priority_progress_and_a_deadline(scheduler, tmp_path):
    niceness = await scheduler.run_in_background(task("niceness"), timeout_seconds=30)
    assert niceness > await scheduler.run(task("niceness"))

    shares = []
    with pytest.raises(DeadlineError):
        await scheduler.run_in_background(
            task("hold_costly", tmp_path, "a", 1), timeout_seconds=1, on_progress=shares.append
        )
    assert shares == sorted(shares)
    assert 0 < shares[-1] < 1
    await until(lambda: not psutil.pid_exists(starts(tmp_path / "a")[0]))


async def test_work_waits_for_memory_but_less_work_does_not(scheduler, begin, tmp_path):
    job = task("hold_memory", tmp_path, "job", 200 * MIB)
    job = asyncio.create_task(scheduler.run_in_background(job, timeout_seconds=60))
    await until(lambda: starts(tmp_path / "job"))
    large = begin("large", "hold_memory", 160 * MIB)
    await until(lambda: scheduler.memory.waiting)

    assert await scheduler.run(task("echo", 1)) == 1
    await finish(begin("less", "hold_memory", 60 * MIB), tmp_path / "less")
    assert not starts(tmp_path / "large")
    await finish(job, tmp_path / "job")
    await finish(large, tmp_path / "large")


async def test_requests_that_wait_for_memory_leave_the_lanes_to_others(scheduler, begin, tmp_path):
    job = task("hold_memory", tmp_path, "job", 200 * MIB)
    job = asyncio.create_task(scheduler.run_in_background(job, timeout_seconds=60))
    await until(lambda: starts(tmp_path / "job"))
    large = {name: begin(name, "hold_memory", 160 * MIB) for name in "abc"}
    await until(lambda: scheduler.waiting_for_memory == 3)

    assert [lane.running for lane in scheduler.lanes] == [0] * 4
    await finish(begin("long", "hold_costly", 100), tmp_path / "long")
    await finish(job, tmp_path / "job")
    for name in large:
        (tmp_path / f"{name}.go").touch()
    assert await asyncio.gather(*large.values()) == list(large)


async def test_a_deadline_that_passes_in_the_wait_for_memory_says_so(scheduler, begin, tmp_path):
    begin("holder", "hold_memory", 200 * MIB)
    await until(lambda: starts(tmp_path / "holder"))
    large, claim = task("hold_memory", tmp_path, "large", 200 * MIB), Claim()

    async def request():
        async with _deadline(Settings(timeout_seconds=1), claim):
            await scheduler.run(large, claim=claim)

    with pytest.raises(DeadlineError, match="waiting for memory"):
        await request()
    with pytest.raises(UnavailableError, match="memory"):  # Which sends a job back to its queue.
        await scheduler.run_in_background(large, timeout_seconds=1)


async def test_a_job_waits_for_memory_too(scheduler, begin, tmp_path):
    request = begin("request", "hold_memory", 200 * MIB)
    await until(lambda: starts(tmp_path / "request"))
    job = task("hold_memory", tmp_path, "job", 300 * MIB)
    job = asyncio.create_task(scheduler.run_in_background(job, timeout_seconds=60))
    await until(lambda: scheduler.memory.waiting)

    await finish(begin("next", "hold_memory", 60 * MIB), tmp_path / "next")
    await finish(request, tmp_path / "request")
    await finish(job, tmp_path / "job")


async def test_tasks_that_each_need_what_the_other_holds_both_end(begin, tmp_path):
    running = [begin(name, "hold_memory", 140 * MIB, 280 * MIB) for name in "ab"]
    await until(lambda: all((tmp_path / f"{name}.asked").exists() for name in "ab"))
    for name in "a.more", "b.more", "a.go", "b.go":
        (tmp_path / name).touch()
    async with asyncio.timeout(30):
        assert await asyncio.gather(*running) == ["a", "b"]


def small_body_of_much_data(form):
    if form == "gzip":
        content = gzip.compress(b'{"dataset": {"X": [[1]]}}'.ljust(80 * 10**6))
        return Upload(Spool(content), None, "gzip", "")
    content, *headers = as_body(pd.DataFrame(np.zeros((1_000_000, 4))), form, {})
    return Upload(Spool(content), *headers, "")


@pytest.mark.parametrize("form", ["gzip", "parquet"])
async def test_a_small_body_of_much_data_leaves_the_quick_lane(scheduler, begin, tmp_path, form):
    upload = small_body_of_much_data(form)
    assert upload.content.size < 200_000
    begin("a", "hold_after_reading", upload)
    await until(lambda: starts(tmp_path / "a"))
    assert [lane.running for lane in scheduler.lanes] == [0, 1, 0, 0]


async def test_a_task_that_passes_the_limit_unannounced_is_stopped(scheduler):
    with pytest.raises(UnusableError, match="max_memory_bytes"):
        await scheduler.run(task("take_undeclared", 400 * MIB))
    assert scheduler.memory.used == 0


@pytest.mark.parametrize("function", ["leave_behind", "leak"])
async def test_an_idle_worker_keeps_little(scheduler, function):
    await until(lambda: scheduler.foreground.alive == scheduler.foreground.size)
    worker = psutil.Process(await scheduler.run(task("pid")))
    before = worker.memory_info().rss
    assert await scheduler.run(task(function, 150 * MIB)) == worker.pid
    await until(lambda: has_ended(worker) or worker.memory_info().rss < before + 40 * MIB)
