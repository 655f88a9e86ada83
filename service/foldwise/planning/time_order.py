"""Whether a selection goes forward in time, by which column, and how far ahead it tests."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.table import Table
from foldwise.data.timeline import Timeline, instants_of, series_in
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.ingest.numeric_dates import with_dates
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.schemes import DEFAULT_FOLDS
from foldwise.planning.time_columns import TimeColumn, as_time, time_columns
from foldwise.schemas.selection_request import SelectionSpec, ValidationSpec
from foldwise.selection.schemes.forward import longest_horizon
from foldwise.wording import counted, listed, some_rows

_LONG_HISTORY = 24  # Instants. In a shorter one, a wide gap is no surprise.
_NEARLY_A_YEAR = 300  # Days. After a shorter gap, a date is more likely late than mistyped.
_FORMS = {
    "excel": "Excel's serial dates",
    "yyyymmdd": "dates such as 20240131",
    "yyyymm": "months such as 202401",
    "yyyy.mm": "months such as 2024.01",
    "decimal_year": "decimal years",
    "year_in_months": "decimal years",
}


def in_time_order(
    spec: SelectionSpec, data: ModellingData, read: Callable[[SelectionSpec, Table], ModellingData]
) -> tuple[SelectionSpec, ModellingData, list[Notice]]:
    """The request with its order settled, and the data with that column as its timeline."""
    how, column, notices = _order(spec, data)
    if (name := how.order_by) is None:
        return spec, data, notices
    data.table.column(name, "/validation/order_by")
    fields: dict[str, object] = {}
    table, again = data.table, spec
    if column and column.form:
        table = with_dates(table, name, column.form, column.parts, data.sample.rows)
        again = spec.model_copy(update={"ignore": _ignored(spec, data, column)})
        fields = {"date_format": column.form, "date_parts": column.parts}
    if _forecasts(spec) and len(stray := _stray_rows(table, name, data.sample.rows)):
        table = replace(table, filler_rows=(*table.filler_rows, *stray.tolist()))
        message = (
            f"Left out {some_rows(stray)} whose {quoted(name)}, such as "
            f"{quoted(data.table.cell(int(stray[0]), name))}, lies far from all the others, as a "
            "mistyped year does. It would bend the trend. Correct it to use the row."
        )
        notices = [*notices, notice("stray_time", message)]
    if table is not data.table:
        parts = tuple(column.parts.values()) if column else ()
        data = replace(
            read(again, table), missing=data.missing, notices=data.notices, date_parts=parts
        )
    instants = instants_of(data.table.numbers(name)[data.sample.rows])
    if how.horizon and how.horizon > (longest := longest_horizon(len(instants), how.gap or 0)):
        detail = (
            f"{quoted(name)} has {counted(len(instants), 'value')}, too few to test twice so far "
            f"ahead. Send a longer history, or set 'horizon' to {longest:,} or less."
        )
        raise UnusableError("too_few_rows", detail, "/validation/horizon")
    if _forecasts(spec) and len(instants) > 1:
        # By default the folds together test the later half of the history.
        folds = max(how.folds or DEFAULT_FOLDS, (spec.assessment and spec.assessment.folds) or 0)
        horizon = how.horizon or max((len(instants) - (how.gap or 0)) // (2 * folds), 1)
        how = how.model_copy(update={"horizon": horizon})
        # The longest such stretch, since months and weekends vary.
        steps = min(horizon + (how.gap or 0), len(instants) - 1)
        reach = (instants[steps:] - instants[:-steps])[-DEFAULT_FOLDS * steps :].max()
        data = replace(data, reach=float(reach))
    for feature, own in enumerate(data.inputs.numeric):
        if own.name == name:
            timeline = Timeline(feature, own.kind == "date", series_in(data.sample, feature))
            data = replace(data, timeline=timeline, time_fields=fields)
    return spec.model_copy(update={"validation": how}), data, notices


def _order(
    spec: SelectionSpec, data: ModellingData
) -> tuple[ValidationSpec, TimeColumn | None, list[Notice]]:
    """The validation to use, and its `order_by` if that is a feature to be read as time."""
    asked = spec.validation or ValidationSpec()
    if asked.order_by is not None:
        is_feature = any(column.name == asked.order_by for column in data.inputs.numeric)
        found = as_time(asked.order_by, data) if is_feature and _forecasts(spec) else None
        return asked, found, []
    columns = time_columns(data) if asked.fold_column is None else []
    plain = [column for column in columns if column.orders_rows]
    if len(plain) > 1:
        plain = [column for column in plain if column.is_in_order]
    if asked.horizon:
        if len(plain := plain or columns) != 1:
            detail = "No one column plainly orders the rows in time. Name it in 'order_by'."
            raise UnusableError("invalid_request", detail, "/validation/order_by")
        return asked.model_copy(update={"order_by": plain[0].name}), plain[0], []
    if not columns:
        return asked, None, []
    # A count of folds does not ask for shuffling, unless the request spells out its models too.
    given = asked.model_dump(exclude_unset=True, exclude_none=True).keys()
    leaves_method_open = spec.validation is None or (given <= {"folds"} and not spec.models)
    if leaves_method_open and len(plain) == 1:
        [found] = plain
        message = (
            f"{_holding(found)}, so models were trained on earlier rows and tested on later ones. "
            'If the order does not matter, shuffle the rows: "validation": {"method": "kfold"}.'
        )
        forward = ValidationSpec(method="forward", order_by=found.name, folds=asked.folds)
        return forward, found, [notice("validated_forward", message)]
    names = [column.name for column in plain or columns]
    are = "are" if plain or columns[0].is_certain else "may be"
    message = (
        f"Rows were shuffled although there {are} times in {listed(names)}, so the estimate does "
        'not cover the future. For that, name the time column: "validation": {"method": '
        '"forward", "order_by": '
        f"{json.dumps(names[0][:60], ensure_ascii=False)}}}."
    )
    return asked, None, [notice("shuffled_dates", message)]


def _stray_rows(table: Table, name: str, rows: Ints) -> Ints:
    """The few at either end, if a gap of over half the others' history parts them from those."""
    times = table.numbers(name)
    instants = instants_of(times[rows])
    least_gap = _NEARLY_A_YEAR * (table.column(name, table.pointer).kind == "date")
    if len(instants) < _LONG_HISTORY:
        return rows[:0]
    few = len(instants) // 100 + 2
    is_gap = np.diff(instants) > max((instants[-1 - few] - instants[few]) / 2, least_gap)
    first = np.flatnonzero(is_gap[:few]).max(initial=-1) + 1
    last = np.flatnonzero(is_gap[: -1 - few : -1]).max(initial=-1) + 1
    stray = rows[(times[rows] < instants[first]) | (times[rows] > instants[-1 - last])]
    return stray if len(stray) <= len(rows) // 100 + 2 else rows[:0]


def _ignored(spec: SelectionSpec, data: ModellingData, column: TimeColumn) -> list[str]:
    """Seasons take the place of a date's parts, unless there are none or the request names one."""
    if spec.models and not any(model.options().needs_timeline for model in spec.models):
        return spec.ignore
    named = {*(spec.features or ()), *spec.categorical, *data.missing}
    return [*spec.ignore, *(name for name in column.parts.values() if name not in named)]


def _forecasts(spec: SelectionSpec) -> bool:
    """A request that names its order and its models is taken at its word, unless it looks ahead."""
    if spec.validation is None or spec.validation.horizon or not spec.models:
        return True
    return any(model.options().needs_timeline for model in spec.models)


def _holding(column: TimeColumn) -> str:
    if column.parts:
        return f"{listed([column.name, *column.parts.values()])} together hold dates"
    what = "dates" if column.is_certain else "years"
    if column.form:
        what = _FORMS.get(column.form) or f"Unix times in {column.form.removeprefix('unix_')}"
    return f"{quoted(column.name)} holds {what}"
