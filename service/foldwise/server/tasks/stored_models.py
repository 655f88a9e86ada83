"""Stored models, parsed once by each worker. An id never changes what it stands for."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from cachetools import LRUCache

from foldwise import memory
from foldwise.model.document import ModelDocument
from foldwise.model.ready import ReadyModel
from foldwise.server.compute.worker_main import Link
from foldwise.server.settings import Settings
from foldwise.server.tasks.exchange import store_of

_WHILE_PARSED, _ONCE_READY = 10, 2  # Bytes of memory, at most, for each of its document.


class Loaded(NamedTuple):
    model: ReadyModel
    size: int


def load_model(link: Link, owner: str, model_id: str) -> Loaded:
    """The database is asked each time, since the model may be another's, or have been deleted."""
    store, known = store_of(link.settings), _known(link.settings)
    if loaded := known.get(model_id):
        store.check_model(owner, model_id)
        return loaded
    text = store.load_model(owner, model_id)
    memory.need(_WHILE_PARSED * len(text), "Use a smaller model")
    loaded = Loaded(ReadyModel(ModelDocument.model_validate_json(text)), _ONCE_READY * len(text))
    memory.hold(loaded.size)
    with suppress(ValueError):  # It is larger than the whole cache.
        known[model_id] = loaded
        link.cached_bytes = known.currsize
    return loaded


def load_if_brief(
    link: Link, owner: str, model_id: str, seconds: float, hung: tuple[str, ...]
) -> Loaded | None:
    """For the server process to keep, if one row takes no longer than this."""
    store_of(link.settings).avoid(hung)
    loaded = load_model(link, owner, model_id)
    fits = loaded.size <= link.settings.model_cache_bytes
    return loaded if fits and loaded.model.seconds_a_row < seconds else None


@cache
def _known(settings: Settings) -> LRUCache[str, Loaded]:
    return LRUCache(settings.model_cache_bytes, lambda loaded: loaded.size)
