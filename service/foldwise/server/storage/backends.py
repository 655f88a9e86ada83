"""Where blobs lie: a folder or a bucket. A `put` is whole and durable when it returns."""

import logging
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from foldwise.errors import UnavailableError

logger = logging.getLogger(__name__)

Content = bytes | bytearray | memoryview

_LARGEST_SINGLE_PUT = 2**30  # A multipart upload that is cut off leaves parts that no key names.


class Backend(Protocol):
    def put(self, key: str, content: Content) -> None: ...

    def get(self, key: str) -> memoryview:
        """The blob, read-only. `FileNotFoundError` if there is none."""

    def remove(self, key: str) -> None:
        """Remove the blob and whatever an interrupted `put` left of it, if anything."""


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def put(self, key: str, content: Content) -> None:
        with _outage_reported():
            self._create()
            LocalStore(self._path).put(key, content, use_multipart=False)
            # obstore renames the finished file into place, but syncs neither it nor its name.
            _sync(self._path / key)
            _sync(self._path)

    def get(self, key: str) -> memoryview:
        with (self._path / key).open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def remove(self, key: str) -> None:
        with _outage_reported():
            # obstore stages a key's first `put` as `key#1`, which it neither lists nor deletes.
            for name in (f"{key}#1", key):
                (self._path / name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                _sync(self._path)

    def _create(self) -> None:
        if not self._path.exists():
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            _sync(self._path.parent)


class Bucket:
    """Credentials, region and endpoint come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        # Not by `client_options`, which would silence all the others, such as AWS_ALLOW_HTTP.
        os.environ.setdefault("AWS_TIMEOUT", "5m")
        self._store = from_url(
            url,
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )

    def put(self, key: str, content: Content) -> None:
        with _outage_reported():
            self._store.put(key, content, use_multipart=len(content) > _LARGEST_SINGLE_PUT)

    def get(self, key: str) -> memoryview:
        with _outage_reported((BaseError,)):
            return memoryview(self._store.get(key).bytes())

    def remove(self, key: str) -> None:
        with _outage_reported(), suppress(FileNotFoundError):
            self._store.delete(key)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _outage_reported(kinds: tuple[type[Exception], ...] = (BaseError, OSError)) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        logger.warning("The blob store is unavailable: %s", str(error).partition("\n")[0])
        detail = "The blob store is unavailable or full. Try again shortly."
        raise UnavailableError("blob_store_unavailable", detail) from error
