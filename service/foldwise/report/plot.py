"""A plot as a list of marks, which the `plot` macro writes as SVG.

Marks are placed in percent, so a plot takes any width while its text and lines keep their size.
A mark's `style` is its classes in style.css, and its `name` is what the legend calls it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise.data.arrays import Floats
from foldwise.report.axes import Axis

COLOURS = [f"c{index}" for index in range(8)]
_MOST_VERTICES = 1000


class Shape(NamedTuple):
    path: str
    style: str
    name: str | None


class Dots(NamedTuple):
    places: list[list[float]]
    style: str


@dataclass
class Plot:
    description: str  # For those who cannot see it.
    x: Axis
    y: Axis
    shapes: list[Shape] = field(default_factory=list)
    dots: list[Dots] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)

    def line(self, x: ArrayLike, y: ArrayLike, style: str, name: str | None = None) -> None:
        """It breaks where a value is missing."""
        self._add(_path(_thinned(self._place(x, y))), f"line {style}", name)

    def band(self, x: ArrayLike, y: ArrayLike, error: ArrayLike, style: str, name: str) -> None:
        middle, reach = np.asarray(y, float), np.asarray(error, float)
        below, above = (_known(self._place(x, middle + side * reach)) for side in (-1, 1))
        if len(below) > 1:
            outline = np.vstack([_thinned(below), _thinned(above)[::-1]])
            self._add(_path(outline), f"band {style}", name)

    def upright(self, x: float, name: str) -> None:
        self._add(f"M{10 * self.x.place(x):.0f} 0V1000", "line rule", name)

    def level(self, y: float, style: str, name: str | None = None) -> None:
        self._add(f"M0 {10 * (100 - self.y.place(y)):.0f}H1000", f"line {style}", name)

    def points(self, x: ArrayLike, y: ArrayLike, style: str, name: str | None = None) -> None:
        places = _known(self._place(x, y)).round(1)
        inside = ((places >= 0) & (places <= 100)).all(axis=1)
        self.dots.append(Dots(places[inside].tolist(), f"dot {style}"))
        self._name(f"dot {style}", name)

    def _place(self, x: ArrayLike, y: ArrayLike) -> Floats:
        return np.column_stack([self.x.place(x), 100 - self.y.place(y)])

    def _add(self, path: str, style: str, name: str | None) -> None:
        if path:
            self.shapes.append(Shape(path, style, name))
            self._name(style, name)

    def _name(self, style: str, name: str | None) -> None:
        if name is not None and (style, name) not in self.legend:
            self.legend.append((style, name))


def _known(places: Floats) -> Floats:
    known: Floats = places[~np.isnan(places).any(axis=1)]
    return known


def _thinned(places: Floats) -> Floats:
    """Each run of vertices keeps its highest and lowest, so that no peak is lost."""
    if len(places) <= _MOST_VERTICES:
        return places
    runs = np.array_split(np.arange(len(places)), _MOST_VERTICES // 2 - 1)
    extremes = [run[pick(places[run, 1])] for run in runs for pick in (np.argmin, np.argmax)]
    return places.take(np.unique([0, *extremes, len(places) - 1]), axis=0)


def _path(places: Floats) -> str:
    """In thousandths of the plot's sides."""
    steps, command = [], "M"
    for x, y in (10 * places).round().tolist():
        if x != x or y != y:
            command = "M"
        else:
            steps.append(f"{command}{x:.0f} {y:.0f}")
            command = "L"
    return "".join(steps)
