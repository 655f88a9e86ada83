"""The keys that are valid now: those in the environment, and those in a file that may change."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from foldwise.errors import UnusableError
from foldwise.server.keys import digest, owners_by_digest
from foldwise.server.settings import Settings

_LOOK_SECONDS = 0.5
_COMMENT = re.compile(r"(^|[\s,])#.*")
_log = logging.getLogger(__name__)


class Keyring:
    def __init__(self, settings: Settings) -> None:
        self._fixed = [key.get_secret_value() for key in settings.api_keys]
        self._file = settings.api_keys_file
        self._owners = owners_by_digest(self._fixed)
        if self._file and (fault := self._load(_look_at(self._file))):
            raise UnusableError("invalid_setting", fault)

    def owner(self, key: bytes) -> str | None:
        """Digests are compared, so the time taken tells nothing about a key."""
        return self._owners.get(digest(key))

    @asynccontextmanager
    async def following_its_file(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._follow(self._file))] if self._file else []
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    async def _follow(self, file: Path) -> None:
        last = self._loaded
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            before, last = last, _look_at(file)
            if before == last != self._loaded:  # Seen twice, so that it is not half written.
                if fault := self._load(last):
                    _log.error("%s The keys stay as they were.", fault)
                else:
                    _log.info("keys changed", extra={"fields": {"keys": len(self._owners)}})

    def _load(self, text: str | None) -> str | None:
        """Use these keys, or say what is wrong with them."""
        self._loaded = text
        if text is None:
            return "FOLDWISE_API_KEYS_FILE cannot be read as UTF-8 text."
        lines = [_COMMENT.sub("", line) for line in text.splitlines()]
        entries = filter(None, map(str.strip, ",".join(lines).split(",")))
        try:
            self._owners = owners_by_digest([*entries, *self._fixed])
        except ValueError as error:
            return f"FOLDWISE_API_KEYS_FILE: {error}."
        return None


def _look_at(file: Path) -> str | None:
    try:
        return file.read_text("utf-8-sig")
    except (OSError, UnicodeError):
        return None
