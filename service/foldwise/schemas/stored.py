"""What is said about stored datasets and models."""

from datetime import datetime

from foldwise.fields import Notice, Schema
from foldwise.model.document import Heading
from foldwise.schemas.datasets import ColumnSummary, Dataset, ReadingSpec


class DatasetRequest(ReadingSpec):
    dataset: Dataset


class DatasetSpec(ReadingSpec):
    """A request to store a dataset has no options of its own."""


class Stored(Schema):
    id: str
    created_at: datetime
    size_bytes: int
    """As stored."""


class DatasetEntry(Stored):
    rows: int
    column_count: int


class DatasetDescription(DatasetEntry):
    columns: list[ColumnSummary]
    notices: list[Notice]
    """The choices made in reading it."""


class ModelEntry(Stored, Heading):
    created_at: datetime


class Usage(Schema):
    owner: str
    """A new key listed as `KEY@owner:` and this opens the same things."""
    stored_bytes: int
    """In datasets and models, and in jobs' data and results."""
    max_stored_bytes: int | None
    """Null where only the disk sets a limit."""


class Page(Schema):
    next: str | None
    """Send it as `after` for the next page; null on the last."""


class DatasetPage(Page):
    items: list[DatasetEntry]
    """Newest first."""


class ModelPage(Page):
    items: list[ModelEntry]
    """Newest first."""
