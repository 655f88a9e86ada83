"""What the service says about itself, and about a request that failed."""

from typing import Literal

from foldwise import errors
from foldwise.fields import Schema

# A request that is estimated to take longer than this header says is refused as `too_costly`.
NOTICES_HEADER = "Foldwise-Notices"
MAX_SECONDS_HEADER = "Foldwise-Max-Seconds"

ERRORS: dict[int, type[errors.FoldwiseError]] = {
    400: errors.UnparseableError,
    401: errors.UnauthorizedError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    408: errors.StalledError,
    413: errors.TooLargeError,
    415: errors.UnsupportedFormatError,
    422: errors.UnusableError,
    503: errors.UnavailableError,
    504: errors.DeadlineError,
}


class Fault(Schema):
    pointer: str
    """Where in the request, as a JSON pointer."""
    detail: str


class Problem(Schema):
    """An error, as RFC 9457 describes."""

    type: str
    title: str
    status: int
    detail: str
    """The cause and the fix."""
    code: str
    """Stable, for programs."""
    errors: list[Fault]


class Health(Schema):
    status: Literal["ok"]


class ServiceLimits(Schema):
    """Each is set by `FOLDWISE_` and its name in capitals."""

    max_body_bytes: int
    """On the wire, and decoded."""
    max_cells: int
    """In a table, and after encoding categories or a basis."""
    max_columns: int
    max_depth: int
    """How deeply JSON may nest."""
    max_candidates: int
    max_memory_bytes: int
    """For one request or job, from reading its body to writing its reply."""
    max_total_memory_bytes: int
    """For all that run at once. The others wait their turn."""
    timeout_seconds: float
    """For one request, from its first byte to its reply."""
    max_queued_requests: int
    """Waiting in each lane: requests queue with others of like cost."""
    max_queued_bytes: int
    """Of all the bodies and replies held at one time."""
    workers: int
    """The cores that requests share."""
    job_timeout_seconds: float
    job_retention_seconds: float
    max_queued_jobs: int
    max_stored_bytes: int | None
    """For each key, if it is set. `GET /v1/usage` gives the quota in force."""
