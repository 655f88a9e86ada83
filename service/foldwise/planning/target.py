"""The column to predict, as numbers or as classes."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Bools, Floats, Ints
from foldwise.data.table import Label, Labels, Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, Task, notice
from foldwise.ingest.rereading import as_trained, with_missing
from foldwise.model.inputs import CategoricalInput, NumericInput
from foldwise.planning.levels import levels_in, lookalike_notices, recode
from foldwise.selection.truth import class_codes
from foldwise.wording import counted, listed

_MAX_CLASSES = 1000
_HEAD_ROWS = 20


@dataclass(frozen=True)
class Target:
    name: str
    labels: list[Label] | None = None  # None for regression. Of two, the negative comes first.
    as_written: bool = False

    @property
    def task(self) -> Task:
        return "classification" if self.labels else "regression"

    @property
    def output_labels(self) -> list[Label]:
        """The class that each output scores."""
        labels = self.labels or []
        return labels[1:] if len(labels) == 2 else labels

    def read(self, table: Table, rows: Ints) -> tuple[Floats, Ints, list[Notice]]:
        """outputs × all rows, and those of `rows` that have a target."""
        table.column(self.name, table.pointer)
        if self.labels is None:
            targets = np.array([table.numbers(self.name)])
            return targets, *_with_target(rows, ~np.isnan(targets[0]), self.name)
        labels = table.labels(self.name, as_written=self.as_written, strict=False)
        rows, notices = _with_target(rows, labels.codes >= 0, self.name)
        classes = recode(labels, [*self.labels], as_written=self.as_written)
        if len(strange := rows[classes[rows] < 0]):
            problem = f"is none of the training classes, {listed(self.labels)}. Fix or remove it."
            raise table.cell_error("unseen_class", int(strange[0]), self.name, problem)
        return class_codes(classes, len(self.labels)), rows, notices


def with_target_as(trained: NumericInput | CategoricalInput, table: Table) -> Table:
    """Another table, with its target read as training's was."""
    table.column(trained.name, table.pointer)
    table = with_missing(table, {trained.name: trained.missing} if trained.missing else {})
    return as_trained(table, [trained]) if isinstance(trained, NumericInput) else table


def target_name(name: str | None, table: Table) -> str:
    if (name := table.default_target if name is None else name) is None:
        columns = listed([column.name for column in table.columns] or ["?"])
        detail = f"Set 'target' to the column to predict. The dataset has {columns}."
        raise UnusableError("missing_target", detail, "/target")
    return table.column(name, "/target").name


def describe_target(
    table: Table,
    name: str,
    rows: Ints,
    *,
    task: Task | None,
    positive_label: Label | None = None,
    as_written: bool = False,
) -> tuple[Target, list[Notice]]:
    if task is None and not as_written and table.column(name, "/target").kind != "categorical":
        task = None if _has_two_values(table.numbers(name)[rows]) else "regression"
    if task == "regression":
        _refuse_positive_label(positive_label)
        return Target(name), []

    labels = table.labels(name, as_written=as_written)
    classes = [level for level in levels_in(labels, rows)[0] if level is not None]
    _check_class_count(name, len(classes), len(rows), int((labels.codes[rows] >= 0).sum()))
    if len(classes) > 2:
        _refuse_positive_label(positive_label)
    elif positive_label is not None:
        positive = Labels((positive_label,), np.zeros(1, np.int64))
        if (index := recode(positive, [*classes], as_written=as_written)[0]) < 0:
            detail = f"{quoted(positive_label)} is not a class. Choose from {listed(classes)}."
            raise UnusableError("unknown_label", detail, "/positive_label")
        classes = classes[::-1] if index == 0 else classes
    return Target(name, classes, as_written), lookalike_notices(name, labels, as_written)


def two_classes(table: Table, name: str) -> list[Label] | None:
    """Those that the column would have as the target, if they are two. The positive is last."""
    if _starts_with_many(table.values[:, table.positions[name]]):
        return None
    with suppress(UnusableError):
        labels = describe_target(table, name, table.data_rows, task=None)[0].labels
        return labels if labels and len(labels) == 2 else None
    return None


def _check_class_count(name: str, classes: int, rows: int, filled: int) -> None:
    if 2 <= classes <= min(_MAX_CLASSES, max(rows // 2, 20)):
        return
    found, advice = "one class or none", "Send rows of another class, or choose another 'target'."
    if classes > 1:
        found = f"{classes:,} distinct values"
        advice = """Choose another 'target'; or if it holds numbers, set "task": "regression"."""
    elif filled < rows:
        advice = "Fill in any blanks that stand for a class, or choose another 'target'."
    where = f"the {counted(filled, 'row')} where it is not blank"
    detail = (
        f"{quoted(name)} has {found} in {where if filled < rows else counted(rows, 'row')}. "
        f"Classification needs 2 to {_MAX_CLASSES:,} classes, with several rows each. {advice}"
    )
    raise UnusableError("unusable_target", detail, "/target")


def _starts_with_many(values: Floats) -> bool:
    """Whether the first few hold more than two values, which rules out most columns quickly."""
    return len({value for value in values[:_HEAD_ROWS].tolist() if not math.isnan(value)}) > 2


def _has_two_values(values: Floats) -> bool:
    if _starts_with_many(values):
        return False
    values = values[~np.isnan(values)]
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    return bool(low < high and not ((low < values) & (values < high)).any())


def _refuse_positive_label(positive_label: Label | None) -> None:
    if positive_label is not None:
        detail = "'positive_label' applies only to two classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/positive_label")


def _with_target(rows: Ints, present: Bools, name: str) -> tuple[Ints, list[Notice]]:
    kept = rows[present[rows]]
    if not len(kept):
        detail = f"No row has a value in {quoted(name)}. Send rows whose target is known."
        raise UnusableError("too_few_rows", detail, "/target")
    message = (
        f"Left out {counted(len(rows) - len(kept), 'row')} with no value in {quoted(name)}. "
        "The model can predict such rows: give them to it as new rows."
    )
    return kept, [notice("rows_without_target", message)] * (len(kept) < len(rows))
