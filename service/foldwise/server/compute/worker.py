"""The server's handle on one worker process."""

import asyncio
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from foldwise.server.compute.channel import Channel
from foldwise.server.compute.messages import (
    Call,
    Outcome,
    Question,
    Remark,
    UnstartedError,
    WorkerDiedError,
)
from foldwise.server.compute.worker_main import serve_tasks
from foldwise.server.logs import request_id
from foldwise.server.settings import Settings

# Hears what a running task says, and answers whether it may go on.
Listener = Callable[[Remark], bool]

# On macOS, NumPy's BLAS is Accelerate, which crashes in a fork of a process that has used it.
_processes: Any = multiprocessing.get_context("spawn" if sys.platform == "darwin" else "forkserver")
_preloaded: list[str] = []

# Starting and reaping can block, and `multiprocessing` expects them on one thread at a time.
_process_thread = ThreadPoolExecutor(1, thread_name_prefix="processes")


def preload_workers(modules: list[str]) -> None:
    """Have workers born with these imported. None may start a thread, since a fork follows."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or it starts threads as it loads.
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"  # Accelerate's, which threadpoolctl cannot set.
    # Arrow's own allocators reserve a gigabyte of address space, and start a thread too.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")  # For CSV, which needs it.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    _preloaded[:] = modules
    multiprocessing.set_forkserver_preload([serve_tasks.__module__, *modules])


class Worker:
    """Runs one task at a time, and ends when this process does."""

    _outcome: asyncio.Future[Outcome] | None = None
    _listener: Listener
    _has_asked = False  # Then what lies unread at its end may be an answer, and not the task.

    def __init__(self, settings: Settings, niceness: int) -> None:
        self.ended = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._channel, self._far_end = Channel.pair()
        self._process = _processes.Process(
            target=serve_tasks,
            args=(self._far_end, settings, niceness, _preloaded),
            name="foldwise-worker",
        )

    @classmethod
    async def start(cls, settings: Settings, niceness: int = 0) -> "Worker":
        worker = cls(settings, niceness)
        try:
            await worker._loop.run_in_executor(_process_thread, worker._process.start)
        except BaseException:
            _process_thread.submit(worker._reap)
            raise
        worker._loop.add_reader(worker._channel.socket.fileno(), worker._receive)
        worker._loop.add_reader(worker._process.sentinel, worker.kill)
        return worker

    async def run(self, call: Call, listener: Listener = lambda message: True) -> Any:
        """The task's result. Cancelling this kills the worker."""
        if self.ended.is_set():
            raise UnstartedError
        self._channel.send((call, request_id.get()))
        self._listener, self._has_asked = listener, False
        self._outcome = self._loop.create_future()
        try:
            result, error, bloated = await self._outcome
        except asyncio.CancelledError:
            self.kill()
            raise
        finally:
            del self._listener, self._outcome
        if bloated:
            self.kill()
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        if self.ended.is_set():
            return
        self.ended.set()
        self._loop.remove_reader(self._channel.socket.fileno())
        self._loop.remove_reader(self._process.sentinel)
        self._process.kill()
        if self._outcome and not self._outcome.done():
            detail = "The worker process died, perhaps for lack of memory. Try again."
            unstarted = not self._has_asked and self._far_end.take_back()
            error = UnstartedError() if unstarted else WorkerDiedError("worker_died", detail)
            self._outcome.set_result(Outcome(None, error, bloated=False))
        _process_thread.submit(self._reap)

    def _reap(self) -> None:
        self._channel.socket.close()
        self._far_end.socket.close()
        if self._process.pid is not None:
            self._process.kill()
            self._process.join()
        self._process.close()

    def _receive(self) -> None:
        try:
            message = self._channel.receive()
        except Exception:  # Its task would wait for ever for what was lost.
            self.kill()
            raise
        if self._outcome is None or self._outcome.done():
            return
        if isinstance(message, Outcome):
            self._outcome.set_result(message)
        elif isinstance(message, Question):
            self._has_asked = True
            self._channel.send(self._listener(message))
        else:
            self._listener(message)
