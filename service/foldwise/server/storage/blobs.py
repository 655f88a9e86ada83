"""Blobs that stay in step with their records, whenever the process dies.

A blob is listed in `loose_blobs` before it is written. The transaction that adds its record takes
it off that list, and the one that deletes its record puts it back. So every blob is either owned
or listed, and the sweep removes only what is listed: it never judges a blob by the absence of a
record, which would empty a good bucket the day it met the wrong database.

The table `blobs` holds each one's owner, size and checksum, for as long as its bytes may exist.
"""

import logging
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from foldwise import memory
from foldwise.errors import NotFoundError, UnavailableError
from foldwise.server.storage.backends import Backend, Content
from foldwise.server.storage.database import Database
from foldwise.server.storage.disk import FullError
from foldwise.server.storage.ids import new_id
from foldwise.server.storage.integrity import LostError, checked, checksum, looks_whole
from foldwise.server.storage.pairing import check_pairing
from foldwise.server.storage.quota import LEAST_CHARGE, Quota
from foldwise.server.storage.tables import UNFINISHED, blobs, job_inputs, loose_blobs

WRITE_SECONDS = 3600.0  # A blob still without its record after this long is an orphan.
_DISCARDED = 0.0
_DESCRIBE = sa.select(blobs).where(blobs.c.key == sa.bindparam("key"))
_UNREAD = [
    loose_blobs.c.key.not_in(sa.select(blob).where(UNFINISHED, blob.is_not(None)))
    for blob in job_inputs
]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stream:
    """A blob that is yet to be read. Damage shows only at its end, so use nothing before that."""

    size: int
    chunks: Generator[bytes]


class Blobs:
    def __init__(self, database: Database, backend: Backend, quota: Quota) -> None:
        self._database = database
        self._backend = backend
        self._quota = quota
        self._reading_whole = threading.Lock()

    @contextmanager
    def written(self, owner: str, content: Content, *, past_quota: bool = False) -> Iterator[str]:
        """Write a blob, and give its key. It is removed unless the block gives it a record."""
        key = new_id()
        entry = {"key": key, "owner": owner, "size_bytes": len(content)}
        describe = blobs.insert().values(**entry, checksum=checksum(content))
        check_pairing(self._database, self._backend)
        if self._backend.room() == 0:
            raise FullError
        with self._database.writing() as connection:
            if not past_quota:
                self._quota.check(connection, owner, max(len(content), LEAST_CHARGE))
            connection.execute(describe)
            deadline = self._database.now + WRITE_SECONDS
            connection.execute(loose_blobs.insert().values(key=key, remove_after=deadline))
        try:
            self._backend.put(key, content)
        except BaseException:
            # It stays listed, since a store that was frozen may yet carry out the write.
            with suppress(UnavailableError):
                self._backend.remove(key)
            with suppress(UnavailableError):
                self._database.freeing(partial(_forget, key, [blobs]))
            raise
        try:
            yield key
        except BaseException:
            self._remove_now(loose_blobs.c.key == key)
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
        named = loose_blobs.c.key.in_([key for key in keys if key])
        self._remove_now(named & (loose_blobs.c.remove_after == _DISCARDED))

    def sweep(self) -> Iterator[None]:
        """Finish the removals, and undo the writes, that were cut short: a blob at each step."""
        return self._remove(loose_blobs.c.remove_after < self._database.now)

    def read(self, key: str, item: str, *, mapped: bool = False) -> memoryview:
        """The bytes that were stored, or an error that calls them `item`."""
        entry = self._describe(key)
        memory.need((entry and entry.size_bytes) or 0)
        try:
            content = self._backend.get(key, mapped=mapped)
        except FileNotFoundError:
            raise self._missing(key, item) from None
        if entry and entry.checksum:
            if checksum(content) == entry.checksum:
                return content
        elif looks_whole(content, entry.size_bytes if entry else None):
            return content
        raise _damaged(key, item)

    def stream(self, key: str, item: str) -> Stream:
        """Like `read`, in little memory."""
        entry = self._describe(key)

        def chunks() -> Generator[bytes]:
            if not (entry and entry.checksum):  # Then it can be judged only whole.
                with self._reading_whole:
                    yield bytes(self.read(key, item))
                return
            try:
                stored = self._backend.chunks(key)
                yield from checked(stored, entry.checksum, partial(_damaged, key, item))
            except FileNotFoundError:
                raise self._missing(key, item) from None

        return Stream((entry and entry.size_bytes) or 0, chunks())

    def add_checksums(self) -> Iterator[None]:
        """To those stored before there were any, as they are now: a blob at each step."""
        lacking = blobs.c.checksum.is_(None)
        with self._database.reading() as connection:
            keys = connection.scalars(sa.select(blobs.c.key).where(lacking)).all()
        failure = None
        for key in keys:
            try:
                content = self.read(key, "A blob")
                found = {"size_bytes": len(content), "checksum": checksum(content)}
                with self._database.writing() as connection:
                    connection.execute(
                        blobs.update().where(blobs.c.key == key, lacking).values(found)
                    )
            except (LostError, NotFoundError):
                pass
            except Exception as error:  # Raised last, so that one blob holds up no other.
                check_pairing(self._database, self._backend)  # Unless none can be read.
                failure = error
            yield
        if failure:
            raise failure

    def _describe(self, key: str) -> sa.Row[Any] | None:
        with self._database.reading() as connection:
            return connection.execute(_DESCRIBE, {"key": key}).first()

    def _missing(self, key: str, item: str) -> Exception:
        check_pairing(self._database, self._backend)
        leaving = sa.exists().where(loose_blobs.c.key == key, *_UNREAD)
        with self._database.reading() as connection:
            if not connection.execute(_DESCRIBE.where(~leaving), {"key": key}).first():
                return NotFoundError("not_found", f"{item} was deleted just now.")
        return _lost("blob_missing", key, f"{item} is gone from the blob store.")

    def _remove_now(self, which: sa.ColumnElement[bool]) -> None:
        with suppress(UnavailableError):  # Then the sweep will come for them.
            for _ in self._remove(which):
                pass

    def _remove(self, which: sa.ColumnElement[bool]) -> Iterator[None]:
        # Marked first, so that a slow writer cannot `keep` a blob whose bytes are about to go.
        mark = loose_blobs.update().where(which, *_UNREAD).values(remove_after=_DISCARDED)
        marked = mark.returning(loose_blobs.c.key)
        for key in self._database.freeing(lambda connection: connection.scalars(marked).all()):
            check_pairing(self._database, self._backend)
            try:
                self._backend.remove(key)
            except UnavailableError:
                _log.warning("a delete failed, and will be retried", extra=_about(key))
            else:
                self._database.freeing(partial(_forget, key, [blobs, loose_blobs]))
            yield


def _forget(key: str, tables: Iterable[sa.Table], connection: sa.Connection) -> None:
    for table in tables:
        connection.execute(table.delete().where(table.c.key == key))


def _damaged(key: str, item: str) -> LostError:
    return _lost("blob_damaged", key, f"{item} is damaged: its bytes are not those stored.")


def _lost(code: str, key: str, cause: str) -> LostError:
    _log.error(code.replace("_", " "), extra=_about(key))
    return LostError(code, f"{cause} Restore blob {key} from a backup, or delete and resend it.")


def _about(key: str) -> dict[str, object]:
    return {"fields": {"blob": key}}
