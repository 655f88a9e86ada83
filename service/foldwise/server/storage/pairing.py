"""Whether the blob store is this database's, and not an unmounted folder or a mistyped prefix.

The database names a mark, which is an empty blob. Where that is absent, a blob that cannot be
found is not lost, and nothing may be written or counted as removed.
"""

import logging
from contextlib import suppress

import sqlalchemy as sa

from foldwise.errors import UnavailableError
from foldwise.server.storage.backends import Backend
from foldwise.server.storage.database import Database
from foldwise.server.storage.disk import FullError
from foldwise.server.storage.ids import new_id
from foldwise.server.storage.tables import blob_store, blobs

_NEWEST_KEYS = sa.select(blobs.c.key).order_by(blobs.c.key.desc()).limit(16)
_log = logging.getLogger(__name__)


def check_pairing(database: Database, backend: Backend) -> None:
    """Raise `UnavailableError` unless the store has the mark, or can safely be given one."""
    with database.reading() as connection:
        mark = connection.execute(sa.select(blob_store.c.mark)).scalar_one()
    if _has(backend, mark):
        return
    # A full disk takes no mark, but must still be read and deleted from.
    with suppress(FullError), database.writing() as connection:
        database.lock(connection, "pairing")
        known = connection.execute(blob_store.select()).one()
        if known.mark != mark and _has(backend, known.mark):  # Another process has just made it.
            return
        # A store from before there were marks is known by its blobs. With no blobs, any will do.
        keys = connection.scalars(_NEWEST_KEYS).all()
        if keys and (known.is_marked or not any(_has(backend, key) for key in keys)):
            raise _mismatch(known.mark)
        mark = f"store-{new_id()}"  # A new one, so that no store that was marked earlier passes.
        backend.put(mark, b"")
        connection.execute(blob_store.update().values(mark=mark, is_marked=True))


def _has(backend: Backend, key: str) -> bool:
    try:
        next(backend.chunks(key), None)
    except FileNotFoundError:
        return False
    return True


def _mismatch(mark: str) -> UnavailableError:
    detail = (
        "The blob store is not the one that this database was used with. Mount its folder, or "
        "correct FOLDWISE_BLOB_URL. If it is lost for good, put an empty file or object named "
        f"{mark} in the new one."
    )
    _log.error(detail)
    return UnavailableError("wrong_blob_store", detail)
