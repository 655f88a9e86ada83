"""Labelled rows that models never saw, read as each model's training rows were."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.sample import Observations, Sample
from foldwise.data.table import Table, level_key
from foldwise.errors import UnusableError, quoted, suggestion
from foldwise.fields import Notice, notice
from foldwise.model.document import ModelDocument
from foldwise.model.inputs import CategoricalInput
from foldwise.model.ready import ReadyModel
from foldwise.planning.criterion import default_metric, metric_named
from foldwise.planning.modelling_data import check_magnitudes, row_weights
from foldwise.planning.new_rows import new_features, oddities
from foldwise.planning.schemes import clusters_in, group_ids
from foldwise.planning.target import Target, with_target_as
from foldwise.schemas.evaluations import EvaluationSpec
from foldwise.selection.metrics.base import Metric
from foldwise.selection.metrics.registry import METRICS


@dataclass(frozen=True)
class FreshRows:
    target: Target
    sample: Sample
    clusters: Ints | None  # Their groups or periods, if a selection had them.
    groups: int  # How many of the rows are independent.
    notices: list[Notice]


def comparing_metric(spec: EvaluationSpec, models: Sequence[ReadyModel]) -> Metric:
    first, *others = documents = [model.document for model in models]
    for other in others:
        if _question(other) != _question(first) or not (
            spec.target or other.target == first.target
        ):
            detail = (
                f"One model predicts {_question(first)} of {quoted(first.target)}, and another "
                f"{_question(other)} of {quoted(other.target)}. Judge each by itself."
            )
            raise UnusableError("incomparable_models", detail, "/model_ids")
    classes = len(first.classes.labels) if first.classes else 0
    gives_chances = all(own.classes and own.classes.logits for own in documents)
    name = spec.metric or first.asked("metric")
    if not spec.metric and (
        name not in METRICS or METRICS[name].needs_probabilities > gives_chances
    ):
        name = default_metric(classes, {first.quantile})
    metric = metric_named(str(name), first.task)
    if metric.needs_probabilities and not gives_chances:
        detail = f"A model is too old to give probabilities, which '{name}' needs. Use 'auc'."
        raise UnusableError("inapplicable_option", detail, "/metric")
    return metric


def _question(model: ModelDocument) -> str:
    if model.classes is None:
        return "the value" if model.quantile == 0.5 else f"the {model.quantile:g} quantile"
    *others, last = model.classes.labels
    return (
        "the class" if len(others) > 1 else f"the class {quoted(level_key(last, as_written=False))}"
    )


def fresh_rows(models: Sequence[ReadyModel], table: Table, name: str | None) -> list[FreshRows]:
    """The same rows for each, under its own weights."""
    documents, notices = [model.document for model in models], list(table.notices)
    if (name := documents[0].target if name is None else name) not in table.positions:
        advice = suggestion(name, table.positions) or " Add it, or name its column in 'target'."
        detail = f"To judge a model, the rows need their true {quoted(name)}.{advice}"
        raise UnusableError("unknown_column", detail, "/target")
    rows, outcomes = table.data_rows, []
    for document in documents:
        weighted = document.asked("weights")
        weights, counted, more = row_weights(
            table, weighted if weighted in table.positions else None
        )
        target, own_table = _target(document, name, table)
        values, rows, of_rows = target.read(own_table, rows[np.isin(rows, counted, kind="table")])
        outcomes.append((target, values, weights))
        notices += more + of_rows

    fresh, periods = [], None
    for model, (target, values, weights) in zip(models, outcomes, strict=True):
        read, features, of_inputs = new_features(model, table, rows)
        of_inputs += oddities(model, features, rows)[1]
        sample = Sample(Observations(features, values, weights), rows)
        check_magnitudes(sample, [own.name for own in model.document.numeric], target, read)
        fresh.append((target, sample, of_inputs))
        if periods is None:
            periods = clusters_in(read, rows, model.document.asked("validation", "order_by"), None)
    # What any model's selection was told of how rows are related holds for all of them.
    groups, count, more = _groups(documents, table, rows)
    clusters = groups if periods is None or more else periods
    return [
        FreshRows(target, sample, clusters, count, notices + more + of_inputs)
        for target, sample, of_inputs in fresh
    ]


def _groups(
    models: Sequence[ModelDocument], table: Table, rows: Ints
) -> tuple[Ints | None, int, list[Notice]]:
    """Each row's group, and their count. Unknown ones are lumped, and their count guessed."""
    if not (grouped := next((own for own in models if own.groups), None)):
        return None, len(rows), []
    if (name := grouped.asked("validation", "group_by") or "") in table.positions:
        ids = group_ids(table, name)[rows]
        if (count := len(np.unique(ids))) > 1:
            return ids, count, []
        lack, advice = f"are all of one {quoted(name)}", "Send several groups"
    else:
        count = max(len(rows) * (grouped.groups or 1) // (grouped.rows or 1), 1)
        lack, advice = f"have no {quoted(name)}", "Add that column"
    message = (
        f"The selection kept groups together, but these rows {lack}. Rows of a group are alike, so "
        f"no interval or p-value can be given, and drift is less sure. {advice}."
    )
    return np.zeros(len(rows), np.int64), count, [notice("groups_unknown", message)]


def _target(model: ModelDocument, name: str, table: Table) -> tuple[Target, Table]:
    if column := model.target_column:
        table = with_target_as(column.model_copy(update={"name": name}), table)
    labels = model.classes.labels if model.classes else None
    if isinstance(column, CategoricalInput):
        return Target(name, labels, column.as_written), table
    # Version 1 does not tell, unless some labels would otherwise be one.
    distinct = {level_key(label, as_written=False) for label in labels or ()}
    return Target(name, labels, as_written=len(distinct) < len(labels or ())), table
