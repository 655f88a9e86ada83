"""The memory that a worker really holds, and giving back what it has freed."""

import ctypes
import gc
import resource
import sys
from pathlib import Path

_IS_LINUX = sys.platform == "linux"
# glibc keeps freed memory for later. Other C libraries have no such call, and keep little.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def held_bytes() -> int:
    """Without mapped files, which the system can take back. Only Linux tells more than the peak."""
    if not _IS_LINUX:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _, resident, mapped, *_ = map(int, Path("/proc/self/statm").read_bytes().split())
    return (resident - mapped) * resource.getpagesize()


def give_back() -> None:
    gc.collect()  # One cycle can hold a whole table.
    if _trim:
        _trim(0)
