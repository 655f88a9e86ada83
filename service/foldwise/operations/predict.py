"""Apply a model to new rows."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Features
from foldwise.data.table import Table
from foldwise.errors import UnusableError
from foldwise.fields import Notice, notice
from foldwise.limits import check_cells
from foldwise.model.document import Residuals
from foldwise.model.fitted import Model, Scores
from foldwise.model.predicted import Predicted
from foldwise.model.ready import ReadyModel
from foldwise.operations.context import Context
from foldwise.planning.new_rows import new_features, oddities
from foldwise.schemas.classification import ByCosts, ByProbability
from foldwise.schemas.predictions import PredictionSpec
from foldwise.wording import some_rows

_SECONDS_TO_WRITE = 2e-7  # A score, and its probability or bounds.
_LARGEST = 1e150


def predict(spec: PredictionSpec, model: ReadyModel, dataset: Table, context: Context) -> Predicted:
    rows = np.arange(dataset.row_count)
    check_cells(len(rows), model.outputs, "scores", context.limits)
    context.reserve(model.bytes_for(len(rows)), "Send fewer rows at a time")
    _, features, notices = new_features(model, dataset, rows)
    context.admit(len(rows) * (model.seconds_a_row + model.outputs * _SECONDS_TO_WRITE))
    return predict_features(spec, model, features, [*dataset.notices, *notices])


@np.errstate(all="ignore")
def predict_features(
    spec: PredictionSpec, model: ReadyModel, features: Features, notices: Sequence[Notice] = ()
) -> Predicted:
    classes, residuals = model.document.classes, model.document.residuals
    if spec.interval and not residuals:
        detail = "'interval' applies to regression, and this model predicts classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/interval")
    if spec.threshold is not None:
        model = copy(model)
        model.fitted = _with_threshold(model.fitted, spec.threshold)
    rows = np.arange(len(features.values))
    scores = sound_scores(model, features, rows)
    outside_range, more = oddities(model, features, rows)
    bounds: Sequence[Floats | None] = None, None
    if spec.interval and residuals:
        ranks = _ranks(residuals, spec.interval, more)
        bounds = [np.nan_to_num(residuals.bound(scores.values[0], rank)) for rank in ranks]
    labels = classes.labels if classes else None
    return Predicted(scores, labels, bounds, outside_range, [*notices, *more])


def sound_scores(model: ReadyModel, features: Features, rows: Ints) -> Scores:
    values, spread, *_ = scores = model.scores(features, rows)
    # One product finds a number that is huge or NaN.
    if not np.vdot(values, values) + (0 if spread is None else spread @ spread) < _LARGEST**2:
        is_sound = abs(values).max(axis=0) + (0 if spread is None else spread) < _LARGEST
        if not is_sound.all():
            detail = (
                f"The prediction overflows in {some_rows(rows[~is_sound])}. Check their values."
            )
            raise UnusableError("extreme_value", detail, "/dataset")
    return scores


def _with_threshold(model: Model, asked: float | ByProbability | ByCosts) -> Model:
    if model.threshold is None:
        detail = "'threshold' applies only to a model of two classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/threshold")
    if not isinstance(asked, ByProbability | ByCosts):
        return replace(model, threshold=asked)
    if model.link is None:
        detail = "This model is too old to give probabilities. Select again, or send a number."
        raise UnusableError("inapplicable_option", detail, "/threshold")
    return replace(model, threshold=model.link.threshold(asked.probability))


def _ranks(residuals: Residuals, coverage: float, notices: list[Notice]) -> tuple[float, float]:
    """A new residual is as likely to take any rank among the held-out ones, which sets the cut."""
    rank = (residuals.count + 1) * (1 - coverage) / 2
    if rank < 1 - 1e-9:
        needed = math.ceil(2 / (1 - coverage) - 1 - 1e-9)
        message = (
            f"That interval needs {needed:,} held-out rows, and the model has {residuals.count:,}, "
            "so it will cover less. Ask for a lower 'interval', or select again on more rows."
        )
        notices.append(notice("interval_too_narrow", message))
    return rank, residuals.count + 1 - rank
