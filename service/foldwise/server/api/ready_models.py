"""The stored models that the server process keeps ready, and how it learns that one has gone."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from foldwise.errors import FoldwiseError
from foldwise.ingest.lone_row import RowReader
from foldwise.model.ready import ReadyModel
from foldwise.operations.predict import predict_features
from foldwise.schemas.predictions import PredictionSpec
from foldwise.server.compute.messages import Call
from foldwise.server.compute.scheduler import Scheduler
from foldwise.server.settings import Settings
from foldwise.server.storage.store import Store

_BRIEF_SECONDS = 0.001  # The longest that a prediction's arithmetic may hold up the event loop.
# Another replica may delete a model. A check starts early, so that no busy caller waits for one.
_CHECK_SECONDS, _TRUST_SECONDS = 1, 3
_ENTRY_BYTES = 2**12

Key = tuple[str, str]  # The owner, and the model's id.


class Kept(NamedTuple):
    model: ReadyModel
    reader: RowReader


@dataclass
class _Entry:
    kept: Kept | None = None  # None if it is too large or too slow to keep.
    size: int = _ENTRY_BYTES
    seen_at: float = -math.inf  # When the database last held it.
    check: asyncio.Task[None] | None = None


class ReadyModels:
    """For the event loop's thread alone."""

    def __init__(self, settings: Settings, store: Store, scheduler: Scheduler) -> None:
        self._store, self._scheduler = store, scheduler
        room = settings.model_cache_bytes + _ENTRY_BYTES
        self._entries: LRUCache[Key, _Entry] = LRUCache(room, lambda entry: entry.size)

    async def find(self, owner: str, model_id: str) -> Kept | None:
        """None if a worker must answer, or say why it cannot."""
        if (entry := self._entries.get(key := (owner, model_id))) is None:
            entry = self._entries[key] = _Entry()
            entry.check = asyncio.create_task(self._refresh(key, entry, is_new=True))
        age = time.monotonic() - entry.seen_at
        if age >= _CHECK_SECONDS and entry.check is None:
            entry.check = asyncio.create_task(self._refresh(key, entry, is_new=False))
        if age >= _TRUST_SECONDS and entry.check:
            is_done, _ = await asyncio.wait([entry.check], timeout=_TRUST_SECONDS)
            return entry.kept if is_done and self._entries.get(key) is entry else None
        return entry.kept

    def forget(self, owner: str, model_id: str) -> None:
        self._entries.pop((owner, model_id), None)

    async def _refresh(self, key: Key, entry: _Entry, *, is_new: bool) -> None:
        began, is_there = time.monotonic(), False
        try:
            with suppress(FoldwiseError):
                if is_new:
                    await self._load(key, entry)
                else:
                    await asyncio.to_thread(self._store.check_model, *key)
                entry.seen_at, is_there = began, True
        finally:
            entry.check = None
            if self._entries.get(key) is entry:  # Or it was deleted meanwhile.
                self.forget(*key)
                if is_there:
                    self._entries[key] = entry  # At its true size.

    async def _load(self, key: Key, entry: _Entry) -> None:
        """In a worker, since parsing a large document would hold up every request."""
        owner, model_id = key
        call = Call(
            "foldwise.server.tasks.stored_models:load_if_brief",
            (owner, model_id, _BRIEF_SECONDS, self._store.hung()),
        )
        if loaded := await self._scheduler.run(call, owner):
            entry.kept = await asyncio.to_thread(_warmed, loaded.model)
            entry.size = max(loaded.size, _ENTRY_BYTES)


def _warmed(model: ReadyModel) -> Kept:
    """A first prediction loads its compiled loops, which would hold up the event loop."""
    reader = RowReader(model.document)
    predict_features(PredictionSpec(model_id=""), model, reader.empty_row())
    return Kept(model, reader)
