"""What can go wrong, in words that name the cause and the fix. HTTP statuses are the API's job."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class Place:
    """Where in a request a fault lies, as a JSON pointer."""

    pointer: str
    detail: str


class FoldwiseError(Exception):
    """A refusal that the caller can act on. `code` is stable; `detail` is for people."""

    def __init__(
        self, code: str, detail: str, pointer: str | None = None, places: Sequence[Place] = ()
    ) -> None:
        super().__init__(code, detail, pointer, places)  # All of them, so that it pickles.
        self.code = code
        self.detail = detail
        self.places = tuple(places) if pointer is None else (Place(pointer, detail), *places)

    def __str__(self) -> str:
        return self.detail

    @property
    def message(self) -> str:
        """`detail`, by the name that a notice gives it."""
        return self.detail


class UnparseableError(FoldwiseError):
    """The bytes are not what they claim to be."""


class UnsupportedFormatError(FoldwiseError):
    """The bytes are in a format that Foldwise does not read."""


class TooLargeError(FoldwiseError):
    """The input is past a size limit."""


class UnusableError(FoldwiseError):
    """The request is understood, but cannot be carried out or would cost too much."""


class NotFoundError(FoldwiseError):
    """Nothing with that id belongs to the caller."""


class UnavailableError(FoldwiseError):
    """The service cannot do it now; the same request may succeed later."""


class DeadlineError(FoldwiseError):
    """The work outlasted its deadline and was stopped."""


class UnauthorizedError(FoldwiseError):
    """The request carries no valid key."""


class ForbiddenError(FoldwiseError):
    """The request may come from a web page that has no business here."""


class StalledError(FoldwiseError):
    """The client stopped sending."""


def quoted(text: object) -> str:
    """A caller's name or value, short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def printable(text: str) -> str:
    """Names come from the data, and a terminal would obey their control characters."""
    return "".join(each if each.isprintable() else " " for each in text)


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence to append that offers the nearest of `choices`, or nothing if none is near."""
    by_folded = {choice[:_LONGEST_QUOTE].casefold(): choice for choice in choices}
    nearest = get_close_matches(wrong[:_LONGEST_QUOTE].casefold(), by_folded, n=1)
    return f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""
