"""The database as a file."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import sqlalchemy as sa

from foldwise.errors import UnavailableError, UnusableError
from foldwise.server.storage import disk
from foldwise.server.storage.database import Database, Result, unavailable

# Frequent checkpoints keep the log short, so that it is reused where it could not grow.
_PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 100"
# A file could not grow. Under a user's disk quota, that is all there is to go by.
_NO_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class SQLite(Database):
    now = (sa.func.julianday("now", type_=sa.Double) - 2440587.5) * 86400.0

    def __init__(self, url: sa.URL) -> None:
        if sqlite3.sqlite_version_info < (3, 35):  # For RETURNING.
            detail = (
                f"Foldwise needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}"
                ". Use a newer Python or the Docker image, or PostgreSQL by FOLDWISE_DATABASE_URL."
            )
            raise UnusableError("invalid_setting", detail)
        super().__init__(sa.create_engine(url, connect_args={"timeout": 10}, hide_parameters=True))
        self._path = Path(url.database or "")
        self._reserve = disk.Reserve(self._path.with_name(f"{self._path.name}-reserve"))

        @sa.event.listens_for(self._engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.executescript(_PRAGMAS)

    def freeing(self, change: Callable[[sa.Connection], Result]) -> Result:
        while True:
            try:
                result = super().freeing(change)
            except disk.FullError:
                if not self._reserve.spend():
                    raise
            else:
                self._reserve.refill()
                return result

    def make_room_to_start(self) -> None:
        with suppress(OSError):
            while disk.is_exhausted(self._path.parent) and self._reserve.spend():
                pass

    def check(self) -> None:
        super().check()
        disk.check_room(self._path.parent)

    def lock(self, connection: sa.Connection, name: str) -> None:
        """Writers take turns already."""

    def _connect(self) -> sa.Connection:
        if not self._is_current:
            self._create_file()
        while True:
            try:
                return self._engine.connect()
            except sa.exc.OperationalError as error:  # The first one makes the log and its index.
                if not (self._lacks_space(error) and self._reserve.spend()):
                    raise

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._connect() as connection, connection.begin():
            # It has no row locks, so writers take turns from the start.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _as_outage(self, error: sa.exc.DBAPIError) -> UnavailableError | None:
        if not isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError):
            return None
        return disk.FullError() if self._lacks_space(error) else unavailable()

    def _upgrade(self, connection: sa.Connection) -> None:
        super()._upgrade(connection)
        self._reserve.refill()

    def _lacks_space(self, error: sa.exc.DBAPIError) -> bool:
        code = getattr(error.orig, "sqlite_errorcode", None)
        out_of_inodes = code == sqlite3.SQLITE_CANTOPEN and disk.is_exhausted(self._path.parent)
        return code in _NO_SPACE or out_of_inodes

    def _create_file(self) -> None:
        """Let it appear already in WAL mode: processes that switch to it together can fail."""
        if self._path.exists():
            return
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=self._path.parent) as draft:
            try:
                with closing(sqlite3.connect(draft.name)) as connection:
                    connection.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                raise OSError(error) from None
            with suppress(FileExistsError):
                os.link(draft.name, self._path)
