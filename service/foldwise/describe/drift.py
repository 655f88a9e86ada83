"""The inputs that have drifted, each with the change that shows it best."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Sample
from foldwise.errors import quoted
from foldwise.model.document import ModelDocument
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.schemas.evaluations import Drift
from foldwise.selection.drift import is_clear, likelihood_ratio, matters, surprise
from foldwise.wording import number, percent

_UNKNOWN_ROWS = 50  # A version 1 model tells only a range and levels. It is taken to have had few.
_NEARLY = 0.7
_EPOCH = date(1970, 1, 1)


class _Binned(NamedTuple):
    counts: Floats  # Training and new × bins.
    ordered: int  # The first so many bins ascend.
    events: Floats  # Training and new × sets of bins, the plainest to say first.
    words: Callable[[int], str]  # What the cells of one such set are.


def describe_drift(model: ModelDocument, sample: Sample, groups: int) -> list[Drift]:
    features, rows, order = sample.features, sample.rows, model.asked("validation", "order_by")
    inputs = {
        own.name: _numbers(own, features.values[rows, position], may_move=own.name == order)
        for own, position in zip(model.numeric, features.numeric, strict=True)
    } | {
        own.name: _levels(own, codes[rows])
        for own, codes in zip(model.categorical, features.codes.T, strict=True)
    }
    # Rows of one group may share a value, so only groups count as independent.
    trained = model.groups or model.rows or (model.residuals.count if model.residuals else np.inf)
    # A model that was not told of the groups was fitted to as few of them, for all we know.
    most = np.array([trained * (1 if model.groups else groups / len(rows)), groups])
    found = []
    for name, binned in inputs.items():
        totals = binned.counts.sum(axis=1)
        scaled = binned.counts * np.minimum(most / totals, 1)[:, None]
        if is_clear(own := surprise(scaled, binned.ordered), len(inputs)):
            before, now = binned.events / totals[:, None]
            if (evidence := likelihood_ratio(binned.events, totals) * matters(before, now)).any():
                at = int((evidence > _NEARLY * evidence.max()).argmax())
                message = (
                    f"{quoted(name)} is {binned.words(at)} in {percent(now[at])} of these rows, "
                    f"and was in {percent(before[at])} of the training rows."
                )
                found.append((-own, name, message))
    return [Drift(name=name, message=message) for _, name, message in sorted(found)]


def _numbers(column: NumericInput, cells: Floats, *, may_move: bool) -> _Binned:
    """The bins are below the range, the histogram's, above the range, and missing."""
    is_missing, trained = np.isnan(cells), column.histogram
    lacking = int(is_missing.sum())
    if trained:
        cuts, before, lacked = trained.cuts, trained.counts, float(trained.missing)
    else:  # Any share of missing cells may be as it was, but for nearly all.
        share = min(lacking / len(cells), 0.5) * column.had_missing
        cuts, before, lacked = [], [_UNKNOWN_ROWS], _UNKNOWN_ROWS * share / (1 - share)
    if may_move or column.low is None or column.high is None:  # Time moves on by its nature.
        counts = np.array([[sum(before), lacked], [len(cells) - lacking, lacking]])
        return _Binned(counts, 0, counts[:, 1:], lambda at: "missing")

    edges = [column.low, *cuts, column.high]
    values = cells[~is_missing]
    bins = (values >= column.low) + np.searchsorted(edges[1:], values)
    counts = np.array(
        [[0, *before, 0, lacked], [*np.bincount(bins, minlength=len(edges) + 1), lacking]]
    )
    # Each event is a run of bins, from `start` up to `end`.
    inner = range(1, len(edges) + 1)
    runs = [*product(inner, [len(edges) + 1]), *product([0], inner), *combinations(inner, 2)]
    starts, ends = np.transpose(runs)
    running = np.hstack((np.zeros((2, 1)), counts[:, :-1].cumsum(axis=1)))
    events = np.hstack((counts[:, -1:], running[:, ends] - running[:, starts]))

    def words(at: int) -> str:
        if not at:
            return "missing"
        start, end = runs[at - 1]
        shown = [_shown(column, edge, edges) for edge in edges]
        if start == 0:
            return f"{'below' if end == 1 else 'at most'} {shown[end - 1]}"
        if end > len(edges):
            return f"{'at least' if start == 1 else 'above'} {shown[start - 1]}"
        low, high = shown[start - 1], shown[end - 1]
        return low if low == high else f"{'from' if start == 1 else 'above'} {low} up to {high}"

    return _Binned(counts, len(edges) + 1, events, words)


def _shown(column: NumericInput, edge: float, edges: list[float]) -> str:
    """To as many digits as tell it from the other edges."""
    if column.kind == "date" and 0 < _EPOCH.toordinal() + edge < date.max.toordinal():
        return (_EPOCH + timedelta(edge // 1)).isoformat()
    apart = (d for d in range(3, 16) if len({number(own, d) for own in edges}) == len(set(edges)))
    return f"{edge:,.0f}" if edge % 1 == 0 and abs(edge) < 1e7 else number(edge, next(apart, 16))


def _levels(column: CategoricalInput, codes: Ints) -> _Binned:
    """The last bin is of levels that training never saw."""
    now = np.roll(np.bincount(codes + 1, minlength=len(column.levels) + 1), -1)
    if column.counts:
        counts = np.array([[*column.counts, 0], now], float)
    else:  # Only unseen levels can be told from what was there.
        counts = np.array([[_UNKNOWN_ROWS, 0], [now[:-1].sum(), now[-1]]], float)

    def words(at: int) -> str:
        if at == counts.shape[1] - 1:
            return "a new level" if None in column.levels else "missing or a new level"
        if not column.counts:
            return "a known level"
        return "missing" if (level := column.levels[at]) is None else quoted(level)

    return _Binned(counts, 0, counts, words)
