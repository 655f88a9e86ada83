"""The default's models for rows in time order. benchmarks/dated.py is the evidence for them."""

from foldwise.data.sample import Sample
from foldwise.data.timeline import Timeline, instants_of
from foldwise.schemas.selection_request import Effort

Keys = dict[str, object]

ON_LOGS: Keys = {"transform": "log"}
_HALF_LIFE = 0.5  # Of the history.
_MANY_ROWS = 5000
_MOST_FEATURES = 100


def dated_models(
    undated: list[Keys], sample: Sample, timeline: Timeline, effort: Effort, logs: bool
) -> list[Keys]:
    """Beside the usual ones, since a table with other features may be no series at all."""
    features = sample.features.count
    instants = instants_of(timeline.times(sample))
    if features > _MOST_FEATURES or len(instants) < 2:
        return undated
    is_series = features == 1 + len(timeline.series)
    half_life = float(f"{_HALF_LIFE * (instants[-1] - instants[0]):.2g}")
    bases: list[Keys] = [{"trend": "damped"}, {"trend": "flat"}]
    bases.append({"trend": "damped", "half_life": half_life})
    plain: list[Keys] = [{"family": "ridge", "basis": {"kind": "seasonal"} | own} for own in bases]
    entries = plain + [entry | ON_LOGS for entry in plain] * logs
    if effort == "quick" or (effort == "standard" and len(sample) > _MANY_ROWS):
        entries = [plain[1], plain[0] | ON_LOGS if logs else plain[0]]
    return entries if is_series else undated + entries
