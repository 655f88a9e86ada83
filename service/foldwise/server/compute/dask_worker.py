"""What runs on a Dask worker.

Dask cannot stop a running task. So a task only supervises: the unit runs in a child process, which
is killed as soon as nobody wants its result.
"""

import asyncio
import multiprocessing
import pickle
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack
from importlib.metadata import version
from typing import Any, TypeVar

from distributed import Reschedule, Worker, WorkerPlugin, get_worker

from foldwise.errors import UnavailableError
from foldwise.server.compute.channel import Unpickler
from foldwise.server.compute.dask_observations import HeldObservations, unpack
from foldwise.server.compute.messages import Call
from foldwise.server.compute.pool import Pool
from foldwise.server.compute.spool import Spool
from foldwise.server.compute.worker import preload_workers
from foldwise.server.compute.worker_main import Link
from foldwise.server.settings import Settings

Result = TypeVar("Result")

VERSION = version("foldwise")
_WATCH_SECONDS = 0.05
_setting_up = threading.Lock()


def supervise(unit: bytes, observations_key: str, server_version: str) -> bytes:
    """The Dask task: a pickled unit in, its pickled result out."""
    if server_version != VERSION:
        detail = f"A Dask worker has Foldwise {VERSION}, and the server {server_version}. Upgrade."
        raise UnavailableError("cluster_version_differs", detail)
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    running = _on_loop(worker, _children(worker).run(unit, observations_key))
    while not wait([running], _WATCH_SECONDS).done:
        if state.state == "cancelled":  # Also when the client that asked for it has died.
            running.cancel()
            raise Reschedule  # Which Dask ignores, unless the task is wanted again.
    return running.result()


class _Children(WorkerPlugin):
    """A child process for each of the worker's threads, until the worker closes."""

    name = "foldwise"

    async def start(self, worker: Worker) -> None:
        # Dask makes its workers daemonic, which forbids children lest they be orphaned. These
        # watch their parent, and end with it.
        multiprocessing.current_process().daemon = False
        preload_workers([__name__, "foldwise.solvers.registry"])
        self._pool = Pool(Settings(workers=1), worker.state.nthreads)
        self._observations = HeldObservations(worker)
        self._stack = AsyncExitStack()
        await self._stack.enter_async_context(self._pool.running())
        dropping = asyncio.create_task(self._observations.keep_dropping_unwanted())
        self._stack.callback(dropping.cancel)
        await worker.plugin_add(self)

    async def run(self, unit: bytes, observations_key: str) -> bytes:
        call = Call(f"{__name__}:_run_unit", (unit, await self._observations.get(observations_key)))
        result: bytes = await self._pool.run(call)
        return result

    async def teardown(self, worker: Worker) -> None:
        await self._stack.aclose()


def _children(worker: Worker) -> _Children:
    with _setting_up:
        if _Children.name not in worker.plugins:
            _on_loop(worker, _Children().start(worker)).result()
    children = worker.plugins[_Children.name]
    assert isinstance(children, _Children)
    return children


def _on_loop(worker: Worker, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
    loop = worker.loop.asyncio_loop  # type: ignore[attr-defined]
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


def _run_unit(link: Link, unit: bytes, observations: list[Spool]) -> bytes:
    work = Unpickler(unit, [unpack(observations)]).load()
    return pickle.dumps(work(), pickle.HIGHEST_PROTOCOL)
