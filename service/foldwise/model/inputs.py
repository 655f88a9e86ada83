"""The columns that a model reads, as its document describes them."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from foldwise.data.table import level_indices
from foldwise.fields import Count, Items, Label, Number, Schema
from foldwise.model.members import expect, expect_line

DateFormat = Literal[
    "unix_s",
    "unix_ms",
    "unix_us",
    "unix_ns",
    "excel",
    "yyyymmdd",
    "yyyymm",
    "yyyy.mm",
    "decimal_year",
    "year_in_months",
    "year",
]
_SOME = 0.1  # The share of missing cells, where a model tells only that it had some.
DatePart = Literal["quarter", "month", "week", "day", "hour"]


class Histogram(Schema):
    """Of a sample of the training rows."""

    cuts: Items[Number]
    """Ascending. A bin runs from above one cut to the next."""
    counts: Items[Count]
    """One more than there are cuts."""
    missing: Count

    @model_validator(mode="after")
    def _check(self) -> Self:
        expect_line(self.cuts, self.counts[1:])
        if not sum(self.counts) + self.missing or not self.counts:
            raise ValueError("the model is damaged: a histogram counts no rows")
        return self


class NumericInput(Schema):
    name: str
    kind: Literal["numeric", "date"]
    low: Number | None
    """With `high`, the range of the training rows. Null if they held no value."""
    high: Number | None
    had_missing: StrictBool
    """Whether any training row lacked a value."""
    unit: str | None = None
    """What its numbers were written with, such as `$`, `%` or `mm`: `s` for durations, and empty
    for none. If null, it is unknown, and a file's durations are counts of their own unit."""
    decimal_mark: Literal[".", ","] | None = None
    """How to read a new cell such as `1,234`, if its dataset does not show it."""
    day_first: StrictBool | None = None
    """How to read a new cell such as `01/02/2024`, if its column does not show it."""
    missing: Items[Label] = Field(default=[])
    """Values that stand for a missing cell."""
    date_format: DateFormat | None = None
    """How to read a date that is given as a number."""
    date_parts: dict[DatePart, str] = Field(default={})
    """The columns that complete a `year`."""
    horizon_end: Number | None = None
    """If it orders the rows: how far past `high` the estimate reaches."""
    histogram: Histogram | None = None

    @property
    def missing_share(self) -> float:
        """Of the training rows."""
        if not self.had_missing or not (own := self.histogram):
            return _SOME * self.had_missing
        return max(own.missing, 1) / (own.missing + sum(own.counts))


class CategoricalInput(Schema):
    name: str
    levels: Annotated[Items[Label | None], Field(min_length=1)]
    """One 0/1 column each. Null is the level of missing cells."""
    as_written: StrictBool
    """If false, letter case and spaces do not matter, and markers such as NA are missing."""
    missing: Items[Label] = Field(default=[])
    """Values that stand for a missing cell."""
    counts: Items[Count] | None = None
    """For each level, its training rows."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.counts is not None:
            expect("a category's counts", [self.counts], len(self.levels))
            if not sum(self.counts):
                raise ValueError("the model is damaged: a category counts no rows")
        return self

    @property
    def missing_share(self) -> float:
        """Of the training rows."""
        if None not in self.levels:
            return 0
        return self.counts[self.levels.index(None)] / sum(self.counts) if self.counts else _SOME

    @cached_property
    def indices(self) -> dict[str | None, int]:
        return level_indices(self.levels, as_written=self.as_written)
