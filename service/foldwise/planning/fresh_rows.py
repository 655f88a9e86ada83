"""Labelled rows that models never saw, read as each model's training rows were."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.data.arrays import Ints
from foldwise.data.sample import Observations, Sample
from foldwise.data.table import Table, level_key
from foldwise.errors import UnusableError, quoted, suggestion
from foldwise.fields import Notice
from foldwise.model.document import ModelDocument
from foldwise.model.inputs import CategoricalInput
from foldwise.model.ready import ReadyModel
from foldwise.planning.criterion import default_metric, metric_named
from foldwise.planning.modelling_data import check_magnitudes, row_weights
from foldwise.planning.new_rows import new_features, oddities
from foldwise.planning.schemes import clusters_in
from foldwise.planning.target import Target, with_target_as
from foldwise.schemas.evaluations import EvaluationSpec
from foldwise.selection.metrics.base import Metric
from foldwise.selection.metrics.registry import METRICS


@dataclass(frozen=True)
class FreshRows:
    target: Target
    sample: Sample
    clusters: Ints | None  # Their groups or periods, if the selection had them.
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
    """The same rows for each. The first model's request names any weights, groups and order."""
    first, notices = models[0].document, list(table.notices)
    if (name := first.target if name is None else name) not in table.positions:
        advice = suggestion(name, table.positions) or " Add it, or name its column in 'target'."
        detail = f"To judge a model, the rows need their true {quoted(name)}.{advice}"
        raise UnusableError("unknown_column", detail, "/target")
    weighted = first.asked("weights")
    weights, rows, more = row_weights(table, weighted if weighted in table.positions else None)
    notices += more
    targets = []
    for model in models:
        target, own_table = _target(model.document, name, table)
        values, rows, more = target.read(own_table, rows)
        targets.append((target, values))
        notices += more

    fresh, clusters = [], None
    for model, (target, values) in zip(models, targets, strict=True):
        read, features, more = new_features(model, table, rows)
        more += oddities(model, features, rows)[1]
        sample = Sample(Observations(features, values, weights), rows)
        check_magnitudes(sample, [own.name for own in model.document.numeric], target, read)
        if model is models[0]:
            order, group = (first.asked("validation", key) for key in ("order_by", "group_by"))
            clusters = clusters_in(read, rows, order, group)
        fresh.append(FreshRows(target, sample, clusters, notices + more))
    return fresh


def _target(model: ModelDocument, name: str, table: Table) -> tuple[Target, Table]:
    if column := model.target_column:
        table = with_target_as(column.model_copy(update={"name": name}), table)
    labels = model.classes.labels if model.classes else None
    if isinstance(column, CategoricalInput):
        return Target(name, labels, column.as_written), table
    # Version 1 does not tell, unless some labels would otherwise be one.
    distinct = {level_key(label, as_written=False) for label in labels or ()}
    return Target(name, labels, as_written=len(distinct) < len(labels or ())), table
