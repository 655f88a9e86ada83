"""Blobs that stay in step with their records, whenever the process dies.

A blob is listed in `loose_blobs` before it is written. The transaction that adds its record takes
it off that list, and the one that deletes its record puts it back. So every blob is either owned
or listed, and the sweep removes only what is listed: it never judges a blob by the absence of a
record, which would empty a good bucket the day it met the wrong database.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from foldwise.errors import UnavailableError
from foldwise.server.storage.backends import Backend, Content
from foldwise.server.storage.database import Database
from foldwise.server.storage.ids import new_id
from foldwise.server.storage.tables import UNFINISHED, job_inputs, loose_blobs

WRITE_SECONDS = 3600.0  # A blob still without its record after this long is an orphan.
_DISCARDED = 0.0


class Blobs:
    def __init__(self, database: Database, backend: Backend) -> None:
        self._database = database
        self._backend = backend

    @contextmanager
    def written(self, content: Content) -> Iterator[str]:
        """Write a blob, and give its key. It is removed unless the block gives it a record."""
        key = new_id()
        with self._database.writing() as connection:
            deadline = self._database.now + WRITE_SECONDS
            connection.execute(loose_blobs.insert().values(key=key, remove_after=deadline))
        try:
            self._backend.put(key, content)
            yield key
        except BaseException:
            with suppress(UnavailableError):  # Then the sweep will come for it.
                self._remove(loose_blobs.c.key == key)
            raise

    def keep(self, connection: sa.Connection, key: str) -> None:
        """Call this in the transaction that adds the blob's record."""
        listed = (loose_blobs.c.key == key) & (loose_blobs.c.remove_after != _DISCARDED)
        if not connection.execute(loose_blobs.delete().where(listed)).rowcount:
            raise UnavailableError("write_expired", "Storing took too long. Try again.")

    def discard(self, connection: sa.Connection, key: str) -> None:
        """Call this in the transaction that deletes the blob's record, and `remove` after it."""
        connection.execute(loose_blobs.insert().values(key=key, remove_after=_DISCARDED))

    def remove(self, keys: Iterable[str | None]) -> None:
        """Remove those of these blobs that are discarded, and that no unfinished job reads."""
        with suppress(UnavailableError):  # Then the sweep will come for them.
            named = loose_blobs.c.key.in_([key for key in keys if key])
            self._remove(named & (loose_blobs.c.remove_after == _DISCARDED))

    def sweep(self) -> None:
        """Finish the removals, and undo the writes, that were cut short."""
        self._remove(loose_blobs.c.remove_after < self._database.now)

    def read(self, key: str) -> memoryview:
        try:
            return self._backend.get(key)
        except FileNotFoundError as error:
            detail = (
                "The stored bytes are not in the blob store. Unless they were deleted just now, "
                "check that every replica has the same FOLDWISE_BLOB_URL."
            )
            raise UnavailableError("blob_missing", detail) from error

    def _remove(self, which: sa.ColumnElement[bool]) -> None:
        unread = (
            loose_blobs.c.key.not_in(sa.select(blob).where(UNFINISHED, blob.is_not(None)))
            for blob in job_inputs
        )
        # Marked first, so that a slow writer cannot `keep` a blob whose bytes are about to go.
        mark = loose_blobs.update().where(which, *unread).values(remove_after=_DISCARDED)
        with self._database.writing() as connection:
            keys = connection.scalars(mark.returning(loose_blobs.c.key)).all()
        for key in keys:
            self._backend.remove(key)
            with self._database.writing() as connection:
                connection.execute(loose_blobs.delete().where(loose_blobs.c.key == key))
