"""A circuit breaker, so that a service that hangs makes a process wait once, and not each time."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foldwise.errors import UnavailableError

_SLOW_SECONDS = 2.0  # A failure that comes sooner costs nobody much, and may as well be repeated.
_log = logging.getLogger(__name__)


class Breaker:
    """After a slow failure, calls fail at once, until `probe` on its own thread is answered."""

    def __init__(self, name: str, probe: Callable[[], object]) -> None:
        self.name = name
        self._probe = probe
        self._probing = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._probing.locked()

    def open(self) -> None:
        if self._probing.acquire(blocking=False):
            _log.warning("The %s is not answering.", self.name)
            threading.Thread(target=self._probe_until_prompt, daemon=True).start()

    def watch(self) -> None:
        """Find out now whether it hangs."""
        if not self.is_open and self._hangs():
            self.open()

    @contextmanager
    def guarding(self) -> Iterator[None]:
        if self.is_open:
            detail = f"The {self.name} is not answering. Try again shortly."
            raise UnavailableError(f"{self.name.replace(' ', '_')}_unavailable", detail)
        began = time.monotonic()
        try:
            yield
        except UnavailableError:
            if time.monotonic() - began > _SLOW_SECONDS:
                self.open()
            raise

    def _probe_until_prompt(self) -> None:
        while self._hangs():
            pass
        self._probing.release()

    def _hangs(self) -> bool:
        """A prompt refusal does not count: calls can find that out for themselves."""
        began = time.monotonic()
        try:
            self._probe()
        except Exception:
            return time.monotonic() - began > _SLOW_SECONDS
        return False
