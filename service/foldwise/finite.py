"""Every number in a response is finite; what is not becomes null."""

import math

import numpy as np
from numpy.typing import NDArray


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def finite_list(values: NDArray[np.float64]) -> list[float | None]:
    listed: list[float | None] = values.tolist()
    for index in (~np.isfinite(values)).nonzero()[0]:
        listed[index] = None
    return listed
