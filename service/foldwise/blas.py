"""Keep BLAS on one thread, so that its rounding is the same on every machine size.

OpenBLAS as NumPy and SciPy ship it has one setting for the whole process. MKL, and OpenBLAS built
on OpenMP, have one for each thread.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

Counts = dict[Any, int]  # Threads, by library.

_lock = threading.Lock()
_callers: set[object] = set()
_before: Counts = {}  # What the process had when the first of the callers began.


def limit_threads() -> None:
    """For good, in a process or a thread that is Foldwise's own."""
    _limit(per_thread=True)
    _limit(per_thread=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """In someone else's process: the last of any overlapping callers restores its setting."""
    caller, own = object(), _limit(per_thread=True)
    try:
        with _lock:
            if not _callers:
                _before.update(_limit(per_thread=False))
            _callers.add(caller)
        yield
    finally:
        _set(own)
        with _lock:
            _callers.discard(caller)
            if not _callers:
                _set(_before)
                _before.clear()


def _limit(*, per_thread: bool) -> Counts:
    """What the libraries of this kind had before."""
    before = {library: library.num_threads for library in _libraries(per_thread)}
    _set(dict.fromkeys(before, 1))
    return before


def _set(counts: Counts) -> None:
    for library, count in counts.items():
        if library.num_threads != count:
            # threadpoolctl silently ignores every thread but the first that set a limit.
            OpenBLASController.clear_controlling_thread(force=True)
            library.set_num_threads(count)
            OpenBLASController.clear_controlling_thread()


@cache
def _libraries(per_thread: bool) -> list[Any]:
    import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS, so that it is found too.

    return [
        library
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
        if per_thread == (library.internal_api == "mkl" or _is_on_openmp(library))
    ]


def _is_on_openmp(library: Any) -> bool:
    return getattr(library, "threading_layer", None) == "openmp"


def _forget_callers() -> None:
    """A fork leaves their threads behind, and one may have held the lock."""
    global _lock  # noqa: PLW0603
    _lock = threading.Lock()
    _callers.clear()
    _set(_before)
    _before.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_callers)
