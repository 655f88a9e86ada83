"""Bytes on their way between processes: in memory while few, then in a file with no name.

Having no name, the file is gone as soon as the last process closes it, however that one ends.
"""

import mmap
import os
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from foldwise.errors import UnavailableError

INLINE_BYTES = 128 * 2**10
_CHUNK_BYTES = 2**20


class Spool:
    """Written once, then read. A `Channel` sends its file as a descriptor, copying nothing."""

    def __init__(self, content: bytes = b"") -> None:
        self.size = 0
        self.file: BinaryIO | None = None
        self._held = b""
        self.write(content)

    @classmethod
    def from_descriptor(cls, descriptor: int) -> "Spool":
        spool = cls()
        spool.file = os.fdopen(descriptor, "rb", buffering=0)
        spool.size = os.fstat(descriptor).st_size
        return spool

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size <= INLINE_BYTES:
            self._held += chunk
            return
        chunk, self._held = self._held + chunk, b""
        try:
            self.file = self.file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            while chunk:
                chunk = chunk[self.file.write(chunk) :]
        except OSError:
            detail = "The server's temporary folder has no room just now. Try again shortly."
            raise UnavailableError("no_room", detail) from None

    def view(self) -> bytes | mmap.mmap:
        if self.file is None:
            return self._held
        return mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)

    def chunks(self) -> Iterator[bytes]:
        if self.file is None:
            yield self._held
            return
        for start in range(0, self.size, _CHUNK_BYTES):
            yield os.pread(self.file.fileno(), _CHUNK_BYTES, start)

    def close(self) -> None:
        if self.file is not None:
            self.file.close()

    __del__ = close
