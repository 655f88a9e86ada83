"""A circuit breaker, so that a service that hangs makes a process wait once, and not each time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foldwise.errors import UnavailableError

_SLOW_SECONDS = 2.0  # A failure that comes sooner costs nobody much, and may as well be repeated.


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
            threading.Thread(target=self._probe_until_prompt, daemon=True).start()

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
        """Even a prompt refusal ends it: then calls can find out for themselves."""
        while True:
            began = time.monotonic()
            try:
                self._probe()
                break
            except Exception:
                if time.monotonic() - began <= _SLOW_SECONDS:
                    break
        self._probing.release()
