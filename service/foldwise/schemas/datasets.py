"""The forms that a dataset takes. These document it; `ingest` reads it, far faster."""

from typing import Any, Literal

from typing_extensions import TypedDict

from foldwise.fields import Label, Schema

Cell = Label | None


class TableDataset(Schema):
    """Column names and rows, as pandas writes with `orient="split"`."""

    columns: list[str]
    data: list[list[Cell]]
    index: list[Any] | None = None
    """Ignored."""


class RecordsDataset(Schema):
    """One object a row. An absent key is a missing cell."""

    records: list[dict[str, Cell]]


class MatrixDataset(Schema):
    """Columns are named `x0`, `x1`, … and `y`, which is the target."""

    X: list[list[Cell]]
    y: list[Cell] | None = None


class StoredDataset(Schema):
    """A table kept by `POST /v1/datasets`."""

    id: str


Dataset = TableDataset | RecordsDataset | MatrixDataset | StoredDataset


class ColumnSummary(TypedDict):  # Not a model: there may be a hundred thousand.
    name: str
    kind: Literal["numeric", "date", "categorical"]
