"""Decides when each task runs, so that small requests never wait for large ones.

A request starts in the quickest lane that its size allows. If it then declares a higher cost, or
simply overstays while others wait, it moves to a slower lane: at once if there is room, and
otherwise by stopping and queueing there to run anew. Background tasks have workers of their own,
which the operating system serves last.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from foldwise.compute.lanes import ByteBudget, Lane
from foldwise.compute.messages import (
    QUICK_SECONDS,
    Costly,
    PostponedError,
    Progress,
    Settling,
    Task,
)
from foldwise.compute.pool import Pool
from foldwise.errors import DeadlineError
from foldwise.settings import Settings

_MEDIUM_SECONDS = 20
_BACKGROUND_NICENESS = 10


class Scheduler:
    def __init__(self, settings: Settings, first_task: Task) -> None:
        """Each worker runs `first_task` before it is given any other."""
        few = max(1, settings.workers // 4)  # Each costly task spreads over every idle core.
        self.lanes = [
            Lane("quick", QUICK_SECONDS, settings.workers, settings.max_queued_requests),
            Lane("medium", _MEDIUM_SECONDS, few, settings.max_queued_requests),
            Lane("long", math.inf, few, settings.max_queued_requests),
        ]
        self.held_bytes = ByteBudget(max(settings.max_queued_bytes, settings.max_body_bytes))
        self.foreground = Pool(settings, sum(lane.width for lane in self.lanes), first_task)
        self.background = Pool(settings, few, first_task, _BACKGROUND_NICENESS)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.foreground.running(), self.background.running():
            yield

    async def run(self, task: Task, *, large: bool = False) -> Any:
        """The result of a task that someone is waiting for. Cancelling this stops the work."""
        passage = _Passage(self.lanes[1:] if large else self.lanes)
        while True:
            with suppress(PostponedError):
                return await passage.attempt(self.foreground, task)

    async def run_in_background(
        self,
        task: Task,
        *,
        timeout_seconds: float,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> Any:
        """Like `run`, at low priority. Beyond `background.size` at once, tasks wait their turn."""

        def listen(message: object) -> bool:
            if isinstance(message, Progress):
                on_progress(message.share)
            return True

        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                return await self.background.run(task, listen)
        detail = f"The work was stopped after {timeout_seconds:g} seconds. Ask for less."
        raise DeadlineError("deadline_exceeded", detail)


class _Passage:
    """One task's way through the lanes."""

    _lane: Lane
    _timer: asyncio.TimerHandle

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self._lanes = lanes  # Those that are slow enough for all that is known of the task.
        self._caller = asyncio.current_task()
        self._settled = self._stopped = False

    async def attempt(self, pool: Pool, task: Task) -> Any:
        """Raises `PostponedError` if the task must queue in a slower lane."""
        if (lane := self._free_lane()) is None:
            lane = self._lanes[0]
            await lane.queue()
        self._occupy(lane)
        self._stopped = False
        try:
            return await pool.run(task, self._listen)
        except asyncio.CancelledError:
            if self._stopped and self._caller and not self._caller.uncancel():
                raise PostponedError from None
            raise
        finally:
            self._leave()

    def _listen(self, message: Progress | Costly | Settling) -> bool:
        if isinstance(message, Settling):
            self._settled = True
        if isinstance(message, Costly) and message.seconds > self._lane.seconds:
            self._lanes = [lane for lane in self._lanes if lane.seconds >= message.seconds]
            return self._move()
        return True

    def _overstay(self) -> None:
        self._lanes = [lane for lane in self._lanes if lane.seconds > self._lane.seconds]
        if self._move():
            return
        if self._lane.waiting and not self._settled and self._caller:
            self._stopped = True
            self._caller.cancel()
        else:
            self._timer = asyncio.get_running_loop().call_later(0.1, self._overstay)

    def _move(self) -> bool:
        if lane := self._free_lane():
            self._leave()
            self._occupy(lane)
        return lane is not None

    def _free_lane(self) -> Lane | None:
        return next((lane for lane in self._lanes if lane.try_enter()), None)

    def _occupy(self, lane: Lane) -> None:
        self._lane = lane
        self._timer = asyncio.get_running_loop().call_later(2 * lane.seconds, self._overstay)

    def _leave(self) -> None:
        self._timer.cancel()
        self._lane.leave()
