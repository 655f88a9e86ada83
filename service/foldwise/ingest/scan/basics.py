"""What every scanning loop uses."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

WORD = 1  # The spelling of a word that has no number yet.
LOWER = 0x20  # The bit that turns E into e, [ into {, and ] into }.

compiled = njit(cache=True, nogil=True)
# Counting references to the arrays that these are passed would take longer than reading a cell.
inlined = njit(forceinline=True, error_model="numpy", _nrt=False)


@inlined
def byte_at(text: Bytes, index: int) -> int:
    return np.int64(text[np.uint64(index)])  # type: ignore[return-value]  # Unsigned is faster.
