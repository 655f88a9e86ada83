"""Apply a model to new rows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints, blocks
from foldwise.data.sample import Features
from foldwise.data.table import Table
from foldwise.describe.predictions import describe_scores
from foldwise.errors import UnusableError
from foldwise.fields import Notice, notice
from foldwise.limits import check_cells
from foldwise.model.document import ModelDocument, Residuals
from foldwise.model.fitted import Model
from foldwise.operations.context import Context
from foldwise.planning.inputs import read_features
from foldwise.schemas.classification import ByCosts, ByProbability
from foldwise.schemas.predictions import Predictions, PredictionSpec
from foldwise.wording import listed, some_rows

_SECONDS_A_CELL = 5e-9


@np.errstate(all="ignore")
def predict(
    spec: PredictionSpec, model: ModelDocument, dataset: Table, context: Context
) -> Predictions:
    if spec.interval and not model.residuals:
        detail = "'interval' applies to regression, and this model predicts classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/interval")
    rows, fitted = np.arange(dataset.row_count), _with_threshold(model.fitted(), spec)
    _, features, of_inputs = read_features(dataset, model.numeric, model.categorical, rows)
    notices = [*dataset.notices, *of_inputs]
    check_cells(len(rows), sum(len(m.intercepts) for m in model.members), "scores", context.limits)
    cells = sum(member.fit.weights.size + features.width for member in fitted.members)
    context.admit(len(rows) * cells * _SECONDS_A_CELL)

    scores = fitted.scores(features, rows)
    size = np.abs(scores.values).max(axis=0) + (0 if scores.spread is None else scores.spread)
    if len(wild := np.flatnonzero(~(size < 1e150))):
        detail = f"The prediction overflows in {some_rows(wild)}. Check their values."
        raise UnusableError("extreme_value", detail, "/dataset")
    predictions = describe_scores(scores, model.classes.labels if model.classes else None)
    if spec.interval and model.residuals:
        ranks = _ranks(model.residuals, spec.interval, notices)
        bounds = np.array([model.residuals.bound(scores.values[0], rank) for rank in ranks])
        predictions.low, predictions.high = np.nan_to_num(bounds).tolist()
    _note_missing(model, features, notices)
    predictions.outside_range = _outside_range(model, features, notices)
    predictions.notices = notices
    return predictions


def _with_threshold(model: Model, spec: PredictionSpec) -> Model:
    if (asked := spec.threshold) is None:
        return model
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


def _outside_range(model: ModelDocument, features: Features, notices: list[Notice]) -> list[int]:
    # Null becomes NaN, and like a missing cell it is never beyond anything.
    low = np.array([column.low for column in model.numeric], dtype=float)
    high = np.array([column.high for column in model.numeric], dtype=float)
    high = np.fmax(high, np.array([column.horizon_end for column in model.numeric], dtype=float))
    rows, names = _find(model, features, lambda cells: (cells < low) | (cells > high))
    if len(rows):
        message = (
            f"{listed(names)}: beyond the training range in {some_rows(rows)}. The error "
            "estimate and intervals do not cover such rows. Check their units, or select again."
        )
        if any(own.horizon_end is not None and own.name in names for own in model.numeric):
            message += " A longer 'horizon' makes the estimate reach further ahead."
        notices.append(notice("outside_training_range", message))
    found: list[int] = rows.tolist()
    return found


def _note_missing(model: ModelDocument, features: Features, notices: list[Notice]) -> None:
    complete = np.array([not column.had_missing for column in model.numeric], dtype=bool)
    rows, names = _find(model, features, lambda cells: np.isnan(cells) & complete)
    if len(rows):
        message = (
            f"{listed(names)}: missing in {some_rows(rows)}, though never in training. A usual "
            "value stood in, which the error estimate and intervals do not cover. Send the values."
        )
        notices.append(notice("unseen_missing", message))


def _find(
    model: ModelDocument, features: Features, test: Callable[[Floats], Bools]
) -> tuple[Ints, list[str]]:
    """The rows, and the numeric inputs, with a cell that passes `test`."""
    rows, columns = np.zeros(len(features.values), bool), np.zeros(len(model.numeric), bool)
    for part in blocks(len(rows), len(columns)):
        if (found := test(features.values[part].take(features.numeric, axis=1))).any():
            rows[part] = found.any(axis=1)
            columns |= found.any(axis=0)
    return np.flatnonzero(rows), [model.numeric[i].name for i in np.flatnonzero(columns).tolist()]
