"""The database as a server. Nothing is kept in a session, so that a pooler may stand between."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa

from foldwise.errors import UnavailableError
from foldwise.server.storage import schema
from foldwise.server.storage.database import Database, unavailable

Exchange = Generator[Any, Any, Any]

_PATIENCE_SECONDS = 4  # For a connection, and for each answer.
_MIGRATION_SECONDS = 600
_DEFAULTS = {"connect_timeout": str(_PATIENCE_SECONDS)}
# So that a frozen replica does not hold its locks for long.
_BEGIN = sa.text(
    "SELECT current_setting('transaction_read_only') = 'on',"
    " set_config('idle_in_transaction_session_timeout', '10s', true)"
)


class _SilenceError(psycopg.OperationalError):
    pass


class _Impatient(psycopg.Connection[Any]):
    """A frozen server enforces no `statement_timeout`, and its kernel still answers keepalives."""

    patience: float = _PATIENCE_SECONDS

    def wait(self, gen: Exchange, *args: Any, **options: Any) -> Any:
        return super().wait(self._timed(gen), *args, **options)

    def _timed(self, exchange: Exchange) -> Exchange:
        """psycopg resumes this when the socket is ready, and ten times a second when it is not."""
        last_heard = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    last_heard = time.monotonic()
                elif time.monotonic() - last_heard > self.patience:
                    self.pgconn.finish()
                    raise _SilenceError(f"no answer within {self.patience} seconds")
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value


class PostgreSQL(Database):
    now = sa.func.date_part("epoch", sa.func.now(), type_=sa.Double) + 0.0

    def __init__(self, url: sa.URL) -> None:
        url = url.set(query={**_DEFAULTS, **url.query})
        super().__init__(
            sa.create_engine(
                url, pool_pre_ping=True, pool_timeout=_PATIENCE_SECONDS, hide_parameters=True
            )
        )

        @sa.event.listens_for(self._engine, "do_connect")
        def connect(_: object, __: object, ___: object, options: dict[str, Any]) -> _Impatient:
            if "," in options.get("host", ""):
                options = {"target_session_attrs": "read-write", **options}
            return _Impatient.connect(**options, prepare_threshold=None)

        @sa.event.listens_for(self._engine, "handle_error")
        def wait_only_once(context: sa.engine.ExceptionContext) -> None:
            if context.is_pre_ping and isinstance(context.original_exception, _SilenceError):
                context.is_disconnect = False  # Or the pool would reconnect, and wait again.

    def lock(self, connection: sa.Connection, name: str) -> None:
        number = sa.func.hashtextextended(f"foldwise {name}", 0)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(number)))

    def _connect(self) -> sa.Connection:
        return self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        for _ in range(2):  # Old connections may lead to a demoted server, and new ones not.
            with self._engine.begin() as connection:
                if not connection.scalar(_BEGIN):
                    yield connection
                    return
            self._engine.dispose()
        raise unavailable("read-only")

    def _as_outage(self, error: sa.exc.DBAPIError) -> UnavailableError | None:
        is_lost = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
        return unavailable() if is_lost or error.connection_invalidated else None

    def _upgrade(self, connection: sa.Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.patience = _MIGRATION_SECONDS
        try:
            schema.upgrade(connection)
        finally:
            del driver.patience
