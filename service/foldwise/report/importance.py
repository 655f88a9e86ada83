"""Which columns matter, and how the prediction moves with each of the first few."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.fields import Label
from foldwise.finite import finite_list
from foldwise.report import axes, words
from foldwise.report.choice import Interval
from foldwise.report.effects import Bar, bars
from foldwise.report.plot import COLOURS, Plot
from foldwise.report.traces import Dependence
from foldwise.schemas.selection_response import SelectionResponse

_MOST_COLUMNS = 12


class Shape(NamedTuple):
    """A number's curve, or a category's bars."""

    name: str
    measure: str
    plot: Plot | None
    bars: list[Bar]
    zero: float


@dataclass(frozen=True)
class Ranking:
    columns: list[tuple[str, float | None, Interval | None]]
    shapes: list[Shape]


def ranking(response: SelectionResponse, dependences: list[Dependence]) -> Ranking | None:
    if not (shown := (response.importance or [])[:_MOST_COLUMNS]):
        return None
    strips = np.array([[own["low"], own["value"], own["high"], 0] for own in shown], float)
    axis = axes.linear("", strips)
    intervals = [Interval.along(axis, own) for own in strips]
    labels = response.confusion.labels if response.confusion else []
    shapes = [_shape(own, labels, response.spec.target or "") for own in dependences]
    names = [own["name"] for own in shown]
    return Ranking(list(zip(names, finite_list(strips[:, 1]), intervals, strict=True)), shapes)


def _shape(found: Dependence, labels: list[Label], target: str) -> Shape:
    # Of many classes, those that the column moves most.
    moved: list[int] = np.argsort(-np.ptp(found.means, axis=1), stable=True).tolist()
    outputs = [1] if len(labels) == 2 else sorted(moved[: 1 if found.levels else len(COLOURS)])
    measure = f"Predicted {words.typed(target)}"
    if labels:
        measure = "Probability" + f" of {words.typed(labels[outputs[0]])}" * (len(outputs) == 1)
    if found.levels:
        means = found.means[outputs[0]]
        order = np.argsort(-means, stable=True).tolist()
        own, zero = bars([found.levels[at] for at in order], means[order], ["c0"] * len(order))
        return Shape(found.name, measure, None, own, zero)
    x, x_axis = _across(found)
    y_axis = axes.linear(measure, found.means[outputs])
    plot = Plot(f"Prediction by {words.typed(found.name)}", x_axis, y_axis)
    for output, colour in zip(outputs, COLOURS, strict=False):
        name = words.typed(labels[output]) if len(outputs) > 1 else None
        plot.line(x, found.means[output], colour, name)
        plot.points(x, found.means[output], colour)
    return Shape(found.name, measure, plot, [], 0)


def _across(found: Dependence) -> tuple[Floats, axes.Axis]:
    name = words.typed(found.name)
    if not found.is_date:
        return found.settings, axes.linear(name, found.settings)
    first = np.floor(found.settings[0])
    days = found.settings - first
    return days, axes.linear(f"Days from {np.datetime64(int(first), 'D')}", days)
