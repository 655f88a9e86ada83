"""How much one request may ask for. Each is set by `FOLDWISE_` and its name in capitals."""

from dataclasses import dataclass

from foldwise.errors import TooLargeError


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int = 256 * 2**20  # On the wire, and decoded.
    max_cells: int = 50_000_000  # In a table, and after encoding categories or a basis.
    max_columns: int = 100_000
    max_depth: int = 32
    max_candidates: int = 10_000
    max_memory_bytes: int = 4 * 2**30  # From reading the body to writing the reply.


def check_cells(
    rows: int, columns: int, of_what: str, limits: Limits, pointer: str = "/dataset"
) -> None:
    if rows * columns > limits.max_cells:
        detail = (
            f"{rows:,} × {columns:,} {of_what} is past the limit of {limits.max_cells:,} cells. "
            "Send fewer rows or columns, or raise FOLDWISE_MAX_CELLS."
        )
        raise TooLargeError("too_many_cells", detail, pointer)
