"""Loops that BLAS cannot express: compiled by numba, cached on disk, and free of the GIL.

numba's own `cache=True` reads only from a folder that it can write, and raises if there is none.
It also keeps a loop after a change to one that it calls in another file.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import caching
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    return _compile(function, liberties=set())


def compiled_sums(function: Function) -> Function:
    """For loops whose sums may be reordered, which lets them use vector instructions."""
    return _compile(function, liberties={"reassoc", "contract"})


def _compile(function: Function, liberties: set[str]) -> Function:
    loop: Any = njit(nogil=True, error_model="numpy", fastmath=liberties)(function)
    loop._cache = _Caches(function)
    return cast(Function, loop)


class _Caches(caching.NullCache):
    """Loads from the first folder that has the loop, and saves to the first that takes it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        folders: list[type] = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if config.CACHE_DIR:  # type: ignore[attr-defined]
            folders.insert(0, caching.UserProvidedCacheLocator)
        self._caches = [_cache_in(folder)(function) for folder in folders]

    def load_overload(self, signature: object, context: object) -> object:
        for each in self._caches:
            with suppress(OSError):
                if found := each.load_overload(signature, context):
                    return found
        return None

    def save_overload(self, signature: object, loop: object) -> None:
        for each in self._caches:
            with suppress(OSError):
                each.save_overload(signature, loop)
                return


@cache
def _cache_in(folder: Any) -> Any:
    """numba's cache class, tied to one of its folders whether or not that can be written."""

    class Locator(folder):  # type: ignore[misc]
        @classmethod
        def from_function(cls, function: Callable[..., Any], file: str) -> "Locator":
            locator = cls(function, file)
            locator.get_source_stamp = lambda: _digest(function.__module__)
            return locator

    class Contents(caching.CompileResultCacheImpl):
        _locator_classes = [Locator]  # noqa: RUF012

    class Cache(caching.FunctionCache):
        _impl_class = Contents

    return Cache


@cache
def _digest(name: str) -> bytes:
    """Of a module's source, and that of every module whose loops it imports."""
    module = sys.modules[name]
    called = {loop.__module__ for loop in vars(module).values() if is_jitted(loop)} - {name}
    parts = inspect.getsource(module).encode(), *map(_digest, sorted(called))
    return hashlib.sha256(b"".join(parts)).digest()
