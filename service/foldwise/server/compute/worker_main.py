"""The life of a worker process: run one task after another, until the server ends."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import wait
from pkgutil import resolve_name

from foldwise import memory, parallel
from foldwise.errors import FoldwiseError, UnusableError
from foldwise.server.compute import footprint
from foldwise.server.compute.channel import Channel
from foldwise.server.compute.messages import (
    QUICK_SECONDS,
    SMALL_BYTES,
    Call,
    Costly,
    Needs,
    Outcome,
    PostponedError,
    Progress,
    Question,
    Settling,
    Spent,
    TaskFailedError,
)
from foldwise.server.logs import configure_logging, request_id
from foldwise.server.settings import Settings

_IDLE_BYTES = 64 * 2**20  # That a worker may keep. BLAS's and its threads' buffers take half.
_REPORT_EVERY_SECONDS = 0.2
_COST_OF_WAITING = 0.2  # A task that only waits, say for storage, holds its place too.
_log = logging.getLogger(__name__)
_function_named = cache(resolve_name)


class Link:
    """A running task's view of its server."""

    cached_bytes: float | None = None  # Set it if the worker now keeps so much on purpose.

    def __init__(self, settings: Settings, channel: Channel) -> None:
        self.settings = settings
        self._channel = channel
        self._next_report = 0.0
        self._granted: float = SMALL_BYTES
        self._highest = 0.0
        self._asking = threading.Lock()

    def expect(self, seconds: float) -> None:
        """Declare the work's cost on one core, so that quick requests need not wait for it."""
        if seconds > QUICK_SECONDS:
            self._ask(Costly(seconds))

    def claim(self, size: float) -> None:
        """Declare the bytes that the task is about to hold in all, so that the server has room."""
        if size > self._granted:
            self._ask(Needs(size))
            self._granted = size
        self._highest = max(self._highest, size)
        if size < self._highest - SMALL_BYTES:  # What a stage has freed no longer counts.
            footprint.give_back()
            self._highest = size

    def report_progress(self, share: float) -> None:
        """Any thread may call this, as often as it likes."""
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_EVERY_SECONDS
            self._channel.send(Progress(share))

    def settle(self) -> None:
        """Call this before storing anything. Until then, the task may be stopped and run anew."""
        self._ask(Settling())

    def _ask(self, question: Question) -> None:
        with self._asking:
            self._channel.send(question)
            if not self._channel.receive():
                raise PostponedError


def prepare(link: Link) -> None:
    """A worker's first task, whose end shows that it is warm."""
    parallel.use_cores(link.settings.workers)


def serve_tasks(channel: Channel, settings: Settings, niceness: int, preloaded: list[str]) -> None:
    # A terminal signals the whole process group, but only the server decides when work stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for module in preloaded:  # A fork has them already. They count as what an idle worker holds.
        import_module(module)
    watch = _Watch(channel, settings.max_memory_bytes)
    watch.start()
    os.nice(niceness)
    configure_logging(settings.log_level)
    # Native libraries print their failures, with the cells that caused them.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    while True:
        channel.wait()  # So that a task sent to a dying worker stays to be taken back.
        channel.send(watch.over(Link(settings, channel), *channel.receive()))


class _Watch(threading.Thread):
    """Tells the server what the running task has cost, and ends this process when it has gone."""

    def __init__(self, channel: Channel, most_bytes: int) -> None:
        super().__init__(daemon=True)
        self._channel = channel
        self._most_bytes = most_bytes
        self._cached_bytes = 0.0
        self._idle_bytes = footprint.held_bytes()
        self._began: tuple[float, float] | None = None
        self._reporting = threading.Lock()  # So that no report follows its task's outcome.

    def over(self, link: Link, call: Call, logged_as: str | None) -> Outcome:
        request_id.set(logged_as)
        self._began = time.process_time(), time.monotonic()
        result, error = _run(link, call)
        with self._reporting:
            self._began = None
        if link.cached_bytes is not None:
            self._cached_bytes = link.cached_bytes
        return Outcome(result, error, bloated=self._holds_over(_IDLE_BYTES))

    def run(self) -> None:
        server = multiprocessing.parent_process()
        assert server is not None
        while not wait([server.sentinel], _REPORT_EVERY_SECONDS):
            with self._reporting, suppress(OSError):
                if began := self._began:
                    self._channel.send(self._report(*began))
        os._exit(0)

    def _report(self, processor_then: float, clock_then: float) -> Spent | Outcome:
        if self._holds_over(self._most_bytes + SMALL_BYTES):  # Its estimate was wrong.
            return Outcome(None, _out_of_memory(), bloated=True)
        # Processor time, so that a busy machine makes no task look costly.
        computed, elapsed = time.process_time() - processor_then, time.monotonic() - clock_then
        return Spent(max(computed, _COST_OF_WAITING * elapsed), self._taken_bytes())

    def _holds_over(self, size: float) -> bool:
        if self._taken_bytes() <= size:
            return False
        footprint.give_back()
        return self._taken_bytes() > size

    def _taken_bytes(self) -> float:
        return footprint.held_bytes() - self._idle_bytes - self._cached_bytes


def _run(link: Link, call: Call) -> tuple[object, Exception | None]:
    try:
        with memory.accounting(link.settings.max_memory_bytes, link.claim):
            return _function_named(call.function)(link, *call.arguments), None
    except FoldwiseError as refusal:
        refusal.__context__ = refusal.__cause__ = None  # Their frames hold the data in memory.
        return None, refusal.with_traceback(None)
    except MemoryError:
        return None, _out_of_memory()
    except BaseException:  # A panic in a Rust library is no `Exception`.
        _log.exception("task failed")
        return None, TaskFailedError()


def _out_of_memory() -> UnusableError:
    detail = (
        "The work ran out of memory (max_memory_bytes). Send fewer rows or columns, or try fewer "
        "models."
    )
    return UnusableError("out_of_memory", detail)
