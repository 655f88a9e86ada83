"""How much each owner may store."""

import sqlalchemy as sa

from foldwise.errors import TooLargeError
from foldwise.schemas.stored import Usage
from foldwise.server.settings import Settings
from foldwise.server.storage.backends import Backend
from foldwise.server.storage.database import Database
from foldwise.server.storage.tables import UNFINISHED, blobs, jobs

LEAST_CHARGE = 4096  # However small, a blob takes a block and a record.
_IN_A_BUCKET = 100 * 2**30


class Quota:
    def __init__(self, settings: Settings, database: Database, backend: Backend) -> None:
        self._settings = settings
        self._database = database
        self._backend = backend

    def usage(self, owner: str) -> Usage:
        with self._database.reading() as connection:
            held = _held(connection, owner)
        return Usage(owner=owner, stored_bytes=held, max_stored_bytes=self._limit(held))

    def check(self, connection: sa.Connection, owner: str, size: int = 0) -> None:
        """Call this in the transaction that takes the bytes, so that no two take the same room."""
        if not (self._settings.max_stored_bytes or self._settings.is_shared):
            return
        self._database.lock(connection, f"quota {owner}")
        held = _held(connection, owner)
        limit = self._limit(held)
        if limit is not None and held + size > limit:
            more = f", and this needs {size:,} more" if size else ""
            detail = (
                f"Your key may store {limit:,} bytes (max_stored_bytes). It has {held:,}{more}. "
                "Delete datasets, models or jobs, or raise FOLDWISE_MAX_STORED_BYTES."
            )
            raise TooLargeError("quota_exceeded", detail)

    def _limit(self, held: int) -> int | None:
        """By default, an owner with others to think of leaves as much free as it holds."""
        if self._settings.max_stored_bytes or not self._settings.is_shared:
            return self._settings.max_stored_bytes
        room = self._backend.room()
        return _IN_A_BUCKET if room is None else (held + room) // 2


def _held(connection: sa.Connection, owner: str) -> int:
    charge = sa.case((blobs.c.size_bytes > LEAST_CHARGE, blobs.c.size_bytes), else_=LEAST_CHARGE)
    in_blobs = sa.select(sa.func.sum(charge)).where(blobs.c.owner == owner)
    in_queue = sa.select(sa.func.sum(sa.func.length(jobs.c.spec))).where(
        jobs.c.owner == owner, UNFINISHED
    )
    return sum(int(connection.scalar(query) or 0) for query in (in_blobs, in_queue))
