"""Decides when each task runs, so that small requests never wait for large ones.

A request starts in the quickest lane that its size allows. If it then declares a higher cost or
much memory, or simply overstays while others wait, it moves to a slower lane: at once if there is
room, and otherwise by stopping and queueing there to run anew. It stops likewise for memory that
others hold, and waits for it outside the lanes. Background tasks have workers of their own, which
the operating system serves last. benchmarks/server_parts.py shows what each lane is worth.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from foldwise.errors import DeadlineError, UnavailableError
from foldwise.server.compute.lanes import ByteBudget, Lane
from foldwise.server.compute.memory_budget import Claim, MemoryBudget
from foldwise.server.compute.messages import (
    QUICK_SECONDS,
    SMALL_BYTES,
    Call,
    Costly,
    Needs,
    PostponedError,
    Remark,
    Settling,
    Spent,
)
from foldwise.server.compute.pace import Pace
from foldwise.server.compute.pool import Pool
from foldwise.server.settings import Settings

_GRACE_SECONDS = 0.5
_SHORT_SECONDS = 2
_HEADROOM = 1.25  # On memory that was refused, since a task that is still reading will ask again.
_FOREGROUND_NICENESS = 4  # The server itself comes first, so that it answers health checks.
_BACKGROUND_NICENESS = 12


class Scheduler:
    def __init__(self, settings: Settings) -> None:
        cores, most_waiting = settings.workers, settings.max_queued_requests
        few = max(1, cores // 4)  # Each costly task spreads over every idle core.
        self.lanes = [
            Lane("quick", QUICK_SECONDS, cores, most_waiting),
            Lane("short", _SHORT_SECONDS, max(1, cores // 2), most_waiting),
            Lane("medium", 30, few, most_waiting),
            Lane("long", math.inf, few, most_waiting),
        ]
        most_held = max(settings.max_queued_bytes, settings.max_body_bytes)
        self.held_bytes = ByteBudget(most_held, is_shared=settings.is_shared)
        self.memory = MemoryBudget(max(settings.max_total_memory_bytes, settings.max_memory_bytes))
        # An owner's requests wait for memory one at a time, so that others' are never far behind.
        self._gates = defaultdict[str, Lane](lambda: Lane("memory", math.inf, 1, most_waiting))
        places = sum(lane.width for lane in self.lanes)
        self.foreground = Pool(settings, places, _FOREGROUND_NICENESS)
        self.background = Pool(settings, few + settings.is_shared, _BACKGROUND_NICENESS)

    @property
    def waiting_for_memory(self) -> int:
        return len(self.memory.waiting) + sum(gate.waiting for gate in self._gates.values())

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.foreground.running(), self.background.running():
            yield

    async def run(
        self, call: Call, owner: str = "", *, large: bool = False, claim: Claim | None = None
    ) -> Any:
        """The result of a task that someone is waiting for. Cancelling this stops the work."""
        lanes = self.lanes[1:] if large else self.lanes
        passage = _Passage(lanes, self._gates[owner], self.memory, claim or Claim(), owner)
        while True:
            with suppress(PostponedError):
                return await passage.attempt(self.foreground, call)

    async def run_in_background(
        self,
        call: Call,
        *,
        timeout_seconds: float,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> Any:
        """Like `run`, at low priority. Beyond `background.size` at once, tasks wait their turn."""
        pace, claim = Pace(), Claim(gives_way=True)

        def listen(remark: Remark) -> bool:
            pace.hear(remark)
            on_progress(pace.share)
            return _has_memory(remark, self.memory, claim)

        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                while True:
                    try:
                        await self.memory.queue(claim)
                        return await self.background.run(call, listen)
                    except PostponedError:
                        continue
                    finally:
                        self.memory.release(claim)
        if claim.wanted:
            raise UnavailableError("no_memory", "Other work held the memory that it needs. Retry.")
        detail = f"The work was stopped after {timeout_seconds:g} seconds. Ask for less."
        raise DeadlineError("deadline_exceeded", detail)


def _has_memory(remark: Remark, memory: MemoryBudget, claim: Claim) -> bool:
    """False if the task asks for more than is free. Then its claim wants that much."""
    match remark:
        case Needs(size) if not memory.try_grow(claim, size):
            claim.wanted = min(_HEADROOM * size, memory.capacity)
            return False
        case Spent(_, size) if size > SMALL_BYTES:
            memory.count(claim, size)
    return True


class _Passage:
    """One task's way through the lanes."""

    _lane: Lane

    def __init__(
        self, lanes: Sequence[Lane], gate: Lane, memory: MemoryBudget, claim: Claim, owner: str
    ) -> None:
        self._lanes = lanes  # Those that are slow enough for all that is known of the task.
        self._gate, self._memory, self._claim, self._owner = gate, memory, claim, owner
        self._caller = asyncio.current_task()
        self._settled = self._stopped = False

    async def attempt(self, pool: Pool, call: Call) -> Any:
        """Raises `PostponedError` if the task must queue in a slower lane, or for memory."""
        self._stopped = False
        try:
            await (self._enter_with_memory() if self._claim.wanted else self._enter())
            try:
                return await pool.run(call, self._listen)
            finally:
                self._lane.leave()
        except asyncio.CancelledError:
            if self._stopped and self._caller and not self._caller.uncancel():
                raise PostponedError from None
            raise
        finally:
            if self._claim.size or self._claim.wanted:
                self._memory.release(self._claim)

    async def _enter(self) -> None:
        if (lane := self._free_lane()) is None:
            lane = self._lanes[0]
            await lane.queue(self._owner)
        self._lane = lane

    async def _enter_with_memory(self) -> None:
        if not self._gate.try_enter(self._owner):
            await self._gate.queue(self._owner)
        try:
            await self._memory.queue(self._claim)
            await self._enter()
        finally:
            self._gate.leave()

    def _listen(self, remark: Remark) -> bool:
        if isinstance(remark, Needs) and self._settled:  # It cannot be run anew.
            self._memory.count(self._claim, remark.size)
        elif not _has_memory(remark, self._memory, self._claim):
            self._keep_to_lanes_for(_SHORT_SECONDS)
            return False
        match remark:
            case Settling():
                self._settled = True
            case Needs() if self._lane.seconds <= QUICK_SECONDS and not self._settled:
                return self._move(_SHORT_SECONDS)  # However small its body, its data is not.
            case Costly(seconds) if seconds > self._lane.seconds:
                return self._move(seconds)
            case Spent(seconds) if seconds > _GRACE_SECONDS + 3 * self._lane.seconds:
                in_the_way = not self._move(seconds / 3) and self._lane.waiting
                if in_the_way and not self._settled and self._caller:
                    self._stopped = True
                    self._caller.cancel()
        return True

    def _move(self, seconds: float) -> bool:
        """Take a free place among tasks that cost this much, if there is one."""
        self._keep_to_lanes_for(seconds)
        if lane := self._free_lane():
            self._lane.leave()
            self._lane = lane
        return lane is not None

    def _keep_to_lanes_for(self, seconds: float) -> None:
        self._lanes = [lane for lane in self._lanes if lane.seconds >= seconds]

    def _free_lane(self) -> Lane | None:
        # Quick tasks have a place for each core; more of them at once would only slow each other.
        lanes = self._lanes[:1] if self._lanes[0].seconds <= QUICK_SECONDS else self._lanes
        return next((lane for lane in lanes if lane.try_enter(self._owner)), None)
