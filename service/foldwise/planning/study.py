"""From a table and a request to the rows, features and target that models see."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Observations, Sample
from foldwise.data.table import Label, Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, Task, notice
from foldwise.limits import Limits, check_cells
from foldwise.planning.inputs import Inputs
from foldwise.planning.target import Target, describe_target, target_name
from foldwise.schemas.selection_request import ModellingSpec
from foldwise.wording import counted

# Fourth powers of values, times weights, must stay within floating point.
_LARGEST, _SMALLEST = 1e60, 1e-60
_HEAVIEST, _LIGHTEST = 1e30, 1e-30


@dataclass(frozen=True)
class Study:
    table: Table
    target: Target
    inputs: Inputs
    sample: Sample  # Every usable row.
    notices: list[Notice]

    def test_sample(
        self, table: Table, weights_column: str | None, limits: Limits
    ) -> tuple[Sample, list[Notice]]:
        """Another table's rows, read the same way. Weights are used if it has them."""
        weighted = weights_column if weights_column in table.positions else None
        weights, rows, of_weights = _weights(table, weighted)
        check_cells(table.row_count, len(self.sample.targets), "classes", limits)
        targets, rows, of_rows = self.target.read(table, rows)
        features, of_inputs = self.inputs.read(table, rows)
        sample = Sample(Observations(features, targets, weights), rows)
        _check_magnitudes(sample, self.inputs, self.target, table)
        return sample, [*table.notices, *of_weights, *of_rows, *of_inputs]


def make_study(
    spec: ModellingSpec,
    table: Table,
    limits: Limits,
    *,
    task: Task | None,
    positive_label: Label | None = None,
    split_by: dict[str, str | None] | None = None,
) -> Study:
    """`split_by` maps request keys to the columns that they keep from being features."""
    name = target_name(spec.target, table)
    roles = {name: "target"}
    for key, column in {"weights": spec.weights, **(split_by or {})}.items():
        if column is not None:
            if table.column(column, f"/{key}").name == name:
                detail = f"{quoted(name)} is the target, so it cannot also be '{key}'."
                raise UnusableError("conflicting_columns", detail, f"/{key}")
            roles[column] = key

    weights, rows, of_weights = _weights(table, spec.weights)
    as_written = name in spec.categorical
    target, of_target = describe_target(
        table, name, rows, task=task, positive_label=positive_label, as_written=as_written
    )
    check_cells(table.row_count, len(target.output_labels), "classes", limits)
    targets, rows, of_rows = target.read(table, rows)
    inputs, features, of_inputs = Inputs.choose(spec, table, roles, rows)
    check_cells(len(rows), features.width, "columns, counting each level of a category", limits)
    sample = Sample(Observations(features, targets, weights), rows)
    _check_magnitudes(sample, inputs, target, table)
    notices = [*table.notices, *of_weights, *of_target, *of_rows, *of_inputs]
    return Study(table, target, inputs, sample, notices)


def _weights(table: Table, name: str | None) -> tuple[Floats, Ints, list[Notice]]:
    """Every row's weight, and the rows that count."""
    if name is None:
        return np.ones(table.row_count), np.arange(table.row_count), []
    weights = table.numbers(name).copy()
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= _HEAVIEST)))):
        problem = f"is not a weight. Send a number from 0 to {_HEAVIEST:g}."
        raise table.cell_error("invalid_weight", int(bad[0]), name, problem)
    if weights.max() < _LIGHTEST:
        detail = f"Every weight in {quoted(name)} is zero, or nearly. Give some rows weight."
        raise UnusableError("invalid_weight", detail, "/weights")
    rows = np.flatnonzero(weights > _LIGHTEST * weights.max())
    message = f"Left out {counted(len(weights) - len(rows), 'row')} of weight zero."
    return weights, rows, [notice("rows_without_weight", message)] * (len(rows) < len(weights))


def _check_magnitudes(sample: Sample, inputs: Inputs, target: Target, table: Table) -> None:
    low = np.append(sample.moments.low, sample.targets.min())
    high = np.append(sample.moments.high, sample.targets.max())
    extreme = (np.maximum(high, -low) > _LARGEST) | ((low < high) & (high < low + _SMALLEST))
    if extreme.any():
        name = [*(column.name for column in inputs.numeric), target.name][extreme.argmax()]
        row = sample.rows[np.nanargmax(np.abs(table.numbers(name)[sample.rows]))]
        problem = f"is too extreme to square. Rescale to between {_SMALLEST:g} and {_LARGEST:g}."
        raise table.cell_error("extreme_value", int(row), name, problem)
