"""What a linear model leans on: its largest coefficients, and their paths along λ."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.fields import Label
from foldwise.report import axes, words
from foldwise.report.plot import COLOURS, Plot
from foldwise.report.sweeps import setting_axis
from foldwise.report.traces import CoefficientPath
from foldwise.schemas.selection_response import Finalist, SelectionResponse

_MOST_OUTPUTS = 6
_MOST_BARS = 12
_MOST_PATHS = 40
_Y_TITLE = "Standardised coefficient"


class Bar(NamedTuple):
    name: str
    value: float
    start: float  # With `width`, in percent.
    width: float
    style: str


class Panel(NamedTuple):
    """One output's coefficients."""

    label: Label | None
    bars: list[Bar]
    zero: float
    paths: Plot | None
    profile: Plot | None


@dataclass(frozen=True)
class Effects:
    source: Finalist
    terms: int
    outputs: int
    panels: list[Panel]


def effects(response: SelectionResponse, path: CoefficientPath) -> Effects:
    source = response.finalists[path.entry]
    if source.entry == response.selected.entry:
        source = source.model_copy(update={"lambda_": response.selected.lambda_})
    labels: list[Label | None] = [*response.confusion.labels] if response.confusion else [None]
    labels = labels[-path.values.shape[1] :]  # Two classes have one output, the positive's.
    step = int(np.searchsorted(path.lambdas, source.lambda_))
    # A term keeps its colour from one class to the next.
    weightiest = _ranked(np.abs(path.values[step, :_MOST_OUTPUTS]).max(axis=0))
    styles = dict(zip(weightiest, COLOURS, strict=False))
    panels = [
        _panel(label, path, path.values[:, output], step, styles)
        for output, label in enumerate(labels[:_MOST_OUTPUTS])
    ]
    return Effects(source, len(path.names), len(labels), panels)


def _ranked(values: Floats) -> list[int]:
    ranked: list[int] = np.argsort(-np.abs(values), kind="stable").tolist()
    return ranked


def _panel(
    label: Label | None, path: CoefficientPath, values: Floats, step: int, styles: dict[int, str]
) -> Panel:
    final = values[step]
    largest = _ranked(final)[:_MOST_BARS]
    names, colours = [path.names[j] for j in largest], [styles.get(j, "faint") for j in largest]
    paths = _paths(path, values, step, styles) if len(path.lambdas) > 1 else None
    profile = _profile(final) if len(final) > _MOST_PATHS else None
    return Panel(label, *bars(names, final[largest], colours), paths, profile)


def bars(names: list[str], values: Floats, styles: list[str]) -> tuple[list[Bar], float]:
    """And where their zero is."""
    axis = axes.linear("", [0, *values])
    zero, ends = float(axis.place(0)), axis.place(values).tolist()
    return [
        Bar(name, value, min(zero, end), abs(end - zero), style)
        for name, value, end, style in zip(names, values.tolist(), ends, styles, strict=True)
    ], zero


def _paths(path: CoefficientPath, values: Floats, step: int, styles: dict[int, str]) -> Plot:
    named, rest = list(styles), [term for term in _ranked(values[step]) if term not in styles]
    rest = rest[:: len(rest) // _MOST_PATHS + 1]
    # Collinear features have huge coefficients at small λ, which would flatten the chosen ones.
    reach = 3 * np.abs(values[step]).max() or np.inf
    y = axes.linear(_Y_TITLE, np.append(values[:, named + rest].clip(-reach, reach), 0))
    plot = Plot("Coefficient paths", setting_axis("lambda_", path.lambdas), y)
    plot.level(0, "zero")
    for term in rest:
        plot.line(path.lambdas, values[:, term], "faint")
    for term in named:
        name = words.typed(path.names[term])
        plot.line(path.lambdas, values[:, term], styles[term], name)
    plot.upright(path.lambdas[step], words.setting("lambda_", path.lambdas[step]))
    return plot


def _profile(final: Floats) -> Plot:
    positions = np.arange(1, len(final) + 1)
    x = axes.linear("Term, in the table’s column order", positions, whole=True)
    plot = Plot("Every coefficient", x, axes.linear(_Y_TITLE, [0, *final]))
    plot.level(0, "zero")
    plot.line(positions, final, "c0 thin")
    return plot
