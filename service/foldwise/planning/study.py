"""From a table and a request to the rows, features and target that models see."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Observations, Sample
from foldwise.data.table import Label, Table
from foldwise.errors import TooLargeError, UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.limits import Limits
from foldwise.planning.inputs import Inputs
from foldwise.planning.target import Target, describe_target, target_name
from foldwise.schemas.selection_request import ModellingSpec, Task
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
    notices: list[Notice]  # Later steps add to it.

    def test_sample(self, table: Table, weights_column: str | None, limits: Limits) -> Sample:
        """Another table's rows, read the same way. Weights are used if it has them."""
        self.notices.extend(notice(*pair) for pair in table.notices)
        weighted = weights_column if weights_column in table.positions else None
        weights, rows = _weights(table, weighted, self.notices)
        check_cells(table.row_count, len(self.sample.targets), "classes", limits)
        targets, rows = self.target.read(table, rows, self.notices)
        features = self.inputs.read(table, rows, self.notices)
        sample = Sample(Observations(features, targets, weights), rows)
        _check_magnitudes(sample, self.inputs, self.target, table)
        return sample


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
    notices = [notice(*pair) for pair in table.notices]
    name = target_name(spec.target, table)
    roles = {name: "target"}
    for key, column in {"weights": spec.weights, **(split_by or {})}.items():
        if column is not None:
            if table.column(column, f"/{key}").name == name:
                detail = f"{quoted(name)} is the target, so it cannot also be '{key}'."
                raise UnusableError("conflicting_columns", detail, f"/{key}")
            roles[column] = key

    weights, rows = _weights(table, spec.weights, notices)
    as_written = name in spec.categorical
    target = describe_target(
        table, name, rows, notices, task=task, positive_label=positive_label, as_written=as_written
    )
    check_cells(table.row_count, len(target.output_labels), "classes", limits)
    targets, rows = target.read(table, rows, notices)
    inputs, features = Inputs.choose(spec, table, roles, rows, notices)
    check_cells(len(rows), features.width, "columns, counting each level of a category", limits)
    sample = Sample(Observations(features, targets, weights), rows)
    _check_magnitudes(sample, inputs, target, table)
    return Study(table, target, inputs, sample, notices)


def check_cells(rows: int, columns: int, of_what: str, limits: Limits) -> None:
    if rows * columns > limits.max_cells:
        detail = (
            f"{counted(rows, 'row')} by {columns:,} {of_what} is past the limit of "
            f"{limits.max_cells:,} cells. Send fewer of either, or raise FOLDWISE_MAX_CELLS."
        )
        raise TooLargeError("too_many_cells", detail, "/dataset")


def _weights(table: Table, name: str | None, notices: list[Notice]) -> tuple[Floats, Ints]:
    """Every row's weight, and the rows that count."""
    if not table.row_count:
        raise UnusableError("too_few_rows", "The dataset has no rows. Send some.", table.pointer)
    if name is None:
        return np.ones(table.row_count), np.arange(table.row_count)
    weights = table.numbers(name).copy()
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= _HEAVIEST)))):
        problem = f"is not a weight. Send a number from 0 to {_HEAVIEST:g}."
        raise table.cell_error("invalid_weight", int(bad[0]), name, problem)
    if weights.max() < _LIGHTEST:
        detail = f"Every weight in {quoted(name)} is zero, or nearly. Give some rows weight."
        raise UnusableError("invalid_weight", detail, "/weights")
    rows = np.flatnonzero(weights > _LIGHTEST * weights.max())
    if len(rows) < len(weights):
        message = f"Left out {counted(len(weights) - len(rows), 'row')} of weight zero."
        notices.append(notice("rows_without_weight", message))
    return weights, rows


def _check_magnitudes(sample: Sample, inputs: Inputs, target: Target, table: Table) -> None:
    low = np.append(sample.moments.low, sample.targets.min())
    high = np.append(sample.moments.high, sample.targets.max())
    extreme = (np.maximum(high, -low) > _LARGEST) | ((low < high) & (high < low + _SMALLEST))
    if extreme.any():
        name = [*(column.name for column in inputs.numeric), target.name][extreme.argmax()]
        row = sample.rows[np.nanargmax(np.abs(table.numbers(name)[sample.rows]))]
        problem = f"is too extreme to square. Rescale to between {_SMALLEST:g} and {_LARGEST:g}."
        raise table.cell_error("extreme_value", int(row), name, problem)
