"""Refusals past a limit, each naming the limit and the way out."""

from foldwise.errors import TooLargeError
from foldwise.limits import Limits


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
    if rows * max(columns, 1) > limits.max_cells:
        detail = (
            f"The dataset spans {rows:,} rows by {columns:,} columns, over the limit of "
            f"{limits.max_cells:,} cells. Send fewer rows or columns, or raise FOLDWISE_MAX_CELLS."
        )
        raise TooLargeError("too_many_cells", detail, pointer)


def check_depth(depth: int, limits: Limits, pointer: str | None) -> None:
    if depth > limits.max_depth:
        detail = (
            f"The JSON is nested deeper than the limit of {limits.max_depth} levels "
            "(FOLDWISE_MAX_DEPTH). No request needs that many: see /docs for its shape."
        )
        raise TooLargeError("too_deep", detail, pointer)
