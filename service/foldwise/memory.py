"""One request's account of its memory. Each stage declares what it needs before it takes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from math import ceil, inf

from foldwise.errors import UnusableError

SEND_LESS = "Send fewer rows or columns"


@dataclass
class _Account:
    limit: float
    claim: Callable[[float], None]
    held: float = 0


_account: ContextVar[_Account | None] = ContextVar("account", default=None)


@contextmanager
def accounting(limit: float, claim: Callable[[float], None] = lambda size: None) -> Iterator[None]:
    """`claim` is told each total that is within the limit. It may raise, to put the work off."""
    token = _account.set(_Account(limit, claim))
    try:
        yield
    finally:
        _account.reset(token)


@contextmanager
def stage() -> Iterator[None]:
    """What is held within this block is free again after it."""
    token = _account.set((account := _account.get()) and replace(account))
    try:
        yield
    finally:
        _account.reset(token)


def room(limit: float = inf) -> float:
    """What is not yet held. `limit` serves, here and below, where no account is open."""
    account = _account.get()
    return account.limit - account.held if account else limit


def check(
    size: float, advice: str = SEND_LESS, pointer: str | None = None, limit: float = inf
) -> None:
    """Refuse work that would take `size` bytes, if there is no room for them."""
    if (excess := size - room(limit)) > 0:
        limit = account.limit if (account := _account.get()) else limit
        detail = (
            f"This needs about {ceil((limit + excess) / 2**20):,} MiB, past the limit of "
            f"{limit / 2**20:,.0f}. {advice}, or raise FOLDWISE_MAX_MEMORY_BYTES."
        )
        raise UnusableError("too_much_memory", detail, pointer)


def need(
    size: float, advice: str = SEND_LESS, pointer: str | None = None, limit: float = inf
) -> None:
    """The next step takes up to `size` bytes, beside those that are held."""
    check(size, advice, pointer, limit)
    if account := _account.get():
        account.claim(account.held + size)


def hold(size: float, advice: str = SEND_LESS, pointer: str | None = None) -> None:
    """Like `need`, for bytes that stay taken until the stage or the request ends."""
    if account := _account.get():
        need(size, advice, pointer)
        account.held += size


def release(size: float) -> None:
    if account := _account.get():
        account.held -= size


@contextmanager
def borrowing(size: float) -> Iterator[None]:
    """Like `hold`, until this block ends. What the block itself holds stays held."""
    hold(size)
    try:
        yield
    finally:
        release(size)
