"""Tasks for the workers under test. Files tell them when to end, so that no test is timed."""

import hashlib
import os
import signal
import time
from pkgutil import resolve_name

from foldwise import memory
from foldwise.errors import UnusableError
from foldwise.server.compute.spool import Spool

_KEPT = []


def pid(link):
    return os.getpid()


def niceness(link):
    return os.nice(0)


def echo(link, value):
    return value


def digest_and_double(link, spool):
    content = bytes(spool.view())
    return hashlib.sha256(content).digest(), Spool(2 * content)


def hold(link, folder, name, *, expect=0.0, settle=False):
    """Notes each start in a file, and ends once `name.go` exists."""
    link.expect(expect)
    if settle:
        link.settle()
    link.report_progress(0.5)
    with (folder / name).open("a") as starts:
        starts.write(f"{os.getpid()}\n")
    while not (folder / f"{name}.go").exists():
        time.sleep(0.01)
    return name


def hold_costly(link, folder, name, seconds):
    return hold(link, folder, name, expect=seconds)


def hold_memory(link, folder, name, *steps):
    """Declares each size in turn, the last of them only once `name.more` exists."""
    for size in steps[:-1]:
        memory.need(size)
        leak(link, 70 * 2**20)  # So that stopping also costs it its worker.
        (folder / f"{name}.asked").touch()
        while not (folder / f"{name}.more").exists():
            time.sleep(0.01)
    memory.need(steps[-1])
    return hold(link, folder, name)


def take_undeclared(link, size):
    taken = b"x" * size
    time.sleep(30)
    return len(taken)


def leave_behind(link, size, *, freed=True):
    """In pieces too small for the allocator to give back by itself."""
    pieces = [b"x" * 2**15 for _ in range(size // 2**15)]
    _KEPT.append(pieces[-1] if freed else pieces)
    return os.getpid()


def leak(link, size):
    return leave_behind(link, size, freed=False)


def hold_settled(link, folder, name):
    return hold(link, folder, name, settle=True)


def refuse(link):
    raise UnusableError("some_code", "Some detail.", "/some/place")


def crash(link, secret):
    raise ValueError(secret)


def exhaust_memory(link):
    return bytearray(2**62)


def die(link):
    os.kill(os.getpid(), signal.SIGKILL)


def hold_after_reading(link, folder, name, upload):
    resolve_name("foldwise.server.tasks.modelling:columns")(link, upload)  # Slow to import.
    return hold(link, folder, name)
