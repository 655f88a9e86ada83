"""Connections to SQLite or PostgreSQL, whose tables are brought up to date on first use."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import sqlalchemy as sa

from foldwise.errors import UnavailableError
from foldwise.server.storage import schema
from foldwise.server.storage.breaker import Breaker

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class Database(ABC):
    """Safe to share among threads. It connects only when used, so it recovers by itself."""

    now: sa.ColumnElement[float]

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._is_current = False
        self.breaker = Breaker("database", self._probe)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._outage_reported():
            self._migrate_once()
            with self._connect() as connection:
                yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, which is on disk when the block ends."""
        with self._outage_reported():
            self._migrate_once()
            with self._transaction() as connection:
                yield connection

    def freeing(self, change: Callable[[sa.Connection], Result]) -> Result:
        """Like `writing`, for a change that frees space, and so must work on a full disk."""
        with self.writing() as connection:
            return change(connection)

    def make_room_to_start(self) -> None:  # noqa: B027
        """A server needs a few temporary files, and their disk may be this database's, and full."""

    def check(self) -> None:
        """Raise `UnavailableError` if nothing could be written just now."""
        with self.writing():
            pass

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def lock(self, connection: sa.Connection, name: str) -> None:
        """Hold off every other transaction that locks this name, until this one ends."""

    @abstractmethod
    def _connect(self) -> sa.Connection: ...

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def _as_outage(self, error: sa.exc.DBAPIError) -> UnavailableError | None:
        """What to tell callers, unless the fault is Foldwise's own."""

    def _probe(self) -> None:
        with self._connect() as connection:  # A pooler accepts it, whatever stands behind.
            connection.execute(sa.select(1))

    def _migrate_once(self) -> None:
        if self._is_current:
            return
        with self._connect() as connection:
            is_current = schema.is_current(connection)
        if not is_current:
            with self._transaction() as connection:
                self.lock(connection, "migration")
                if not schema.is_current(connection):
                    self._upgrade(connection)
        self._is_current = True

    def _upgrade(self, connection: sa.Connection) -> None:
        schema.upgrade(connection)

    @contextmanager
    def _outage_reported(self) -> Iterator[None]:
        with self.breaker.guarding():
            try:
                yield
            except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
                outage = (
                    self._as_outage(error)
                    if isinstance(error, sa.exc.DBAPIError)
                    else unavailable()
                )
                if outage is None:
                    raise
                logger.warning("The database is unavailable: %s", error.__cause__ or error)
                raise outage from error


def unavailable(state: str = "unavailable") -> UnavailableError:
    return UnavailableError("database_unavailable", f"The database is {state}. Try again shortly.")
