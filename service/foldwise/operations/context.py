"""What an operation is lent by the process that runs it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from foldwise import memory, parallel
from foldwise.limits import Limits
from foldwise.planning.cost import ASK_FOR_LESS, Needs
from foldwise.selection.runner import LocalRunner, ProgressRunner, Runner


@dataclass(frozen=True)
class Context:
    limits: Limits = field(default_factory=Limits)
    runner: Runner = field(default_factory=LocalRunner)
    # Told the estimated core-seconds once the request is known to be sound, before any fitting.
    # It may raise, to refuse the work or to move it elsewhere.
    admit: Callable[[float], None] = lambda seconds: None
    # Told the share of the work that is done, from any thread, never less than before.
    report_progress: Callable[[float], None] = lambda share: None

    def reserve(self, size: float, advice: str = memory.SEND_LESS) -> None:
        """Declare the most bytes that the work and its reply will take, beside the tables.

        Call it before taking them, and before storing anything. It may raise, as `admit` may.
        """
        memory.need(size, advice, limit=self.limits.max_memory_bytes)

    def working(self, needs: Needs) -> AbstractContextManager[None]:
        """Admit planned work, and keep it to the cores that it has memory for."""
        self.admit(needs.seconds)
        self.reserve(needs.bytes, ASK_FOR_LESS)
        return parallel.at_most(needs.cores)

    def runner_for(self, seconds: float) -> Runner:
        return ProgressRunner(self.runner, seconds, self.report_progress)
