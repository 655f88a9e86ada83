"""How the model was chosen: its validation curve, and the finalists side by side."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise.data.arrays import Floats
from foldwise.report import axes, words
from foldwise.report.plot import Plot
from foldwise.report.sweeps import column, sweep
from foldwise.schemas.selection_response import Finalist, SelectionResponse
from foldwise.selection.metrics.base import Metric
from foldwise.selection.metrics.registry import METRICS

_MOST_OTHER_CURVES = 12
_MOST_MARKED_POINTS = 15


class Interval(NamedTuple):
    """A value and its interval beside a point of reference, each in percent of a strip."""

    low: float
    value: float
    high: float
    reference: float

    @classmethod
    def along(cls, axis: axes.Axis, values: ArrayLike) -> "Interval | None":
        places = axis.place(values)
        return None if np.isnan(places).any() else cls(*places.tolist())


class Standing(NamedTuple):
    finalist: Finalist
    verdict: str
    interval: Interval | None


def validation_curve(
    response: SelectionResponse, training_scores: dict[float, float]
) -> Plot | None:
    selected = response.selected
    found = sweep([c for c in response.candidates if c.entry == selected.entry])
    own = found.through(selected)
    if len(own) < 2:
        return None
    x, scores, errors = (column(own, key) for key in (found.key, "score", "standard_error"))
    training = training_scores if found.key == "lambda_" else {}

    shown = np.concatenate([scores, scores - errors, scores + errors, [*training.values()]])
    plot = Plot("Validation curve", found.axis(own), _score_axis(response, shown))
    plot.band(x, scores, errors, "c0", "± 1 standard error")
    others = [curve for curve in found.curves if curve is not own]
    varied = "λ" if found.key != "lambda_" else "σ" if selected.degree is None else "degrees"
    for curve in others[:: len(others) // _MOST_OTHER_CURVES + 1]:
        plot.line(column(curve, found.key), column(curve, "score"), "faint", f"Other {varied}")
    plot.line([*training], [*training.values()], "c1 dashed", "Training rows")
    plot.line(x, scores, "c0 bold", "Validation rows")
    if len(own) <= _MOST_MARKED_POINTS:
        plot.points(x, scores, "c0")
    chosen = getattr(selected, found.key)
    plot.upright(chosen, f"Chosen: {words.setting(found.key, chosen)}")
    plot.points(chosen, column([selected], "score"), "c0 ring")
    return plot


def _score_axis(response: SelectionResponse, shown: Floats) -> axes.Axis:
    name, best = response.spec.metric or "", response.selected.score
    title = words.axis_title(name)
    if METRICS[name].scale == "share":
        return axes.linear(title, shown.clip(0, 1))
    if not best:
        return axes.linear(title, shown.clip(0))
    # The valley is what matters: not an exact fit to training rows, nor a wild failure.
    baseline = response.estimate.metrics[name].baseline or 0
    return axes.logarithmic(title, shown.clip(best / 4, max(4 * best, 1.25 * baseline)))


def standings(response: SelectionResponse) -> list[Standing]:
    """The winner first. Each interval is two standard errors either side of a paired difference."""
    winner = response.selected.entry
    finalists = sorted(
        response.finalists, key=lambda f: (f.entry != winner, f.difference is None, f.difference)
    )
    gaps, reaches = (column(finalists, key) for key in ("difference", "difference_standard_error"))
    strips = np.array([gaps - 2 * reaches, gaps, gaps + 2 * reaches, np.zeros(len(gaps))]).T
    axis = axes.linear("", strips)
    noise = response.selected.standard_error or 0
    return [Standing(finalists[0], "Heaviest" if len(response.members) > 1 else "Chosen", None)] + [
        Standing(
            finalist, _verdict(low, gap, high, noise), Interval.along(axis, [low, gap, high, 0])
        )
        for finalist, (low, gap, high, _) in zip(finalists[1:], strips[1:].tolist(), strict=True)
    ]


def headline(response: SelectionResponse, metric: Metric) -> Interval | None:
    """The estimate against the baseline."""
    found = response.estimate.metrics[metric.name]
    values = np.array([found.low, found.value, found.high, found.baseline], float)
    ideal = 1 if metric.higher_is_better else 0
    return Interval.along(axes.linear("", [*values, ideal]), values)


def _verdict(low: float, gap: float, high: float, noise: float) -> str:
    if np.isnan(low):
        return "No score" if np.isnan(gap) else "Cannot be compared"
    if low <= 0 <= high:
        return "Too close to call"
    verdict = "worse" if gap > 0 else "better"
    return f"Slightly {verdict}" if abs(gap) < noise else verdict.capitalize()
