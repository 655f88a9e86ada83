"""A fixed number of warm workers, each replaced as soon as it ends."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from foldwise.server.compute.messages import Call, UnstartedError
from foldwise.server.compute.worker import Listener, Worker
from foldwise.server.settings import Settings

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class Pool:
    """Pebble polls its queue ten times a second, and AnyIO starts each replacement cold."""

    def __init__(self, settings: Settings, size: int, niceness: int = 0) -> None:
        self._settings = settings
        self.size = size
        self._niceness = niceness
        self._idle: asyncio.LifoQueue[Worker] = asyncio.LifoQueue()  # The last used is warmest.
        self.alive = 0
        self.replaced = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Entered once every worker is warm."""
        starts = [asyncio.create_task(self._start()) for _ in range(self.size)]
        keepers = [asyncio.create_task(self._keep(start)) for start in starts]
        try:
            await asyncio.gather(*starts)
            yield
        finally:
            for keeper in keepers:
                keeper.cancel()
            await asyncio.gather(*keepers, return_exceptions=True)

    async def run(self, call: Call, listener: Listener = lambda message: True) -> Any:
        """The task's result, from the next idle worker. Cancelling this kills that worker."""
        while True:
            worker = await self._idle.get()
            try:
                return await worker.run(call, listener)
            except UnstartedError:
                continue
            finally:
                if not worker.ended.is_set():
                    self._idle.put_nowait(worker)

    async def _start(self) -> Worker:
        worker = await Worker.start(self._settings, self._niceness)
        try:
            await worker.run(Call("foldwise.server.compute.worker_main:prepare"))
        except Exception:
            worker.kill()
            raise
        return worker

    async def _keep(self, start: Awaitable[Worker]) -> None:
        worker = await start
        while True:
            self._idle.put_nowait(worker)
            self.alive += 1
            try:
                await worker.ended.wait()
            finally:
                self.alive -= 1
                worker.kill()
            self.replaced += 1
            _log.info("replacing a worker")
            worker = await self._start_at_last()

    async def _start_at_last(self) -> Worker:
        while True:
            try:
                return await self._start()
            except Exception:
                _log.exception("a worker could not start")
                await asyncio.sleep(_RETRY_SECONDS)
