"""What the server and its workers say to each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from foldwise.errors import UnavailableError
from foldwise.server.compute.spool import Spool

# Work that should take no longer than this on one core counts as quick.
QUICK_SECONDS = 0.1
# A task may take this much memory without asking.
SMALL_BYTES = 32 * 2**20


class Call(NamedTuple):
    """A task for a worker: `function(link, *arguments)`.

    The function is named, as in "package.module:function", so that the server need not import it.
    A test checks that each name leads to a function that takes those arguments.
    """

    function: str
    arguments: tuple[Any, ...] = ()


class Outcome(NamedTuple):
    result: Any
    error: Exception | None
    bloated: bool  # The worker holds so much memory that a new one should take its place.


class Progress(NamedTuple):
    share: float


class Spent(NamedTuple):
    """What a task has cost so far, in seconds on one core; and the bytes that it holds."""

    seconds: float
    size: float = 0


class Costly(NamedTuple):
    """May the task go on, given that it expects to take this long on one core?"""

    seconds: float


class Needs(NamedTuple):
    """May the task go on, given that it is about to hold this many bytes in all?"""

    size: float


class Settling:
    """May the task store something, after which it must not be run anew?"""


Question = Costly | Needs | Settling
Remark = Progress | Spent | Question  # What a task may say before its outcome.


@dataclass(frozen=True)
class Upload:
    """A request's body, unread, and who sent it."""

    content: Spool
    content_type: str | None
    content_encoding: str | None
    owner: str
    accept: str | None = None
    max_seconds: float = math.inf  # Longer work is refused, so that the caller can make it a job.
    hung: tuple[str, ...] = ()  # The stores that the server has found not to answer.


@dataclass(frozen=True)
class Reply:
    content: Spool
    media_type: str = "application/json"
    notices: Sequence[str] = ()  # Their codes, where the content has no place for them.


class WorkerDiedError(UnavailableError):
    """The process ended under its task, most often killed for its memory."""


class PostponedError(UnavailableError):
    """The task has had no effect, and is to be run anew."""

    def __init__(self, *_: object) -> None:
        super().__init__("postponed", "The work had to make way. Try again.")


class UnstartedError(Exception):
    """The worker died before it took the task."""


class TaskFailedError(Exception):
    """The task met a fault in Foldwise itself. The worker has logged it."""
