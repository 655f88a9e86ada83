"""Paired tests between models, or between scores, that were judged on the same rows."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from scipy.special import stdtr

from foldwise.data.arrays import Floats
from foldwise.finite import finite
from foldwise.schemas.evaluations import Comparison
from foldwise.selection.metrics.base import Metric, root_sum_of_squares

_LEVEL = 0.05


class Judged(NamedTuple):
    name: str
    value: float
    deviations: Floats


def compare(
    metric: Metric, rivals: Sequence[Judged], freedom: float = math.inf
) -> list[Comparison]:
    """Every pair, by Student's t; or by default by the normal curve, as DeLong does."""
    comparisons = []
    for first, second in combinations(rivals, 2):
        p_value = _p_value(first, second, freedom)
        better = first if (first.value > second.value) == metric.higher_is_better else second
        found = {
            "first": first.name,
            "second": second.name,
            "metric": metric.name,
            "difference": first.value - second.value,
            "p_value": p_value,
            "better": better.name if p_value is not None and p_value < _LEVEL else None,
        }
        comparisons.append(Comparison.model_validate(found))
    return comparisons


def _p_value(first: Judged, second: Judged, freedom: float) -> float | None:
    rounding = 1e-12 * max(abs(first.value), abs(second.value))
    if (difference := abs(first.value - second.value)) <= rounding:
        return 1.0
    error = float(root_sum_of_squares(first.deviations - second.deviations))
    return finite(2 * stdtr(freedom, -difference / error)) if error > rounding else None
