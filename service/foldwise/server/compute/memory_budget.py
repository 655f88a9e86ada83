"""The memory that running tasks share.

No task waits for more while it holds any, so none can wait for another for ever: one that cannot
grow gives up what it has, and runs anew when it can have it all.
"""

import asyncio
from dataclasses import dataclass
from itertools import count


@dataclass(eq=False)
class Claim:
    """One task's part."""

    gives_way: bool = False  # Then nothing is kept free for it while it waits.
    size: float = 0
    wanted: float = 0  # What it must have before it runs again, until it has it.
    since: int = 0  # Its place in the order of arrival.


class MemoryBudget:
    """A task may pass one that waits, but only into memory which that one will not need."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.waiting: dict[Claim, asyncio.Future[None]] = {}
        self._holders: set[Claim] = set()
        self._arrivals = count(1)

    @property
    def used(self) -> float:
        return sum(claim.size for claim in self._holders)

    def try_grow(self, claim: Claim, size: float) -> bool:
        if size <= claim.size:
            return True
        claim.since = claim.since or next(self._arrivals)
        others = self._holders - {claim}

        def fits(beside: float, since: int) -> bool:
            taken = sum(other.size for other in others if other.since > since)
            return taken + size + beside <= self.capacity

        ahead = (own for own in self.waiting if own.since < claim.since and not own.gives_way)
        if not (fits(0, 0) and all(fits(own.wanted, own.since) for own in ahead)):
            return False
        self.count(claim, size)
        return True

    def count(self, claim: Claim, size: float) -> None:
        """Bytes that are taken already, whether they fit or not."""
        claim.since = claim.since or next(self._arrivals)
        claim.size = max(claim.size, size)
        self._holders.add(claim)

    async def queue(self, claim: Claim) -> None:
        """Wait for what it wants. Call `release` afterwards, even if this is cancelled."""
        if not self.try_grow(claim, claim.wanted):
            self.waiting[claim] = turn = asyncio.get_running_loop().create_future()
            await turn
        claim.wanted = 0

    def release(self, claim: Claim) -> None:
        claim.size = 0
        self._holders.discard(claim)
        self.waiting.pop(claim, None)
        for waiter, turn in list(self.waiting.items()):
            if not turn.cancelled() and self.try_grow(waiter, waiter.wanted):
                self.waiting.pop(waiter).set_result(None)
