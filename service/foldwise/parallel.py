"""Share one process's work among its cores, without letting their number change the answer.

BLAS runs on one thread, so each item's rounding is fixed, and results come back in item order.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Generic, TypeVar

from foldwise import blas

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_SHARING = 0.005  # Seconds.


class _Cores:
    """Helper threads, and a permit for each core but the one that the caller runs on."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.idle = threading.Semaphore(count - 1)
        # A thread that waits for its helpers lends its core, so there are more threads than cores.
        self.pool = ThreadPoolExecutor(16 * count, "core", initializer=blas.limit_threads)
        self.is_closed = False


_process_cores = _Cores(1)
_call_cores: ContextVar[_Cores] = ContextVar("call_cores")
_is_brief = ContextVar("is_brief", default=False)


def use_cores(count: int) -> None:
    """Let a process of Foldwise's own compute on `count` cores. Call it before any work."""
    global _process_cores  # noqa: PLW0603
    blas.limit_threads()
    _process_cores = _Cores(count)


@contextmanager
def borrowing_cores(count: int) -> Iterator[None]:
    """Compute on `count` cores in someone else's process, and leave no thread or limit behind."""
    with blas.one_thread():
        cores = _Cores(count)
        token = _call_cores.set(cores)
        try:
            yield
        finally:
            _call_cores.reset(token)
            cores.is_closed = True  # After Ctrl-C, helpers stop at their next item.
            cores.pool.shutdown()


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Leave the other cores idle, for work that has no memory for more."""
    cores = _call_cores.get(_process_cores)
    spared = sum(cores.idle.acquire(blocking=False) for _ in range(cores.count - count))
    try:
        yield
    finally:
        for _ in range(spared):
            cores.idle.release()


def core_count() -> int:
    return _call_cores.get(_process_cores).count


@contextmanager
def expecting(seconds: float) -> Iterator[None]:
    """Work this brief stays on its thread: waking another, and sharing the GIL, would cost more."""
    token = _is_brief.set(seconds < _WORTH_SHARING)
    try:
        yield
    finally:
        _is_brief.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, on this thread and any core that falls idle. Calls may nest."""
    if len(items) < 2 or core_count() == 1 or _is_brief.get():
        return [function(item) for item in items]
    return _SharedMap(function, items).finish()


class _SharedMap(Generic[Item, Result]):
    """Threads take items in turn, and call in a helper whenever they find a core idle."""

    def __init__(self, function: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self._function, self._items = function, items
        self._cores = _call_cores.get(_process_cores)
        self._results: dict[int, Result] = {}
        self._failures: dict[int, BaseException] = {}
        self._helpers: list[Future[None]] = []
        self._lock = threading.Lock()
        self._taken, self._working = 0, 1

    def finish(self) -> list[Result]:
        self._work()
        for helper in self._helpers:
            helper.result()
        if self._failures:
            raise self._failures[min(self._failures)]
        return [self._results.pop(index) for index in range(len(self._items))]

    def _work(self) -> None:
        while (index := self._take()) is not None:
            if self._cores.is_closed:
                raise CancelledError
            try:
                self._results[index] = self._function(self._items[index])
            except KeyboardInterrupt:  # It must not wait for the helpers to finish their items.
                raise
            except BaseException as failure:
                self._failures[index] = failure

    def _take(self) -> int | None:
        with self._lock:
            left = len(self._items) - self._taken
            if self._failures or not left:
                self._working -= 1
                if self._working:  # The last to finish keeps its core for the caller.
                    self._cores.idle.release()
                return None
            if left > 1 and self._cores.idle.acquire(blocking=False):
                self._working += 1
                self._helpers.append(self._cores.pool.submit(copy_context().run, self._work))
            self._taken += 1
            return self._taken - 1
