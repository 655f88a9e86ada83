"""Share one process's work among its cores, without letting their number change the answer.

BLAS runs on one thread, so each item's rounding is fixed, and results come back in item order.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS, so that it is limited too.
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_SHARING = 0.005  # Seconds.


class _Cores:
    """Helper threads, and a permit for each core but the one that the caller runs on."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.idle = threading.Semaphore(count - 1)
        # A thread that waits for its helpers lends its core, so there are more threads than cores.
        self.pool = ThreadPoolExecutor(8 * count, thread_name_prefix="core")


_cores = _Cores(1)
_is_brief = ContextVar("is_brief", default=False)


def use_cores(count: int) -> None:
    """Let this process compute on `count` cores. Call it once, before any work."""
    global _cores  # noqa: PLW0603  Cores belong to the process.
    threadpool_limits(1, user_api="blas")
    _cores = _Cores(count)


def core_count() -> int:
    return _cores.count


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
    cores = _cores
    if len(items) < 2 or cores.count == 1 or _is_brief.get():
        return [function(item) for item in items]

    waiting = list(reversed(range(len(items))))
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    helpers: list[Future[None]] = []
    lock = threading.Lock()
    working = 1

    def next_index() -> int | None:
        nonlocal working
        with lock:
            if failures or not waiting:
                working -= 1
                if working:  # The last to finish keeps its core, for the caller to go on with.
                    cores.idle.release()
                return None
            if len(waiting) > 1 and cores.idle.acquire(blocking=False):
                working += 1
                helpers.append(cores.pool.submit(copy_context().run, work))
            return waiting.pop()

    def work() -> None:
        while (index := next_index()) is not None:
            try:
                results[index] = function(items[index])
            except BaseException as failure:
                failures[index] = failure

    work()
    for helper in helpers:
        helper.result()
    if failures:
        raise failures[min(failures)]
    return [results[index] for index in range(len(items))]
