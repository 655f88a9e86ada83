"""The forms that a dataset takes. These document it; `ingest` reads it, far faster."""

import codecs
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from foldwise.fields import Label, Schema

Cell = Label | None


def _checked_encoding(name: str) -> str:
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        pass
    else:
        if not re.search("punycode|escape", codecs.lookup(name).name):  # These are not for files.
            return name
    raise ValueError("it is not a known encoding. Examples are utf-8, cp1250 and shift_jis")


class ReadingSpec(Schema):
    """What every request that takes a dataset may say about reading it."""

    encoding: Annotated[str, Field(max_length=40), AfterValidator(_checked_encoding)] | None = None
    """Of CSV and TSV files. Default: UTF-8, UTF-16 with a byte-order mark, or Windows-1252."""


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


Dataset = TableDataset | RecordsDataset | MatrixDataset | StoredDataset | list[dict[str, Cell]]


class ColumnSummary(TypedDict):  # Not a model: there may be a hundred thousand.
    name: str
    kind: Literal["numeric", "date", "categorical"]
