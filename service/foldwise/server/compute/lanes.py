"""Bounds on how much may run, wait, and be held meanwhile. Within each, owners take turns."""

import asyncio
from collections import Counter, deque
from itertools import count

from foldwise.errors import UnavailableError


class Lane:
    """Room for `width` tasks of up to `seconds` each, and a bounded queue of others."""

    def __init__(self, name: str, seconds: float, width: int, most_waiting: int) -> None:
        self.name = name
        self.seconds = seconds
        self.width = width
        self.running = 0
        self._most_waiting = most_waiting
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}  # By owner, and never empty.
        self._last_served: dict[str, int] = {}
        self._turns = count(1)

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    def try_enter(self, owner: str) -> bool:
        if self.running == self.width:
            return False
        self.running += 1
        self._last_served[owner] = next(self._turns)
        return True

    async def queue(self, owner: str) -> None:
        """Wait to be handed the place of a task that leaves."""
        if self.waiting >= self._most_waiting:
            self._make_room(owner)
        turn = asyncio.get_running_loop().create_future()
        self._queues.setdefault(owner, deque()).append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():
                self.leave()
            elif turn in self._queues.get(owner, ()):
                self._remove(owner, turn)
            raise

    def leave(self) -> None:
        """The place goes to the owner who has gone longest without one."""
        while self._queues:
            owner = min(self._queues, key=lambda owner: self._last_served.get(owner, 0))
            self._remove(owner, turn := self._queues[owner][0])
            if not turn.cancelled():
                self._last_served[owner] = next(self._turns)
                turn.set_result(None)
                return
        self.running -= 1

    def _make_room(self, owner: str) -> None:
        """Whoever has the most tasks waiting loses the newest of them."""
        busiest, queue = max(self._queues.items(), key=lambda entry: len(entry[1]))
        if len(queue) <= len(self._queues.get(owner, ())) + 1:
            raise _full("max_queued_requests")
        self._remove(busiest, turn := queue[-1])
        if not turn.cancelled():
            turn.set_exception(_full("max_queued_requests"))

    def _remove(self, owner: str, turn: asyncio.Future[None]) -> None:
        self._queues[owner].remove(turn)
        if not self._queues[owner]:
            del self._queues[owner]


class ByteBudget:
    """The bodies and replies that the server holds. Small ones may take a sixteenth more."""

    def __init__(self, capacity: int, *, is_shared: bool) -> None:
        self.used = 0
        self.capacity = capacity
        self._is_shared = is_shared
        self._by_owner: Counter[str] = Counter()

    def add(self, owner: str, size: int) -> None:
        self.used += size
        self._by_owner[owner] += size

    def check(self, owner: str, size: int, *, arrived: int, small: bool) -> None:
        """Is there room for a body of `size`, of which some has `arrived` and been added?"""
        room, own = self.capacity + (self.capacity // 16 if small else 0), self._by_owner[owner]
        if self.used + own + size <= room:
            return
        # Workers' replies are never refused, and an owner's excess must not hurt the others.
        half = self.capacity // 2
        others = sum(min(held, half) for name, held in self._by_owner.items() if name != owner)
        # Among several, an owner leaves as much free as its other bodies and replies take.
        if others + (own - arrived) * (1 + self._is_shared) + size > room:
            raise _full("max_queued_bytes")


def _full(limit: str) -> UnavailableError:
    detail = f"The queue is full ({limit}). Try again shortly, or use /v1/jobs."
    return UnavailableError("queue_full", detail)
