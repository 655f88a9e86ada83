"""The life of a worker process: run one task after another, until the server ends."""

import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import wait
from pkgutil import resolve_name

from foldwise import parallel
from foldwise.errors import FoldwiseError, UnusableError
from foldwise.server.compute.channel import Channel
from foldwise.server.compute.messages import (
    QUICK_SECONDS,
    Call,
    Costly,
    Outcome,
    PostponedError,
    Progress,
    Settling,
    Spent,
    TaskFailedError,
)
from foldwise.server.logs import configure_logging, request_id
from foldwise.server.settings import Settings

_BLOATED_BYTES = 2**30
_REPORT_EVERY_SECONDS = 0.2
_COST_OF_WAITING = 0.2  # A task that only waits, say for storage, holds its place too.
_log = logging.getLogger(__name__)
_function_named = cache(resolve_name)


class Link:
    """A running task's view of its server."""

    def __init__(self, settings: Settings, channel: Channel) -> None:
        self.settings = settings
        self._channel = channel
        self._next_report = 0.0

    def expect(self, seconds: float) -> None:
        """Declare the work's cost on one core, so that quick requests need not wait for it."""
        if seconds > QUICK_SECONDS:
            self._ask(Costly(seconds))

    def report_progress(self, share: float) -> None:
        """Any thread may call this, as often as it likes."""
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_EVERY_SECONDS
            self._channel.send(Progress(share))

    def settle(self) -> None:
        """Call this before storing anything. Until then, the task may be stopped and run anew."""
        self._ask(Settling())

    def _ask(self, question: Costly | Settling) -> None:
        self._channel.send(question)
        if not self._channel.receive():
            raise PostponedError


def prepare(link: Link) -> None:
    """A worker's first task, whose end shows that it is warm."""
    parallel.use_cores(link.settings.workers)


def serve_tasks(channel: Channel, settings: Settings, niceness: int, preloaded: list[str]) -> None:
    # A terminal signals the whole process group, but only the server decides when work stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watch = _Watch(channel)
    watch.start()
    for module in preloaded:  # A fork has them already.
        import_module(module)
    os.nice(niceness)
    configure_logging(settings.log_level)
    # Native libraries print their failures, with the cells that caused them.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    while True:
        channel.wait()  # So that a task sent to a dying worker stays to be taken back.
        channel.send(watch.over(Link(settings, channel), *channel.receive()))


class _Watch(threading.Thread):
    """Tells the server what the running task has cost, and ends this process when it has gone."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(daemon=True)
        self._channel = channel
        self._began: tuple[float, float] | None = None
        self._reporting = threading.Lock()  # So that no report follows its task's outcome.

    def over(self, link: Link, call: Call, logged_as: str | None) -> Outcome:
        request_id.set(logged_as)
        self._began = time.process_time(), time.monotonic()
        outcome = _run(link, call)
        with self._reporting:
            self._began = None
        return outcome

    def run(self) -> None:
        server = multiprocessing.parent_process()
        assert server is not None
        while not wait([server.sentinel], _REPORT_EVERY_SECONDS):
            with self._reporting, suppress(OSError):
                if began := self._began:
                    # Processor time, so that a busy machine makes no task look costly.
                    computed, elapsed = time.process_time() - began[0], time.monotonic() - began[1]
                    self._channel.send(Spent(max(computed, _COST_OF_WAITING * elapsed)))
        os._exit(0)


def _run(link: Link, call: Call) -> Outcome:
    result = None
    error: Exception | None = None
    try:
        result = _function_named(call.function)(link, *call.arguments)
    except FoldwiseError as refusal:
        error = refusal.with_traceback(None)
        error.__context__ = error.__cause__ = None  # Their frames hold the data in memory.
    except MemoryError:
        detail = "The work ran out of memory. Send fewer rows or columns, or try fewer models."
        error = UnusableError("out_of_memory", detail)
    except BaseException:  # A panic in a Rust library is no `Exception`.
        _log.exception("task failed")
        error = TaskFailedError()
    return Outcome(result, error, bloated=_peak_memory() > _BLOATED_BYTES)


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
