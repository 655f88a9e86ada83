"""Brings a selection's observations to each Dask worker once, and drops them when it ends.

Units do not depend on them in Dask's sense. If they did, Dask would pile a short list of units on
the workers that hold a copy, and take the copy from any worker that idles for a moment.
"""

import asyncio
import io
import mmap
import pickle
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from distributed import Reschedule, Worker
from distributed.utils_comm import gather_from_workers

from foldwise.server.compute.spool import Spool

_REVIEW_SECONDS = 1


def pack(observations: object) -> list[bytes]:
    """A pickle, and then each of its arrays."""
    arrays: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(observations, 5, buffer_callback=arrays.append)
    return [pickled, *(bytes(array.raw()) for array in arrays)]


def unpack(parts: Sequence[Spool]) -> Any:
    """Large arrays are mapped, so that a worker's children all share one copy."""
    pickled, *arrays = map(_private_view, parts)
    return pickle.loads(pickled, buffers=arrays)


def dump_unit(unit: object, observations: object) -> bytes:
    """Without the observations that it refers to, which `channel.Unpickler` puts back."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            return 0 if part is observations else None

    Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(unit)
    return file.getvalue()


def _private_view(spool: Spool) -> bytearray | mmap.mmap:
    """Writable, since numba compiles apart for arrays that are not; pages are copied if written."""
    if spool.file is None:
        return bytearray(spool.view())
    return mmap.mmap(spool.file.fileno(), 0, access=mmap.ACCESS_COPY)


class HeldObservations:
    """One worker's copies, by the Dask key of the original. Use it on the worker's event loop."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._held: dict[str, list[Spool]] = {}
        self._fetching = asyncio.Lock()

    async def get(self, key: str) -> list[Spool]:
        async with self._fetching:
            if key not in self._held:
                self._held[key] = await self._fetch(key)
            return self._held[key]

    async def keep_dropping_unwanted(self) -> None:
        while True:
            await asyncio.sleep(_REVIEW_SECONDS)
            if self._held:
                with suppress(OSError):
                    for key, holders in (await self._holders(*self._held)).items():
                        if not holders:
                            del self._held[key]

    async def _fetch(self, key: str) -> list[Spool]:
        fetched, *_ = await gather_from_workers(await self._holders(key), self._worker.rpc)
        if key not in fetched:  # Its holder died. Make way for the task that restores it.
            await asyncio.sleep(0.1)
            raise Reschedule
        parts: Any = fetched[key]
        return [await asyncio.to_thread(Spool, part) for part in parts]

    async def _holders(self, *keys: str) -> Any:
        return await self._worker.scheduler.who_has(keys=keys)
