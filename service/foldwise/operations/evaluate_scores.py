"""ROC, AUC and paired comparisons for anyone's scores, by DeLong's method."""

import numpy as np
from scipy.special import ndtri

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Table
from foldwise.describe.classes import describe_confusion, describe_curves
from foldwise.describe.comparisons import Judged, compare
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.finite import finite_list
from foldwise.operations.context import Context
from foldwise.planning.target import describe_target, target_name
from foldwise.schemas.evaluations import (
    Auc,
    Classifier,
    EvaluationResponse,
    EvaluationSpec,
)
from foldwise.selection.decision import Decision
from foldwise.selection.estimates import share_interval
from foldwise.selection.metrics.base import root_sum_of_squares
from foldwise.selection.metrics.labels import confusion_matrix
from foldwise.selection.metrics.ranks import AUC
from foldwise.selection.roc import pooled_curves
from foldwise.selection.truth import HeldOut, Truth
from foldwise.wording import counted

_SECONDS_A_SCORE = 2e-7
_LINES_IN_HAND = 24
_FITTED = (
    "No 'threshold' was sent, so each `confusion` is at a cut that was fitted to these very rows. "
    "That flatters it, and hides any drift in the scores. Send the threshold that you use, or "
    "judge the model itself with 'model_ids'."
)


@np.errstate(all="ignore")
def evaluate_scores(spec: EvaluationSpec, dataset: Table, context: Context) -> EvaluationResponse:
    assert spec.scores
    name, rows = target_name(spec.target, dataset), dataset.data_rows
    target, of_target = describe_target(
        dataset, name, rows, task="classification", positive_label=spec.positive_label
    )
    codes, rows, of_rows = target.read(dataset, rows)
    notices = [*dataset.notices, *of_target, *of_rows]
    scores, rows = _scores(spec.scores, dataset, rows, notices)
    if len(codes) > 1 or len(np.unique(codes[0, rows])) < 2 or not target.labels:
        detail = f"{quoted(name)} must hold exactly two classes among the rows that have scores."
        raise UnusableError("unusable_target", detail, "/target")
    context.admit(scores.size * _SECONDS_A_SCORE)
    context.reserve(8 * len(rows) * (2 * len(scores) + _LINES_IN_HAND))

    truth = Truth(codes[:, rows], np.ones(len(rows)), np.array([0, len(rows)]), tie_tolerance=0)
    cuts = (
        Decision().cuts(truth, scores) if spec.threshold is None else [spec.threshold] * len(scores)
    )
    notices += [notice("threshold_fitted", _FITTED)] * (spec.threshold is None)
    areas, deviations, classifiers = [], [], []
    for column, own, cut in zip(spec.scores, scores, cuts, strict=True):
        held_out = HeldOut(own[None], (own > cut).astype(np.int64))
        areas.append(area := float(AUC.by_fold(truth, held_out)[0, 0]))
        deviations.append(AUC.deviations(truth, held_out)[0])
        low, high = _interval(truth, area, float(root_sum_of_squares(deviations[-1])))
        [roc] = describe_curves(pooled_curves(truth, own), target.output_labels, np.zeros(1))
        matrix = confusion_matrix(truth, held_out, slice(None))
        confusion = describe_confusion(matrix, target.labels, float(cut))
        auc = Auc(value=area, low=low, high=high)
        classifiers.append(Classifier(name=column, auc=auc, roc=roc, confusion=confusion))
        if high is not None and high < 0.5:
            message = (
                f"{quoted(column)} ranks negatives above positives. Check 'positive_label', or "
                "negate the scores."
            )
            notices.append(notice("scores_reversed", message))

    comparisons = compare(AUC, list(map(Judged, spec.scores, areas, deviations)))
    return EvaluationResponse(
        models=[], classifiers=classifiers, comparisons=comparisons, notices=notices
    )


def _interval(truth: Truth, area: float, error: float) -> list[float | None]:
    z = float(ndtri(0.975))
    if error < 1e-12:  # DeLong's would claim certainty for a perfect score on any few rows.
        return [*share_interval(AUC, truth, area, error, z, change=0)]
    return finite_list(np.clip([area - z * error, area + z * error], 0, 1))


def _scores(
    names: list[str], dataset: Table, rows: Ints, notices: list[Notice]
) -> tuple[Floats, Ints]:
    """classifiers × 1 × the rows that all of them scored; and those rows."""
    for index, name in enumerate(names):
        dataset.column(name, f"/scores/{index}")
    scores = np.array([dataset.numbers(name)[rows] for name in names])
    complete = ~np.isnan(scores).any(axis=0)
    if lacking := len(rows) - int(complete.sum()):
        message = (
            f"Left out {counted(lacking, 'row')} with a missing score, so that every classifier "
            "is judged on the same rows."
        )
        notices.append(notice("rows_without_score", message))
    return scores[:, None, complete], rows[complete]
