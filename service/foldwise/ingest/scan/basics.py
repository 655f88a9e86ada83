"""What every scanning loop uses."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Function = TypeVar("Function", bound=Callable[..., Any])

WORD = 1  # The spelling of a word that has no number yet.
LOWER = 0x20  # The bit that turns E into e, [ into {, and ] into }.

compiled = njit(cache=True, nogil=True)


def inlined(function: Function) -> Function:
    """A step of a loop. Counting references to its arrays would take longer than its work."""
    options: Any = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    step: Function = njit(**options)(function)
    return step


@inlined
def byte_at(text: Bytes, index: int) -> int:
    return np.int64(text[np.uint64(index)])  # type: ignore[return-value]  # Unsigned is faster.
