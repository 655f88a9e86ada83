"""Learn a model's link from its held-out scores: Platt's scaling (1999), allowed to bend.

The logit is a broken line whose pieces each rise by at least zero. A penalty on the differences
between neighbouring rises keeps it straight, which is Platt's sigmoid, until many rows bend it.
With more than two classes all share the one line, so the highest score is the likeliest class.
"""

import numpy as np

from foldwise.compiled import compiled, compiled_sums
from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.model.probabilities import Link
from foldwise.selection.truth import Truth

_PIECES = 6
_STIFFNESS = 20.0  # benchmarks/probabilities.py is the evidence.
_REACH = 1.5  # Standard deviations beyond each side's mean score, for the pieces to span.
_WILD = 3  # Classes are coded ±1, so a score past this is an outlier's, and must not steer the fit.
_RUN_OUT = 2  # How far the outer pieces go on.
_BINS = 256
_MOST_SCORES, _FEWEST_ROWS = 40_000, 1000  # Of many classes: enough for so few parameters.


def learn_link(truth: Truth, scores: Floats) -> Link:
    """`scores` is outputs × slots."""
    scores, classes = scores.clip(-_WILD, _WILD), truth.classes
    # Scaled to what they are worth as equal rows, which is what the penalty is weighed against.
    weights = truth.weights * (truth.weights.sum() / (truth.weights @ truth.weights))
    # Platt's targets stop short of certainty, so that classes that separate have a finite fit.
    doubts = 1 / ((np.bincount(classes, weights) + 2) * (truth.class_count - 1))
    low, high = _span(np.ascontiguousarray(scores), truth.targets > 0, weights)
    width = (high - low) / _PIECES if high - low > 1e-10 else np.inf
    places = (scores - low) / width
    if len(scores) == 1 and len(classes) > 4 * _BINS:
        places, classes, weights = _binned(places[0], classes, weights)
    elif (step := len(classes) // max(_MOST_SCORES // len(scores), _FEWEST_ROWS)) > 1:
        kept = np.argsort(classes, stable=True)[::step]
        places, classes, weights = places[:, kept], classes[kept], weights[kept] * step
    fitted = _newton(np.ascontiguousarray(places.T), classes, weights, doubts)
    rises, logits = fitted[1:], fitted.cumsum()
    if width == np.inf:
        return Link(np.array([low]), logits[:1])
    knots, outwards = low + width * np.arange(_PIECES + 1), np.array([-_RUN_OUT, _RUN_OUT])
    knots[[0, -1]] += outwards
    logits[[0, -1]] += outwards * rises[[0, -1]] / width
    return Link(knots, logits)


@compiled_sums
def _span(scores: Floats, is_own: Bools, weights: Floats) -> tuple[float, float]:
    """From the scores for rows' own classes, and those for the others, however rare either is."""
    sums, origin = np.zeros((2, 3)), scores[0, 0]
    for output, slot in np.ndindex(scores.shape):
        side, score = 1 if is_own[output, slot] else 0, scores[output, slot] - origin
        sums[side, 0] += weights[slot]
        sums[side, 1] += weights[slot] * score
        sums[side, 2] += weights[slot] * score * score
    low, high = np.inf, -np.inf
    for side in range(2):
        total = sums[side, 0]
        if total > 0:
            mean = sums[side, 1] / total
            reach = _REACH * np.sqrt(max(sums[side, 2] / total - mean * mean, 0))
            low, high = min(low, mean - reach), max(high, mean + reach)
    return origin + low, origin + high


def _binned(places: Floats, classes: Ints, weights: Floats) -> tuple[Floats, Ints, Floats]:
    """Rows of one class and all but the same score, as one row at their mean."""
    bins = ((places / _PIECES + 0.5) * (_BINS / 2)).clip(0, _BINS).astype(np.int64) * 2 + classes
    totals, sums = (np.bincount(bins, own).astype(float) for own in (weights, weights * places))
    held = np.flatnonzero(totals)
    return (sums[held] / totals[held])[None], held % 2, totals[held]


@compiled
def _newton(places: Floats, classes: Ints, weights: Floats, doubts: Floats) -> Floats:
    """The first logit, then each piece's rise. Projected steps, halved until they gain."""
    fitted = np.zeros(_PIECES + 1)
    loss, slopes, curvature = _objective(fitted, places, classes, weights, doubts)
    for _ in range(100):
        step = _step(fitted, slopes, curvature)
        gain = -(slopes * step).sum()
        for _ in range(40):
            tried = fitted + step
            for piece in range(1, len(tried)):
                tried[piece] = max(tried[piece], 0)
            found = _objective(tried, places, classes, weights, doubts)
            if found[0] <= loss * (1 + 1e-13):
                break
            step /= 2
        fitted, (loss, slopes, curvature) = tried, found
        if not gain > 1e-9:
            break
    return fitted


@compiled
def _step(fitted: Floats, slopes: Floats, curvature: Floats) -> Floats:
    """By Gauss–Jordan elimination. A rise that is zero, and would fall, stays where it is."""
    size, step, matrix = len(fitted), -slopes, curvature.copy()
    for pivot in range(size):
        is_held = pivot > 0 and fitted[pivot] < 1e-9 and slopes[pivot] > 0
        if is_held or not matrix[pivot, pivot] > 1e-12:
            matrix[pivot, pivot] = np.inf
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                step[row] -= factor * step[pivot]
                for column in range(pivot + 1, size):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size):
        step[row] /= matrix[row, row]
    return step


