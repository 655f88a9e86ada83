"""From `validation` to a scheme that respects the rows' groups, copies and order in time."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.table import Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.planning.copies import copy_groups
from foldwise.planning.groups import likely_group_notices
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.selection_request import ValidationSpec
from foldwise.selection import copies
from foldwise.selection.metrics.base import Metric
from foldwise.selection.schemes.forward import Forward
from foldwise.selection.schemes.given_folds import GivenFolds
from foldwise.selection.schemes.shuffled import Holdout, KFold, LeaveOneOut, Population
from foldwise.selection.splits import Scheme, several
from foldwise.selection.truth import classes_of
from foldwise.wording import counted

DEFAULT_FOLDS = 5
DEFAULT_FRACTION = 0.2
_MOST_GIVEN_FOLDS = 10_000

ByFolds = Callable[[int], Scheme]  # The rows may allow fewer folds than were wanted.


def _kfold(spec: ValidationSpec, population: Population, data: ModellingData) -> ByFolds:
    if spec.fold_column is None:
        return lambda folds: KFold(population, folds, spec.repeats or 1)
    given = GivenFolds(population, _given_folds(spec.fold_column, population.groups, data))
    return lambda _: given


def _holdout(spec: ValidationSpec, population: Population, data: ModellingData) -> ByFolds:
    return lambda _: Holdout(population, spec.fraction or DEFAULT_FRACTION)


def _loo(spec: ValidationSpec, population: Population, data: ModellingData) -> ByFolds:
    return lambda _: LeaveOneOut(population)


def _forward(spec: ValidationSpec, population: Population, data: ModellingData) -> ByFolds:
    times = data.table.numbers(spec.order_by or "")
    return lambda folds: Forward(times, folds, spec.gap or 0, population.groups, spec.horizon)


class Method(NamedTuple):
    scheme: Callable[[ValidationSpec, Population, ModellingData], ByFolds]
    defaults: dict[str, object]


METHODS = {
    "kfold": Method(_kfold, {"repeats": 1}),
    "holdout": Method(_holdout, {"fraction": DEFAULT_FRACTION}),
    "loo": Method(_loo, {}),
    "forward": Method(_forward, {"gap": 0}),
}


def filled_validation(
    asked: ValidationSpec, data: ModellingData
) -> tuple[ValidationSpec, list[Notice]]:
    """With every default but `folds`, which must first be tried on the rows."""
    notices: list[Notice] = []
    classifies, shuffles = bool(data.target.labels), _shuffles(asked)
    if asked.stratify and not (classifies and shuffles):
        detail = "'stratify' applies to random splits of classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/validation/stratify")
    if asked.copies == "together" and not shuffles:
        detail = "Copies can be kept together only by random splits. Leave 'copies' out."
        raise UnusableError("inapplicable_option", detail, "/validation/copies")
    if asked.order_by is not None:
        notices += _undated_rows(asked.order_by, data)
    if shuffles and asked.group_by is None:
        notices += likely_group_notices(data)
    defaults = {**METHODS[asked.method].defaults, "stratify": classifies and shuffles}
    unset = {key: value for key, value in defaults.items() if getattr(asked, key) is None}
    return asked.model_copy(update=unset), notices


def make_population(
    spec: ValidationSpec, seed: int, metric: Metric, data: ModellingData, may_memorise: bool
) -> tuple[Population, list[Notice]]:
    classes = classes_of(data.sample.observations.targets) if data.target.labels else None
    groups = None if spec.group_by is None else group_ids(data.table, spec.group_by)
    population = Population(
        seed, classes, bool(spec.stratify), metric.needs_every_class, groups, groups
    )
    # The textbook's leave-one-out stands wherever a copy cannot give a row away.
    singly = spec.method == "loo" and spec.copies is None and not may_memorise
    ties, notices = copy_groups(spec, groups, data, singly) if _shuffles(spec) else (None, [])
    if ties is None:
        return population, notices
    return replace(population, groups=groups if singly else ties, outer_groups=ties), notices


def _shuffles(spec: ValidationSpec) -> bool:
    return spec.order_by is None and spec.fold_column is None


def _undated_rows(name: str, data: ModellingData) -> list[Notice]:
    data.table.column(name, "/validation/order_by")
    if undated := int(np.isnan(data.table.numbers(name)[data.sample.rows]).sum()):
        message = (
            f"No split uses the {counted(undated, 'row')} with no value in {quoted(name)}; only "
            "the final fit does. Fill the column in to have every row tested."
        )
        return [notice("rows_without_order", message)]
    return []


def clusters_in(
    table: Table, rows: Ints, order_by: str | None, group_by: str | None
) -> Ints | None:
    """For a separate test set: its periods or groups, if it has that column and several."""
    clusters = None
    if order_by is not None and order_by in table.positions:
        clusters = Forward(table.numbers(order_by), DEFAULT_FOLDS).clusters(rows)
    elif group_by is not None and group_by in table.positions:
        clusters = group_ids(table, group_by)[rows]
    return several(clusters)


def group_ids(table: Table, name: str) -> Ints:
    """Missing cells share id 0."""
    return table.labels(name, as_written=False, strict=False).codes + 1


def _given_folds(name: str, groups: Ints | None, data: ModellingData) -> Ints:
    ids, rows = group_ids(data.table, name), data.sample.rows
    if len(blank := rows[ids[rows] == 0]):
        raise data.table.cell_error("missing_fold", int(blank[0]), name, "is empty. Name a fold.")
    pointer, count = "/validation/fold_column", len(np.unique(ids[rows]))
    if not 2 <= count <= _MOST_GIVEN_FOLDS:
        detail = f"{quoted(name)} names {counted(count, 'fold')}. Use 2 to {_MOST_GIVEN_FOLDS:,}."
        raise UnusableError("unusable_folds", detail, pointer)
    if groups is not None and len(np.unique(copies.joined(ids[rows], groups[rows]))) < count:
        detail = f"A group has rows in two folds of {quoted(name)}. Give each group one fold."
        raise UnusableError("unusable_folds", detail, pointer)
    return ids
