"""Every number in a response is finite; what is not becomes null."""

import math

from foldwise.data.arrays import Floats


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def finite_list(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
