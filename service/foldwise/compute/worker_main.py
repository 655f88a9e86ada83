"""The life of a worker process: run one task after another, until the server ends."""

import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from functools import cache
from pkgutil import resolve_name

from foldwise.compute.channel import Channel
from foldwise.compute.messages import (
    QUICK_SECONDS,
    Costly,
    Outcome,
    PostponedError,
    Progress,
    Settling,
    Task,
    TaskFailedError,
)
from foldwise.errors import FoldwiseError, UnusableError
from foldwise.logs import configure_logging, request_id
from foldwise.settings import Settings

_BLOATED_BYTES = 2**30
_PROGRESS_EVERY_SECONDS = 0.1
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
            self._next_report = now + _PROGRESS_EVERY_SECONDS
            self._channel.send(Progress(share))

    def settle(self) -> None:
        """Call this before storing anything. Until then, the task may be stopped and run anew."""
        self._ask(Settling())

    def _ask(self, question: Costly | Settling) -> None:
        self._channel.send(question)
        if not self._channel.receive():
            raise PostponedError


def serve_tasks(channel: Channel, settings: Settings, niceness: int) -> None:
    # A terminal signals the whole process group, but only the server decides when work stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    os.nice(niceness)
    configure_logging(settings.log_level)
    # Native libraries print their failures, with the cells that caused them.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    while True:
        channel.send(_run(Link(settings, channel), *channel.receive()))


def _exit_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


def _run(link: Link, task: Task, logged_as: str | None) -> Outcome:
    request_id.set(logged_as)
    result = None
    error: Exception | None = None
    try:
        result = _function_named(task.function)(link, *task.arguments)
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