@compiled_sums
def _objective(
    fitted: Floats, places: Floats, classes: Ints, weights: Floats, doubts: Floats
) -> tuple[float, Floats, Floats]:
    """The penalised cross-entropy, its gradient and its Hessian. `places` is rows × outputs."""
    size, outputs, heights = len(fitted), places.shape[1], fitted.cumsum()
    loss, slopes, curvature = 0.0, np.zeros(size), np.zeros((size, size))
    pieces, logits, odds = np.zeros(outputs, np.int64), np.zeros(outputs), np.zeros(outputs)
    mean = np.zeros(size)
    # First by the knots' heights, of which each score has only two.
    for row in range(len(places)):
        weight, doubt, top = weights[row], doubts[classes[row]], 0.0 if outputs == 1 else -np.inf
        for k in range(outputs):
            at = pieces[k] = int(min(max(places[row, k], 0.0), _PIECES - 1.0))
            logits[k] = heights[at] + (places[row, k] - at) * fitted[at + 1]
            top = max(top, logits[k])
        total = np.exp(-top) if outputs == 1 else 0.0  # The negative's logit is 0.
        for k in range(outputs):
            odds[k] = np.exp(logits[k] - top)
            total += odds[k]
        loss += weight * (top + np.log(total))
        for k in range(outputs):
            at, chance, is_own = pieces[k], odds[k] / total, classes[row] == k + (outputs == 1)
            target = 1 - doubt if is_own else doubt / max(outputs - 1, 1)
            loss -= weight * target * logits[k]
            shares = 1 - (places[row, k] - at), places[row, k] - at
            variance = weight * chance * (1 - chance if outputs == 1 else 1.0)
            for i in range(2):
                mean[at + i] += chance * shares[i]
                slopes[at + i] += weight * (chance - target) * shares[i]
                for j in range(2):
                    curvature[at + i, at + j] += variance * shares[i] * shares[j]
        if outputs > 1:
            for i, j in np.ndindex(size, size):
                curvature[i, j] -= weight * mean[i] * mean[j]
            mean[:] = 0.0
    _by_rises(slopes, curvature)
    if outputs > 1:  # A shift of every class's logit changes nothing.
        curvature[0, 0] = 0.0
    for piece in range(1, _PIECES):
        bend = fitted[piece + 1] - fitted[piece]
        loss += _STIFFNESS / 2 * bend * bend
        for own, other, sign in (piece, piece + 1, -1), (piece + 1, piece, 1):
            slopes[own] += sign * _STIFFNESS * bend
            curvature[own, own] += _STIFFNESS
            curvature[own, other] -= _STIFFNESS
    return loss, slopes, curvature


@compiled
def _by_rises(slopes: Floats, curvature: Floats) -> None:
    """From derivatives by the knots' heights, in place. A rise lifts every later knot."""
    for knot in range(_PIECES, 0, -1):
        slopes[knot - 1] += slopes[knot]
        for other in range(_PIECES + 1):
            curvature[knot - 1, other] += curvature[knot, other]
        for other in range(_PIECES + 1):
            curvature[other, knot - 1] += curvature[other, knot]
