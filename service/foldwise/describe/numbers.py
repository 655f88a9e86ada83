"""Every number in a response is finite; what is not becomes null."""

import math

import numpy as np

from foldwise.data.arrays import Floats


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def finite_list(values: Floats) -> list[float | None]:
    listed: list[float | None] = values.tolist()
    for index in (~np.isfinite(values)).nonzero()[0]:
        listed[index] = None
    return listed
