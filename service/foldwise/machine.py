"""The cores and memory that this process may use, which in a container are not the machine's."""

import math
import os
import sys
from pathlib import Path

_CONTROL_GROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_IS_POSIX = os.name == "posix"
_PROGRAM_BYTES = 256 * 2**20


def usable_cores() -> int:
    """Follows CPU affinity and the container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _numbers("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    if len(quota) == 2:  # With no quota, only the period is a number.
        return min(cores or 1, math.ceil(quota[0] / quota[1]))
    return cores or 1


def usable_memory() -> int:
    """What work may take of the machine or container, beside the programs that do it."""
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if _IS_POSIX else sys.maxsize
    files = [
        str(folder / name)
        for group in _own_groups()
        for folder, name in ((group, "memory.max"), ("memory" / group, "memory.limit_in_bytes"))
    ]
    total = min([machine, *_numbers(*files)])
    return max(total * 3 // 4 - _PROGRAM_BYTES, total // 4)


def _own_groups() -> set[Path]:
    """A service manager limits a group below the root, and each group above that counts too."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    own = [Path(line.split(":", 2)[-1].lstrip("/")) for line in lines]
    return {Path(), *own, *(parent for group in own for parent in group.parents)}


def _numbers(*names: str) -> list[int]:
    """In those of these files that exist: control groups 2 and 1 name them differently."""
    texts = [path.read_text() for name in names if (path := _CONTROL_GROUP / name).exists()]
    return [int(word) for word in " ".join(texts).split() if word.isdigit()]
