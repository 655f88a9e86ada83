"""From a table and a request to the rows, features and target that models see."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Floats, Ints
from foldwise.data.moments import measure
from foldwise.data.sample import Observations, Sample
from foldwise.data.table import Label, Table, escaped
from foldwise.data.timeline import Timeline
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, Task, notice
from foldwise.ingest.rereading import with_missing
from foldwise.limits import Limits, check_cells
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.planning.feature_choice import choose_inputs
from foldwise.planning.inputs import Inputs, Missing, describe_numeric, read_features
from foldwise.planning.sentinels import Sentinel, sentinel_notices, sentinels
from foldwise.planning.target import Target, describe_target, target_name, with_target_as
from foldwise.schemas.selection_request import ModellingSpec
from foldwise.wording import counted

# Fourth powers of values, times weights, must stay within floating point.
_LARGEST, _SMALLEST = 1e60, 1e-60
_HEAVIEST, _LIGHTEST = 1e30, 1e-30
_BYTES_A_ROW = 160


@dataclass(frozen=True)
class ModellingData:
    table: Table
    target: Target
    inputs: Inputs
    sample: Sample  # Every usable row.
    missing: Missing
    notices: list[Notice]
    timeline: Timeline | None = None
    time_fields: Mapping[str, object] = field(default_factory=dict)  # Of its `NumericInput`.
    date_parts: tuple[str, ...] = ()  # The columns that make its dates, beside the year.
    reach: float | None = None  # How far past its training rows a model is tested.

    def numeric_inputs(self, sample: Sample) -> list[NumericInput]:
        """For a model that is fitted to these rows."""
        inputs = describe_numeric(self.table, self.inputs.numeric, sample.moments, self.missing)
        if self.timeline:
            at = self.timeline.feature
            inputs[at] = own = inputs[at].model_copy(update=self.time_fields)
            if self.reach and own.high is not None:
                own.horizon_end = own.high + self.reach
        return inputs

    def target_column(self) -> NumericInput | CategoricalInput:
        """All that it takes to read the target of another table the same way."""
        table, target, sample = self.table, self.target, self.sample
        if target.labels:
            missing = self.missing.get(target.name, [])
            return CategoricalInput(
                name=target.name,
                levels=[*target.labels],
                as_written=target.as_written,
                missing=missing,
            )
        position = table.numeric_positions([target.name])
        moments = measure(table.values, position, sample.rows, sample.weights)
        return describe_numeric(table, [table.columns[position[0]]], moments, self.missing)[0]

    def test_sample(
        self, table: Table, weights_column: str | None, limits: Limits
    ) -> tuple[Table, Sample, list[Notice]]:
        """Another table read the same way, and its rows. Weights are used if it has them."""
        table = with_missing(table, self.missing)
        table = with_target_as(self.target_column(), table)
        weighted = weights_column if weights_column in table.positions else None
        weights, rows, of_weights = row_weights(table, weighted)
        check_cells(table.row_count, len(self.sample.targets), "classes", limits)
        _make_room(table, len(self.sample.targets))
        targets, rows, of_rows = self.target.read(table, rows)
        numeric, categorical = self.numeric_inputs(self.sample), self.inputs.categorical
        table, features, of_inputs = read_features(table, numeric, categorical, rows)
        sample = Sample(Observations(features, targets, weights), rows)
        check_magnitudes(sample, self.inputs.names, self.target, table)
        return table, sample, [*table.notices, *of_weights, *of_rows, *of_inputs]


def modelling_data(
    spec: ModellingSpec,
    table: Table,
    limits: Limits,
    *,
    task: Task | None,
    positive_label: Label | None = None,
    split_by: dict[str, str | None] | None = None,
) -> ModellingData:
    """`split_by` maps request keys to the columns that they keep from being features."""
    name = target_name(spec.target, table)
    roles = {name: "target"}
    for key, column in {"weights": spec.weights, **(split_by or {})}.items():
        if column is not None:
            if table.column(column, f"/{key}").name == name:
                detail = f"{quoted(name)} is the target, so it cannot also be '{key}'."
                raise UnusableError("conflicting_columns", detail, f"/{key}")
            roles[column] = key

    def study_with(missing: Missing, table: Table) -> ModellingData:
        table = with_missing(table, missing)
        weights, rows, of_weights = row_weights(table, spec.weights)
        as_written = name in spec.categorical
        _check_rows(rows, name, classifies=table.column(name, "/target").kind == "categorical")
        target, of_target = describe_target(
            table, name, rows, task=task, positive_label=positive_label, as_written=as_written
        )
        check_cells(table.row_count, len(target.output_labels), "classes", limits)
        _make_room(table, len(target.output_labels))
        targets, rows, of_rows = target.read(table, rows)
        _check_rows(rows, name, classifies=bool(target.labels))
        inputs, features, of_inputs = choose_inputs(spec, table, roles, missing, rows, targets)
        check_cells(len(rows), features.width, "columns, counting each level", limits)
        sample = Sample(Observations(features, targets, weights), rows)
        check_magnitudes(sample, inputs.names, target, table)
        notices = [*table.notices, *of_weights, *of_target, *of_rows, *of_inputs]
        return ModellingData(table, target, inputs, sample, missing, notices)

    data = study_with(_declared_missing(spec, table), table)
    settled = spec.missing if isinstance(spec.missing, dict) else {}
    found = [own for own in _sentinels(data) if own.name not in settled]
    if certain := {
        own.name: [*data.missing.get(own.name, []), own.value] for own in found if own.is_certain
    }:
        data = study_with({**data.missing, **certain}, data.table)
    return replace(data, notices=data.notices + sentinel_notices(found))


def _check_rows(rows: Ints, name: str, classifies: bool) -> None:
    if len(rows) < (4 if classifies else 2):  # One to learn from and one to test, for each class.
        detail = (
            f"The dataset has too few rows. With only {counted(len(rows), 'usable row')}, no "
            f"model of {quoted(name)} can be both learned and tested. Send a few dozen at least."
        )
        raise UnusableError("too_few_rows", detail, "/dataset")


def _make_room(table: Table, outputs: int) -> None:
    """For planning: targets, categories' codes, and lists of rows."""
    categories = sum(column.kind == "categorical" for column in table.columns)
    a_row = _BYTES_A_ROW + 32 * outputs + 16 * categories
    memory.need(table.row_count * a_row, "Send fewer rows, columns or classes")


