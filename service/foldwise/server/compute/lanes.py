"""Bounds on how much may run, wait, and be held meanwhile."""

import asyncio
from collections import deque

from foldwise.errors import UnavailableError


class Lane:
    """Room for `width` tasks of up to `seconds` each, and a bounded queue of others."""

    def __init__(self, name: str, seconds: float, width: int, most_waiting: int) -> None:
        self.name = name
        self.seconds = seconds
        self.width = width
        self.running = 0
        self.waiting: deque[asyncio.Future[None]] = deque()
        self._most_waiting = most_waiting

    def try_enter(self) -> bool:
        if self.running == self.width:
            return False
        self.running += 1
        return True

    async def queue(self) -> None:
        """Wait to be handed the place of a task that leaves."""
        if len(self.waiting) >= self._most_waiting:
            raise _full("max_queued_requests")
        turn = asyncio.get_running_loop().create_future()
        self.waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            elif turn in self.waiting:
                self.waiting.remove(turn)
            raise

    def leave(self) -> None:
        while self.waiting:
            if not (turn := self.waiting.popleft()).cancelled():
                turn.set_result(None)
                return
        self.running -= 1


class ByteBudget:
    """The bodies and replies that the server holds. Small ones may take a sixteenth more."""

    def __init__(self, capacity: int) -> None:
        self.used = 0
        self._capacity = capacity

    def check(self, size: int, *, small: bool) -> None:
        if self.used + size > self._capacity + (self._capacity // 16 if small else 0):
            raise _full("max_queued_bytes")


def _full(limit: str) -> UnavailableError:
    detail = f"The queue is full ({limit}). Try again shortly, or use /v1/jobs."
    return UnavailableError("queue_full", detail)
