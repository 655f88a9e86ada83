"""Confusion matrices, ROC curves and calibration, as responses show them."""

from collections.abc import Sequence

import numpy as np

from foldwise.data.arrays import Bools, Floats
from foldwise.data.table import Label
from foldwise.finite import finite_list
from foldwise.schemas.classification import Calibration, CalibrationPoint, Confusion, Roc
from foldwise.selection.assessment import Evidence
from foldwise.selection.roc import Curve

_MOST_POINTS, _ROWS_A_POINT = 10, 20


def describe_confusion(matrix: Floats, labels: list[Label], threshold: float | None) -> Confusion:
    cells = [[int(cell) if cell.is_integer() else cell for cell in row] for row in matrix.tolist()]
    rates: list[float | None] = [None] * 4
    if len(labels) == 2:
        (rejected, false_alarms), (missed, found) = cells
        pairs = (found, missed), (rejected, false_alarms), (false_alarms, rejected)
        rates = [a / (a + b) if a + b else None for a, b in (*pairs, (found, false_alarms))]
    return Confusion(
        labels=labels,
        matrix=cells,
        threshold=threshold,
        sensitivity=rates[0],
        specificity=rates[1],
        false_positive_rate=rates[2],
        precision=rates[3],
    )


def describe_curves(
    curves: Sequence[Curve | None], labels: list[Label], offsets: Floats
) -> list[Roc]:
    """`offsets` put thresholds on the final model's scale. A class with no curve is left out."""
    described = []
    for curve, label, offset in zip(curves, labels, offsets, strict=True):
        if curve is not None:
            thin = curve.thinned()
            thresholds = [None, *finite_list(thin.thresholds[1:] + offset)]
            vertices = zip(thin.fpr.tolist(), thin.tpr.tolist(), thresholds, strict=True)
            points = [{"fpr": x, "tpr": y, "threshold": cut} for x, y, cut in vertices]
            described.append(
                Roc.model_validate({"label": label, "auc": curve.area, "points": points})
            )
    return described


def describe_calibration(evidence: Evidence, labels: list[Label]) -> list[Calibration]:
    assert evidence.scores.probabilities is not None
    slots, truth = slice(len(evidence.rows)), evidence.truth
    chances, actual = evidence.scores.probabilities[-len(labels) :, slots], truth.targets[:, slots]
    return [
        Calibration(label=label, points=_calibration_points(own, codes > 0, truth.weights[slots]))
        for label, own, codes in zip(labels, chances, actual, strict=True)
    ]


def _calibration_points(chances: Floats, actual: Bools, weights: Floats) -> list[CalibrationPoint]:
    """Equal counts would put nearly all of a rare class in one bin, so its own share counts too."""
    count, ordered = min(len(chances) // _ROWS_A_POINT + 1, _MOST_POINTS), np.sort(chances)
    sizes = ordered / ordered.mean() + (1 - ordered) / (1 - ordered.mean())
    cuts = np.searchsorted(sizes.cumsum(), sizes.sum() * np.arange(1, count) / count)
    bins = np.searchsorted(ordered[cuts], chances)
    sums = [
        np.bincount(bins, own).tolist() for own in (weights * chances, weights * actual, weights)
    ]
    return [
        CalibrationPoint(predicted=expected / total, observed=found / total, rows=rows)
        for expected, found, total, rows in zip(*sums, np.bincount(bins).tolist(), strict=True)
        if rows
    ]
