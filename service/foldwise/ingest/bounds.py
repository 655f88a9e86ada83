"""Refusals past a limit, each naming the limit and the way out."""

from typing import Any

import numpy as np

from foldwise.data.table import Table
from foldwise.errors import TooLargeError
from foldwise.ingest.words import Words
from foldwise.limits import Limits, check_cells

CELL_BYTES = 12  # Its value and its spelling.

_COLUMN_BYTES = 500
_CACHED_BYTES = 2**18


def count_of(byte: int, text: Any) -> int:
    """In any buffer, and three times as fast as `bytes.count`."""
    array = np.frombuffer(text, np.uint8)
    starts = range(0, len(array), _CACHED_BYTES)
    return sum(int(np.count_nonzero(array[at : at + _CACHED_BYTES] == byte)) for at in starts)


def table_bytes(table: Table) -> int:
    """Spellings share one array, so a few columns of words may take room for all."""
    spelled = len(table.words) > 0 or any(column.spellings is not None for column in table.columns)
    words = table.words.nbytes if isinstance(table.words, Words) else 0
    return table.values.nbytes * (2 + spelled) // 2 + words + _COLUMN_BYTES * len(table.columns)


def check_bytes(count: int, what: str, limits: Limits, pointer: str | None) -> None:
    if count > limits.max_body_bytes:
        detail = (
            f"{what} is over the limit of {limits.max_body_bytes:,} bytes once decoded. "
            "Send fewer rows or columns, or raise FOLDWISE_MAX_BODY_BYTES."
        )
        raise TooLargeError("body_too_large", detail, pointer)


def check_shape(rows: int, columns: int, limits: Limits, pointer: str) -> None:
    if columns > limits.max_columns:
        detail = (
            f"The dataset has more than the limit of {limits.max_columns:,} columns. "
            "Send fewer, or raise FOLDWISE_MAX_COLUMNS."
        )
        raise TooLargeError("too_many_columns", detail, pointer)
    check_cells(rows, max(columns, 1), "columns", limits, pointer)


def too_deep(limits: Limits, pointer: str | None) -> TooLargeError:
    detail = (
        f"The JSON is nested deeper than the limit of {limits.max_depth} levels "
        "(FOLDWISE_MAX_DEPTH). No request needs that many: see /docs for its shape."
    )
    return TooLargeError("too_deep", detail, pointer)
