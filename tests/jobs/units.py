"""Units that a Dask worker can import."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from foldwise.errors import UnusableError


@dataclass
class Meet:
    """Finishes only once two processes have come."""

    folder: Path
    position: int
    data: dict
    seconds = 1

    def __call__(self):
        (self.folder / str(os.getpid())).touch()
        deadline = time.monotonic() + 60
        while len(list(self.folder.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.data["large"][self.position] * self.data["small"][1]


@dataclass
class Hang:
    folder: Path
    seconds = 1

    def __call__(self):
        (self.folder / str(os.getpid())).touch()
        time.sleep(120)


class Refuse:
    seconds = 1

    def __call__(self):
        raise UnusableError("no", "Not this.", "/here")


class Die:
    seconds = 1

    def __call__(self):
        os.kill(os.getpid(), signal.SIGKILL)


class Nothing:
    seconds = 0

    def __call__(self):
        return None


@dataclass
class Echo:
    data: dict
    seconds = 0

    def __call__(self):
        return self.data["large"]