def _declared_missing(spec: ModellingSpec, table: Table) -> Missing:
    if isinstance(spec.missing, list):
        return dict.fromkeys(table.positions, spec.missing)
    for name in spec.missing or ():
        table.column(name, f"/missing/{escaped(name)}")
    return spec.missing or {}


def _sentinels(data: ModellingData) -> Iterator[Sentinel]:
    names, low, high = _ranges(data.sample, data.inputs.names, data.target)
    return sentinels(data.table, names, low, high, data.sample.rows)


def _ranges(sample: Sample, inputs: list[str], target: Target) -> tuple[list[str], Floats, Floats]:
    """The name, least and greatest value of each column that is used as numbers."""
    names = inputs[: len(sample.features.numeric)]
    low, high = sample.moments.low, sample.moments.high
    if target.labels:
        return names, low, high
    least, most = sample.targets.min(axis=1), sample.targets.max(axis=1)
    return [*names, target.name], np.concatenate((low, least)), np.concatenate((high, most))


def row_weights(table: Table, name: str | None) -> tuple[Floats, Ints, list[Notice]]:
    """Every row's weight, and the rows that count."""
    rows = table.data_rows
    if name is None:
        return np.ones(table.row_count), rows, []
    weights = np.zeros(table.row_count)
    weights[rows] = table.numbers(name)[rows]
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= _HEAVIEST)))):
        problem = f"is not a weight. Send a number from 0 to {_HEAVIEST:g}."
        raise table.cell_error("invalid_weight", int(bad[0]), name, problem)
    if weights.max() < _LIGHTEST:
        detail = f"Every weight in {quoted(name)} is zero, or nearly. Give some rows weight."
        raise UnusableError("invalid_weight", detail, "/weights")
    kept = np.flatnonzero(weights > _LIGHTEST * weights.max())
    message = f"Left out {counted(len(rows) - len(kept), 'row')} of weight zero."
    return weights, kept, [notice("rows_without_weight", message)] * (len(kept) < len(rows))


def check_magnitudes(sample: Sample, inputs: list[str], target: Target, table: Table) -> None:
    names, low, high = _ranges(sample, inputs, target)
    extreme = (np.maximum(high, -low) > _LARGEST) | ((low < high) & (high < low + _SMALLEST))
    if extreme.any():
        name = names[extreme.argmax()]
        row = sample.rows[np.nanargmax(np.abs(table.numbers(name)[sample.rows]))]
        problem = f"is too extreme to square. Rescale to between {_SMALLEST:g} and {_LARGEST:g}."
        raise table.cell_error("extreme_value", int(row), name, problem)
