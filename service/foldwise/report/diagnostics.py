"""The pages for a learning curve, and for bias and variance."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.report import axes, words
from foldwise.report.page import render
from foldwise.report.plot import Plot
from foldwise.report.sweeps import column, short_of_blowing_up, sweep
from foldwise.schemas.diagnostics import BiasVariance, BiasVarianceResponse, LearningCurveResponse

_MOST_PLOTS = 12


class TradeOff(NamedTuple):
    """One `models` entry, along the curve that holds its least error."""

    best: BiasVariance
    total: float
    held: str
    plot: Plot | None


def learning_curve_page(response: LearningCurveResponse, target: str) -> bytes:
    points = sorted(response.points, key=lambda point: point.train_size)
    keys = "train_size", "training_score", "validation_score", "standard_error"
    sizes, training, scores, errors = (column(points, key) for key in keys)
    shown = np.concatenate([training, scores, scores - errors, scores + errors]).clip(0)
    if len(known := axes.finite(scores)):
        shown = short_of_blowing_up(shown, float(np.median(known)))
    y = axes.linear(words.axis_title(response.metric), shown)
    plot = Plot(
        "Learning curve", axes.linear("Rows that it was fitted to", [0, *sizes], whole=True), y
    )
    plot.band(sizes, scores, errors, "c0", "± 1 standard error")
    plot.line(sizes, training, "c1 dashed", "Training rows")
    plot.line(sizes, scores, "c0 bold", "Validation rows")
    plot.points(sizes, training, "c1")
    plot.points(sizes, scores, "c0")
    values = dict(response) | {"points": points}
    return render("learning_curve.html", **values, target=target, curve=plot)


def bias_variance_page(response: BiasVarianceResponse, target: str) -> bytes:
    entries = [list(own) for _, own in groupby(response.candidates, lambda c: c.entry)]
    found = [_trade_off(own) for own in entries if np.isfinite(_totals(own)).any()]
    found.sort(key=lambda trade_off: trade_off.total)
    plotted = [trade_off for trade_off in found if trade_off.plot][:_MOST_PLOTS]
    return render(
        "bias_variance.html", **dict(response), target=target, trade_offs=found, plotted=plotted
    )


def _totals(candidates: list[BiasVariance]) -> Floats:
    return column(candidates, "bias_squared") + column(candidates, "variance")


def _trade_off(candidates: list[BiasVariance]) -> TradeOff:
    totals = _totals(candidates)
    best, least = candidates[np.nanargmin(totals)], float(np.nanmin(totals))
    found = sweep(candidates)
    curve, plot = found.through(best), None
    if len(curve) > 1:
        x, chosen = column(curve, found.key), getattr(best, found.key)
        y = axes.linear("Squared error", np.append(short_of_blowing_up(_totals(curve), least), 0))
        plot = Plot("Bias and variance", found.axis(curve), y)
        plot.line(x, _totals(curve), "c0 bold", "Total")
        plot.line(x, column(curve, "bias_squared"), "c1 dashed", "Bias², noise included")
        plot.line(x, column(curve, "variance"), "c2", "Variance")
        plot.upright(chosen, f"Least total: {words.setting(found.key, chosen)}")
        plot.points(chosen, least, "c0 ring")
    return TradeOff(best, least, words.settings(best, without=found.key), plot)
