"""One request's account of its memory. Each stage declares what it needs before it takes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from foldwise.errors import UnusableError
from foldwise.limits import Limits


@dataclass
class _Account:
    claim: Callable[[float], None]
    held: float = 0


_account: ContextVar[_Account | None] = ContextVar("account", default=None)


@contextmanager
def accounting(claim: Callable[[float], None] = lambda size: None) -> Iterator[None]:
    """`claim` is told each total that is within the limit. It may raise, to put the work off."""
    token = _account.set(_Account(claim))
    try:
        yield
    finally:
        _account.reset(token)


def hold(size: float) -> None:
    """Count these bytes, such as a table's, beside whatever is needed from now on."""
    if account := _account.get():
        account.held += size


def need(size: float, limits: Limits, advice: str, pointer: str | None = None) -> None:
    """The next stage takes up to `size` bytes, beside those that are held."""
    account, limit = _account.get(), limits.max_memory_bytes
    if (total := size + (account.held if account else 0)) > limit:
        detail = (
            f"This needs about {total / 2**20:,.0f} MiB, past the limit of {limit / 2**20:,.0f}. "
            f"{advice}, or raise FOLDWISE_MAX_MEMORY_BYTES."
        )
        raise UnusableError("too_much_memory", detail, pointer)
    if account:
        account.claim(total)
