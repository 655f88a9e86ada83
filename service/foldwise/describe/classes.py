"""Confusion matrices and ROC curves, as responses show them."""

from collections.abc import Sequence

from foldwise.data.arrays import Floats
from foldwise.data.table import Label
from foldwise.finite import finite_list
from foldwise.schemas.classification import Confusion, Roc
from foldwise.selection.roc import Curve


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
