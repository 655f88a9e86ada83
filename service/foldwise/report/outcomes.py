"""Held-out predictions against the truth: ROC curves and confusions, or misses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.fields import Label
from foldwise.report import axes, words
from foldwise.report.plot import COLOURS, Plot
from foldwise.report.sweeps import column
from foldwise.schemas.classification import Confusion, Roc
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.wording import number

_MOST_DOTS = 1000
_WORST_MISSES = 10
_MOST_CLASSES = 12
_SHADES = 5


class Cell(NamedTuple):
    actual: Label
    predicted: Label
    rows: float  # Or their weight.
    share: float | None  # Of the rows of the actual class.
    style: str


@dataclass(frozen=True)
class Misses:
    fit: Plot
    residuals: Plot
    shown: int
    rows: int


def roc_plot(response: SelectionResponse) -> Plot | None:
    if not response.roc or not response.confusion:
        return None
    plot = Plot(
        "ROC curves",
        axes.linear("False positive rate", [0, 1]),
        axes.linear("True positive rate", [0, 1]),
    )

    def draw(roc: Roc, style: str, name: str) -> None:
        rates = column(roc.points, "fpr"), column(roc.points, "tpr")
        plot.line(*rates, style, f"{name} (AUC {number(roc.auc)})")

    plot.line([0, 1], [0, 1], "faint dashed", "Chance")
    if len(response.confusion.labels) > 2:
        hardest = sorted(response.roc, key=lambda roc: roc.auc)
        for roc, colour in zip(hardest, COLOURS, strict=False):
            draw(roc, colour, words.typed(roc.label))
        return plot

    for finalist, colour in zip(response.finalists, COLOURS[1:], strict=False):
        for roc in finalist.roc or ():
            family = words.capital(words.model_name(response, finalist.entry))
            name = f"{family}, {words.settings(finalist)}, in validation"
            draw(roc, f"{colour} thin", name)
    draw(response.roc[0], "c0 bold", "The estimate")
    reached = np.array(
        [response.confusion.false_positive_rate, response.confusion.sensitivity], float
    )
    plot.points(reached[0], reached[1], "c0 ring", "At the threshold")
    return plot


def calibration_plot(response: SelectionResponse) -> Plot | None:
    if not (classes := (response.calibration or [])[: len(COLOURS)]):
        return None
    lines = [(column(own.points, "predicted"), column(own.points, "observed")) for own in classes]
    reach = [0, max(np.max(line) for line in lines)]
    x, y = axes.linear("Predicted probability", reach), axes.linear("Observed share", reach)
    plot = Plot("Calibration", x, y)
    plot.line(reach, reach, "faint dashed", "As predicted")
    for own, line, colour in zip(classes, lines, COLOURS, strict=False):
        plot.line(*line, colour, words.typed(own.label))
        plot.points(*line, colour)
    return plot


def confusion_table(confusion: Confusion) -> list[list[Cell]] | None:
    size = len(confusion.labels)
    if size > _MOST_CLASSES:
        return None
    return [[_cell(confusion, row, col) for col in range(size)] for row in range(size)]


def commonest_mistakes(confusion: Confusion) -> list[Cell]:
    mistakes = np.array(confusion.matrix, float)
    np.fill_diagonal(mistakes, 0)
    largest = np.argsort(-mistakes, axis=None, kind="stable")[:_MOST_CLASSES].tolist()
    pairs = [divmod(index, len(mistakes)) for index in largest]
    return [_cell(confusion, row, col) for row, col in pairs if mistakes[row, col]]


def _cell(confusion: Confusion, row: int, col: int) -> Cell:
    count, total = confusion.matrix[row][col], sum(confusion.matrix[row])
    share = count / total if total else None
    style = f"{'right' if row == col else 'wrong'} shade{int(np.ceil(_SHADES * (share or 0)))}"
    return Cell(confusion.labels[row], confusion.labels[col], count, share, style)


def misses(actual: Floats, predicted: Floats, target: str) -> Misses:
    rows = len(actual)
    if rows > _MOST_DOTS:
        priority = np.random.default_rng(0).random(rows)
        priority[np.argsort(-np.abs(actual - predicted))[:_WORST_MISSES]] = -1
        kept = np.argsort(priority)[:_MOST_DOTS]
        actual, predicted = actual[kept], predicted[kept]

    both, residuals, name = np.append(actual, predicted), actual - predicted, words.typed(target)
    x = axes.linear(f"Predicted {name}", both)
    fit = Plot("Actual against predicted", x, axes.linear(f"Actual {name}", both))
    fit.line([x.low, x.high], [x.low, x.high], "rule", "A perfect prediction")
    fit.points(predicted, actual, "c0 cloud")
    y = axes.linear("Residual: actual less predicted", np.append(residuals, -residuals))
    left_over = Plot("Residuals", axes.linear(x.title, predicted), y)
    left_over.level(0, "rule", "No miss")
    left_over.points(predicted, residuals, "c0 cloud")
    return Misses(fit, left_over, len(actual), rows)
