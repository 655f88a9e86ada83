"""Whether a blob is still what was stored."""

from collections.abc import Callable, Iterable, Iterator

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

from foldwise.errors import FoldwiseError
from foldwise.ingest.stored_table import load_table
from foldwise.server.storage.backends import Content


class LostError(FoldwiseError):
    """Stored bytes are damaged or gone. Asking again will not help."""


def checksum(content: Content) -> str:
    """Against accidents, not forgery. It runs as fast as memory is read."""
    return xxh3_128_hexdigest(content)


def checked(
    chunks: Iterable[bytes], expected: str, error: Callable[[], LostError]
) -> Iterator[bytes]:
    """The same chunks, and after the last an error unless they have this checksum."""
    running = xxh3_128()
    for chunk in chunks:
        running.update(chunk)
        yield chunk
    if running.hexdigest() != expected:
        raise error()


def looks_whole(content: memoryview, size: int | None) -> bool:
    """For a blob from before checksums: whether it is a whole page, JSON document or table."""
    if size not in (None, len(content)):
        return False
    opening = bytes(content[:1])
    try:
        if opening == b"<":
            page = bytes(content)
            return page.rstrip().endswith(b"</html>") and bytes(512) not in page
        if opening == b"{":
            msgspec.json.decode(content, type=msgspec.Raw)
        else:
            load_table(content)
    except (ValueError, msgspec.DecodeError):
        return False
    return True
