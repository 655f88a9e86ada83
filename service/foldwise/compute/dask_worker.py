"""What runs on a Dask worker.

Dask cannot stop a running task. So a task only supervises: the unit runs in a child process, which
is killed as soon as nobody wants its result.
"""

import asyncio
import mmap
import multiprocessing
import pickle
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack
from importlib.metadata import version
from typing import Any, TypeVar

from distributed import Worker, WorkerPlugin, get_worker

from foldwise.compute.messages import Task
from foldwise.compute.pool import Pool
from foldwise.compute.spool import Spool
from foldwise.compute.worker import preload_workers
from foldwise.compute.worker_main import Link
from foldwise.errors import UnavailableError
from foldwise.settings import Settings

Result = TypeVar("Result")

VERSION = version("foldwise")
_WATCH_SECONDS = 0.05
_setting_up = threading.Lock()


class Parcel:
    """Pickled observations and their arrays. A worker's children all map the same copy."""

    def __init__(self, parts: Sequence[bytes]) -> None:
        self._parts = parts
        self._spools: list[Spool] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._parts,)

    def spools(self) -> list[Spool]:
        with _setting_up:
            self._spools = self._spools or [Spool(part) for part in self._parts]
            return self._spools


def supervise(unit: bytes, parcel: Parcel, server_version: str) -> bytes:
    """The Dask task: a pickled unit in, its pickled result out."""
    if server_version != VERSION:
        detail = f"A Dask worker has Foldwise {VERSION}, and the server {server_version}. Upgrade."
        raise UnavailableError("cluster_version_differs", detail)
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    task = Task(f"{__name__}:{_run_unit.__name__}", (unit, parcel.spools()))
    running: Future[bytes] = _on_loop(
        worker, _children(worker).pool.run(task, lambda message: None)
    )
    while not wait([running], _WATCH_SECONDS).done:
        if state.state == "cancelled":  # Also when the client that asked for it has died.
            running.cancel()
            break
    return running.result()


class _Children(WorkerPlugin):
    """A child process for each of the worker's threads, until the worker closes."""

    name = "foldwise"

    async def start(self, worker: Worker) -> None:
        # Dask makes its workers daemonic, which forbids children lest they be orphaned. These
        # watch their parent, and end with it.
        multiprocessing.current_process().daemon = False
        preload_workers([__name__, "foldwise.solvers.registry"])
        first_task = Task(f"{__name__}:{_use_one_core.__name__}")
        self.pool = Pool(Settings(workers=1), worker.state.nthreads, first_task)
        self._stack = AsyncExitStack()
        await self._stack.enter_async_context(self.pool.running())
        await worker.plugin_add(self)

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


def _use_one_core(link: Link) -> None:
    from foldwise.parallel import use_cores  # Only the children need SciPy.

    use_cores(1)  # So that BLAS rounds as it does on a server.


def _run_unit(link: Link, unit: bytes, parcel: list[Spool]) -> bytes:
    pickled, *arrays = map(_private_view, parcel)
    observations = pickle.loads(pickled, buffers=arrays)
    return pickle.dumps(pickle.loads(unit)(observations), pickle.HIGHEST_PROTOCOL)


def _private_view(spool: Spool) -> bytearray | mmap.mmap:
    """Writable, since numba compiles apart for arrays that are not; pages are copied if written."""
    if spool.file is None:
        return bytearray(spool.view())
    return mmap.mmap(spool.file.fileno(), 0, access=mmap.ACCESS_COPY)
