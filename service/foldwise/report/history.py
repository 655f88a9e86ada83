"""The target through time, with the held-out predictions behind a forward estimate."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.timeline import DAYS, first_days
from foldwise.report import axes, words
from foldwise.report.plot import Plot
from foldwise.report.traces import History

_MOST_TICKS = 4  # Dates are long labels.


def history_plot(history: History, target: str) -> Plot:
    """The rows of one instant are drawn as their mean."""
    actual = _means(history.times, history.actual)
    folds = [_means(*fold) for fold in history.folds]
    name = words.typed(history.name)
    x = _dates(name, actual[0]) if history.is_date else axes.linear(name, actual[0])
    title = "Mean " * (len(actual[0]) < len(history.times)) + words.typed(target)
    y = axes.linear(title, np.concatenate([means for _, means in [actual, *folds]]))
    plot = Plot("Held-out predictions against time", x, y)
    plot.line(*actual, "c0 thin", "Actual")
    for times, predicted in folds:
        if len(times):
            plot.upright(times[0], "A forecast starts")
            draw = plot.line if len(times) > 1 else plot.points
            draw(times, predicted, "c1 thin", "Predicted")
    return plot


def _means(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    is_dated = ~np.isnan(times)
    instants, at = np.unique(times[is_dated], return_inverse=True)
    return instants, np.bincount(at, values[is_dated]) / np.bincount(at)


def _dates(title: str, days: Floats) -> axes.Axis:
    low, high = float(days[0]), float(days[-1])
    if high - low > 3 * DAYS["year"]:
        years = axes.linear(title, 1970 + days[[0, -1]] / DAYS["year"], whole=True).labels
        starts = first_days(12 * (np.array([*years], np.int64) - 1970)).tolist()
        return axes.Axis(
            title, low, high, {at: f"{y:.0f}" for at, y in zip(starts, years, strict=True)}
        )
    unit = "M" if high - low > 90 else "D" if high - low > 2 else "m"
    first, last = (
        np.datetime64(round(day * 86_400), "s").astype(f"M8[{unit}]") for day in (low, high)
    )
    steps = (last - first).astype(int)
    ticks = first + np.arange(0, steps + 1, steps // _MOST_TICKS + 1).astype(f"m8[{unit}]")
    places = (ticks.astype("M8[s]").astype(float) / 86_400).tolist()
    labels = [str(tick).rpartition("T")[2] for tick in ticks]
    return axes.Axis(title, low, max(high, low + 1e-5), dict(zip(places, labels, strict=True)))
