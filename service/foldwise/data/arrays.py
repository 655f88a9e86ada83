"""The array types that every layer passes around, and how they are cut into blocks."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

_CACHE_CELLS = 2**17


def blocks(count: int, cells_each: int, at_least: int = 1) -> list[slice]:
    """Slices of `count` things, each about the size of a core's cache. Never machine-dependent."""
    step = max(_CACHE_CELLS // max(cells_each, 1), at_least)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def read_only(array: Floats) -> Floats:
    """Stored tables are read-only; viewing all that way spares numba a second compilation."""
    view = array.view()
    view.flags.writeable = False
    return view


def renumber(ids: Ints) -> Ints:
    """In the same order, from 0 and with no gaps."""
    return np.asarray((np.bincount(ids) > 0).cumsum()[ids] - 1)
