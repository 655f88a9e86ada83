"""Where blobs lie: a folder or a bucket. A `put` is whole and durable when it returns."""

import asyncio
import logging
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import LocalStore, S3Store

from foldwise.errors import UnavailableError
from foldwise.server.storage import disk
from foldwise.server.storage.breaker import Breaker
from foldwise.server.storage.ids import new_id

logger = logging.getLogger(__name__)

Content = bytes | bytearray | memoryview

_LARGEST_SINGLE_PUT = 2**30  # A multipart upload that is cut off leaves parts that no key names.
_SILENT_SECONDS = 4
_CHUNK_BYTES = 2**20


class Backend(Protocol):
    @property
    def breaker(self) -> Breaker | None: ...

    def put(self, key: str, content: Content) -> None: ...

    def get(self, key: str, *, mapped: bool = False) -> memoryview:
        """The blob, read-only. `FileNotFoundError` if there is none.

        Only workers should ask for it `mapped`: a disk's fault in a mapping kills the process.
        """

    def chunks(self, key: str) -> Iterator[bytes]:
        """Like `get`, a little at a time."""

    def remove(self, key: str) -> None:
        """Remove the blob and whatever an interrupted `put` left of it, if anything."""

    def room(self) -> int | None:
        """How many more bytes fit, if that is known."""

    def check(self) -> None:
        """Raise `UnavailableError` if nothing could be stored just now."""


class Folder:
    breaker = None

    def __init__(self, path: Path) -> None:
        self._path = path

    def put(self, key: str, content: Content) -> None:
        with _outage_reported():
            disk.check_room(self._path, len(content))
            self._create()
            LocalStore(self._path).put(key, content, use_multipart=False)
            # obstore renames the finished file into place, but syncs neither it nor its name.
            _sync(self._path / key)
            _sync(self._path)

    def get(self, key: str, *, mapped: bool = False) -> memoryview:
        with _outage_reported(unless=FileNotFoundError), (self._path / key).open("rb") as file:
            if mapped and os.fstat(file.fileno()).st_size:  # An empty file cannot be mapped.
                return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return memoryview(file.read())

    def chunks(self, key: str) -> Iterator[bytes]:
        with _outage_reported(unless=FileNotFoundError), (self._path / key).open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    def remove(self, key: str) -> None:
        with _outage_reported():
            # obstore stages a key's first `put` as `key#1`, which it neither lists nor deletes.
            for name in (f"{key}#1", key):
                (self._path / name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                _sync(self._path)

    def room(self) -> int | None:
        with _outage_reported():
            return disk.room(self._path)

    def check(self) -> None:
        with _outage_reported():
            disk.check_room(self._path)
            self._create()
            if not os.access(self._path, os.W_OK):
                raise PermissionError(f"{self._path} cannot be written to")

    def _create(self) -> None:
        if not self._path.exists():
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            _sync(self._path.parent)


class Bucket:
    """Credentials, region and endpoint come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        self._store = _client(url, AWS_TIMEOUT="5m", AWS_READ_TIMEOUT=f"{_SILENT_SECONDS}s")
        # To a read timeout, a long upload is one long silence.
        self._uploads = _client(url, AWS_TIMEOUT="5m")
        self.breaker = Breaker("blob store", self._probe)

    def put(self, key: str, content: Content) -> None:
        with self.breaker.guarding(), _outage_reported():
            asyncio.run(self._upload_while_answered(key, content))

    def get(self, key: str, *, mapped: bool = False) -> memoryview:
        with self._reading(key):
            return memoryview(self._store.get(key).bytes())

    def chunks(self, key: str) -> Iterator[bytes]:
        with self._reading(key):
            yield from map(bytes, self._store.get(key).stream(_CHUNK_BYTES))

    def remove(self, key: str) -> None:
        with self.breaker.guarding(), _outage_reported(), suppress(FileNotFoundError):
            self._store.delete(key)

    def room(self) -> None:
        return None

    def check(self) -> None:
        with self.breaker.guarding(), _outage_reported():
            self._probe()
            try:
                self._store.list_with_delimiter("probe")
            except (
                BaseError,
                OSError,
            ):  # A wrong bucket or wrong credentials; or no right to list.
                self._round_trip()

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        with self.breaker.guarding(), _outage_reported(unless=FileNotFoundError):
            try:
                yield
            except (FileNotFoundError, PermissionDeniedError):
                # A missing bucket is a 404 too; and to a role that may not list the bucket, a
                # missing object is a 403. So it is missing only if another can be read.
                self._round_trip()
                raise FileNotFoundError(key) from None

    async def _upload_while_answered(self, key: str, content: Content) -> None:
        multipart = len(content) > _LARGEST_SINGLE_PUT
        upload = asyncio.ensure_future(
            self._uploads.put_async(key, content, use_multipart=multipart)
        )
        while not (await asyncio.wait([upload], timeout=1))[0]:
            self._probe()  # The upload goes on meanwhile, on obstore's own threads.
        upload.result()

    def _probe(self) -> None:
        """Ask for what is not there. A role that may not list the bucket is told 403."""
        with suppress(FileNotFoundError, PermissionDeniedError):
            self._store.head("probe")

    def _round_trip(self) -> None:
        key = f"probe-{new_id()}"
        with _outage_reported():
            self._store.put(key, b"")
            try:
                self._store.head(key)
            finally:
                self._store.delete(key)


def _client(url: str, **defaults: str) -> S3Store:
    """By way of the environment: `client_options` would silence AWS_ALLOW_HTTP and the like."""
    unset = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        return S3Store.from_url(
            url,
            disable_bulk_delete=True,  # Some stores lack it, and their 404 passes for success.
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=2)},
        )
    finally:
        for name in unset:
            del os.environ[name]


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _outage_reported(unless: type[OSError] | tuple[()] = ()) -> Iterator[None]:
    try:
        yield
    except unless:
        raise
    except (BaseError, OSError) as error:
        logger.warning("The blob store is unavailable: %s", str(error).partition("\n")[0])
        detail = "The blob store is unavailable or full. Try again shortly."
        raise UnavailableError("blob_store_unavailable", detail) from error
