"""Loops that BLAS cannot express: compiled by numba, cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    return _compile(function, liberties=set())


def compiled_sums(function: Function) -> Function:
    """For loops whose sums may be reordered, which lets them use vector instructions."""
    return _compile(function, liberties={"reassoc", "contract"})


def _compile(function: Function, liberties: set[str]) -> Function:
    decorate = njit(cache=True, nogil=True, error_model="numpy", fastmath=liberties)
    return cast(Function, decorate(function))
