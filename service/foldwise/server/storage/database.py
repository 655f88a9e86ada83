"""Connections to SQLite or PostgreSQL, whose tables are brought up to date on first use."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import sqlalchemy as sa

from foldwise.errors import UnavailableError
from foldwise.server.storage.tables import REVISION

logger = logging.getLogger(__name__)

_MIGRATION_LOCK = int.from_bytes(b"foldwise")
_POSTGRESQL_DEFAULTS = {  # A lost server or a frozen replica must not hold anyone for long.
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "tcp_user_timeout": "5000",
    "options": "-c idle_in_transaction_session_timeout=10s",
}


class Database:
    """Safe to share among threads. It connects only when used, so it recovers by itself."""

    def __init__(self, url: sa.URL) -> None:
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._is_current = False
        if self._is_sqlite:
            self._engine = _sqlite_engine(url)
            self.now = (sa.func.julianday("now", type_=sa.Double) - 2440587.5) * 86400.0
        else:
            url = url.set(query={**_POSTGRESQL_DEFAULTS, **url.query})
            self._engine = sa.create_engine(
                url, pool_pre_ping=True, pool_timeout=5, hide_parameters=True
            )
            self.now = sa.func.date_part("epoch", sa.func.now(), type_=sa.Double) + 0.0

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with _outage_reported():
            self._migrate_once()
            with self._engine.connect() as connection:
                yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, which is on disk when the block ends."""
        with _outage_reported():
            self._migrate_once()
            with self._transaction() as connection:
                yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            if self._is_sqlite:  # It has no row locks, so writers take turns from the start.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _migrate_once(self) -> None:
        if self._is_current:
            return
        if self._is_sqlite:
            _create_sqlite_file(Path(self._engine.url.database or ""))
        with self._transaction() as connection:
            if not self._is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            revision = _revision(connection)
            if revision > REVISION:
                detail = "The database was written by a newer Foldwise. Upgrade this server."
                raise UnavailableError("database_too_new", detail)
            if revision < REVISION:
                _upgrade(connection)
        self._is_current = True


@contextmanager
def _outage_reported() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError, OSError) as error:
        logger.warning("The database is unavailable: %s", error.__cause__ or error)
        detail = "The database is unavailable. Try again shortly."
        raise UnavailableError("database_unavailable", detail) from error


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": 10}, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")

    return engine


def _create_sqlite_file(path: Path) -> None:
    """Let the file appear already in WAL mode: processes that switch to it together can fail."""
    if path.exists():
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent) as draft:
        with closing(sqlite3.connect(draft.name)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
        with suppress(FileExistsError):
            os.link(draft.name, path)


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config  # Slow to import, and needed once for each release.

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "foldwise.server.storage:migrations")
    command.upgrade(alembic, REVISION)
