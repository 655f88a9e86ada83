"""The models of a request that names none. They follow from the table's shape and `effort` alone.

Each is a different guess at what the data is like, and validation blends them.
accuracy.py, sparse.py and default_speed.py in benchmarks/ are the evidence for the numbers here.
"""

from math import inf
from typing import NamedTuple

from foldwise.data.sample import Sample
from foldwise.data.shaping import input_count, ramp_count
from foldwise.data.timeline import Timeline
from foldwise.planning.dated_models import ON_LOGS, Keys, dated_models
from foldwise.schemas.models import ModelSpec
from foldwise.schemas.selection_request import Effort, ModellingSpec, SelectionSpec


class Budget(NamedTuple):
    exact_rows: int  # Up to here kernels are exact. Beyond, time grows in proportion to the rows.
    landmarks: int
    patch_rows: int
    learned_inputs: int  # With more, widths cost too much to learn, and mostly learn noise.
    log_rows: float  # Up to here, an approximate kernel is fitted to the logs too.


_BUDGETS: dict[Effort, Budget] = {
    "quick": Budget(500, landmarks=100, patch_rows=150, learned_inputs=100, log_rows=0),
    "standard": Budget(1000, landmarks=400, patch_rows=500, learned_inputs=400, log_rows=25_000),
    "thorough": Budget(2000, landmarks=1200, patch_rows=1000, learned_inputs=1000, log_rows=inf),
}
_MOST_RAMPS = 1500
_MOST_CURVES_IN_A_TREND = 120
_MOST_LAD_COLUMNS = 100  # Its pivots cost the square of this.
# Dropping columns gains at most about their count over the rows', and little where they are few.
_LEAST_LASSO_COLUMNS, _MOST_LASSO_ROWS_A_COLUMN = 30, 50
_MOST_LASSO_OUTPUTS = 10  # Each has a path of its own, where ridge's share one.
_SPECTRUM = 50  # So many numbers are often one measurement, which one shared width suits best.
_LEAST_LOG_SPREAD = 0.1  # Over a narrower range, a log is all but a straight line.

_RIDGE: Keys = {"family": "ridge"}
_ADDITIVE = _RIDGE | {"basis": {"kind": "additive"}}
_KERNEL: Keys = {"family": "kernel_ridge"}
_MATERN = _KERNEL | {"kernel": "matern", "widths": "learned", "trend": "linear"}
_LAPLACE = _KERNEL | {"kernel": "laplace", "widths": "learned", "ranked": True}


def default_models(
    spec: ModellingSpec, sample: Sample, timeline: Timeline | None = None, *, classifies: bool
) -> list[ModelSpec]:
    effort, metric, method = spec.effort or "standard", None, None
    if isinstance(spec, SelectionSpec):
        metric, method = spec.metric, spec.validation and spec.validation.method
    budget, targets = _BUDGETS[effort], sample.targets
    is_small = len(sample) <= budget.exact_rows
    logs = not classifies and targets.min() > 0 and sample.logged.targets.std() > _LEAST_LOG_SPREAD

    entries = [_RIDGE]
    if len(targets) <= _MOST_LASSO_OUTPUTS and (effort == "thorough" or _has_many_columns(sample)):
        entries.append({"family": "lasso"})
    wants_lad = is_small or effort == "thorough" or metric in ("mae", "pinball")
    if not classifies and wants_lad and sample.features.width <= _MOST_LAD_COLUMNS:
        entries.append({"family": "lad"})
    if len(sample.features.numeric) and ramp_count(sample, len(sample)) <= _MOST_RAMPS:
        entries += [_ADDITIVE] + [_ADDITIVE | ON_LOGS] * bool(logs)

    if input_count(sample) > budget.learned_inputs:
        entries.append(_KERNEL if is_small else _KERNEL | {"landmarks": budget.landmarks})
    elif is_small:
        entries += _exact_kernels(sample, effort, bool(logs))
    else:
        kernel = _MATERN | {"ranked": True, "landmarks": budget.landmarks}
        if len(sample.features.numeric) <= _MOST_CURVES_IN_A_TREND:
            kernel["trend"] = "additive"
        if method != "loo":  # Leaving rows out of patches has no shortcut.
            kernel["patch_rows"] = budget.patch_rows
        entries += [kernel] + [kernel | ON_LOGS] * bool(logs and len(sample) <= budget.log_rows)
    if timeline:
        entries = dated_models(entries, sample, timeline, effort, bool(logs))
    return [ModelSpec.model_validate(entry) for entry in entries]


def _has_many_columns(sample: Sample) -> bool:
    return sample.features.count >= max(
        _LEAST_LASSO_COLUMNS, len(sample) / _MOST_LASSO_ROWS_A_COLUMN
    )


def _exact_kernels(sample: Sample, effort: Effort, logs: bool) -> list[Keys]:
    if effort == "quick":
        return [_MATERN]
    entries = [_MATERN, _LAPLACE] + [_MATERN | ON_LOGS | {"ranked": True}] * logs
    if effort == "thorough":
        return [*entries, *[_LAPLACE | ON_LOGS] * logs, _KERNEL]
    return entries + [_KERNEL] * (len(sample.features.numeric) >= _SPECTRUM)
