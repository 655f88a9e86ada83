"""From `validation` to a scheme that respects the rows' groups, copies and order in time."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.table import Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import notice
from foldwise.planning.copies import copy_groups
from foldwise.planning.study import Study
from foldwise.schemas.selection_request import SelectionSpec, ValidationSpec
from foldwise.selection import copies
from foldwise.selection.metrics.base import Metric
from foldwise.selection.schemes.forward import Forward
from foldwise.selection.schemes.given_folds import GivenFolds
from foldwise.selection.schemes.shuffled import Holdout, KFold, LeaveOneOut, Population
from foldwise.selection.splits import Scheme, several
from foldwise.selection.truth import classes_of
from foldwise.wording import counted, listed

DEFAULT_FOLDS = 5
DEFAULT_FRACTION = 0.2
_ENOUGH_DATES = (DEFAULT_FOLDS + 1) ** 2  # The first outer fold must split forward again.
_MOSTLY = 0.9
_MOST_GIVEN_FOLDS = 10_000

SchemeMaker = Callable[[ValidationSpec, Population, Study], Scheme]


def _kfold(spec: ValidationSpec, population: Population, study: Study) -> Scheme:
    if spec.fold_column is not None:
        return GivenFolds(population, _given_folds(spec.fold_column, population.groups, study))
    return KFold(population, spec.folds or DEFAULT_FOLDS, spec.repeats or 1)


def _forward(spec: ValidationSpec, population: Population, study: Study) -> Scheme:
    name = study.table.column(spec.order_by or "", "/validation/order_by").name
    times = study.table.numbers(name)
    return Forward(times, spec.folds or DEFAULT_FOLDS, spec.gap or 0, population.groups)


# Each method's scheme, and the defaults of its keys.
METHODS: dict[str, tuple[SchemeMaker, dict[str, object]]] = {
    "kfold": (_kfold, {"repeats": 1}),
    "holdout": (
        lambda spec, population, _: Holdout(population, spec.fraction or DEFAULT_FRACTION),
        {"fraction": DEFAULT_FRACTION},
    ),
    "loo": (lambda _, population, __: LeaveOneOut(population), {}),
    "forward": (_forward, {"gap": 0}),
}


def filled_validation(spec: SelectionSpec, study: Study) -> ValidationSpec:
    """With every default but `folds`, which must first be tried on the rows."""
    asked = _with_time_in_mind(spec.validation, study)
    classifies, shuffles = bool(study.target.labels), _shuffles(asked)
    if asked.stratify and not (classifies and shuffles):
        detail = "'stratify' applies to random splits of classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/validation/stratify")
    if asked.copies == "together" and not shuffles:
        detail = "Copies can be kept together only by random splits. Leave 'copies' out."
        raise UnusableError("inapplicable_option", detail, "/validation/copies")
    if asked.order_by is not None:
        _note_undated(asked.order_by, study)
    defaults = {**METHODS[asked.method][1], "stratify": classifies and shuffles}
    return asked.model_copy(update={k: v for k, v in defaults.items() if getattr(asked, k) is None})


def make_population(spec: ValidationSpec, seed: int, metric: Metric, study: Study) -> Population:
    classes = classes_of(study.sample.observations.targets) if study.target.labels else None
    groups = None if spec.group_by is None else _group_ids(study.table, spec.group_by)
    population = Population(
        seed, classes, bool(spec.stratify), metric.needs_every_class, groups, groups
    )
    if not _shuffles(spec) or (ties := copy_groups(spec, groups, study)) is None:
        return population
    leaves_out_singly = spec.method == "loo" and spec.copies is None
    return replace(population, groups=groups if leaves_out_singly else ties, outer_groups=ties)


def _shuffles(spec: ValidationSpec) -> bool:
    return spec.order_by is None and spec.fold_column is None


def _timelines(study: Study) -> list[str]:
    """The date features that could order the rows: nearly all have one, and it varies enough."""
    found = []
    for column in study.inputs.numeric:
        if column.kind == "date":
            times = study.table.numbers(column.name)[study.sample.rows]
            dated = times[~np.isnan(times)]
            if len(dated) >= _MOSTLY * len(times) and len(np.unique(dated)) >= _ENOUGH_DATES:
                found.append(column.name)
    return found


def _with_time_in_mind(asked: ValidationSpec | None, study: Study) -> ValidationSpec:
    dates = _timelines(study)
    if asked is None and len(dates) == 1:
        message = (
            f"{quoted(dates[0])} holds dates, so models were trained on earlier rows and tested on "
            'later ones. If the order does not matter, set "validation": {"method": "kfold"}.'
        )
        study.notices.append(notice("validated_forward", message))
        return ValidationSpec(method="forward", order_by=dates[0])
    asked = asked or ValidationSpec()
    if dates and _shuffles(asked):
        message = (
            f"Rows were shuffled although there are dates in {listed(dates)}, so the estimate does "
            'not cover the future. For that, set "validation": {"method": "forward", "order_by": '
            f"{json.dumps(dates[0][:60], ensure_ascii=False)}}}."
        )
        study.notices.append(notice("shuffled_dates", message))
    return asked


def _note_undated(name: str, study: Study) -> None:
    study.table.column(name, "/validation/order_by")
    if undated := int(np.isnan(study.table.numbers(name)[study.sample.rows]).sum()):
        message = (
            f"No split uses the {counted(undated, 'row')} with no value in {quoted(name)}; only "
            "the final fit does. Fill the column in to have them tested."
        )
        study.notices.append(notice("rows_without_order", message))


def clusters_in(table: Table, rows: Ints, spec: ValidationSpec) -> Ints | None:
    """For a separate test set: its periods or groups, if it has that column and several."""
    clusters = None
    if spec.order_by is not None and spec.order_by in table.positions:
        clusters = Forward(table.numbers(spec.order_by), DEFAULT_FOLDS).clusters(rows)
    elif spec.group_by is not None and spec.group_by in table.positions:
        clusters = _group_ids(table, spec.group_by)[rows]
    return several(clusters)


def _group_ids(table: Table, name: str) -> Ints:
    """Missing cells share id 0."""
    return table.labels(name, as_written=False, strict=False).codes + 1


def _given_folds(name: str, groups: Ints | None, study: Study) -> Ints:
    ids, rows = _group_ids(study.table, name), study.sample.rows
    if len(blank := rows[ids[rows] == 0]):
        raise study.table.cell_error("missing_fold", int(blank[0]), name, "is empty. Name a fold.")
    pointer, count = "/validation/fold_column", len(np.unique(ids[rows]))
    if not 2 <= count <= _MOST_GIVEN_FOLDS:
        detail = f"{quoted(name)} names {counted(count, 'fold')}. Use 2 to {_MOST_GIVEN_FOLDS:,}."
        raise UnusableError("unusable_folds", detail, pointer)
    if groups is not None and len(np.unique(copies.joined(ids[rows], groups[rows]))) < count:
        detail = f"A group has rows in two folds of {quoted(name)}. Give each group one fold."
        raise UnusableError("unusable_folds", detail, pointer)
    return ids
