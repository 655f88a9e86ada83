"""The cores and memory that this process may use, which in a container are not the machine's."""

import math
import os
from pathlib import Path

_CONTROL_GROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Follows CPU affinity and the container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _numbers("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    if len(quota) == 2:  # With no quota, only the period is a number.
        return min(cores or 1, math.ceil(quota[0] / quota[1]))
    return cores or 1


def usable_memory(most: int) -> int:
    """`most`, unless the container would kill a process that came near it."""
    caps = _numbers("memory.max", "memory/memory.limit_in_bytes")
    return min([most, *(cap * 3 // 4 for cap in caps)])


def _numbers(*names: str) -> list[int]:
    """In those of these files that exist: control groups 2 and 1 name them differently."""
    texts = [path.read_text() for name in names if (path := _CONTROL_GROUP / name).exists()]
    return [int(word) for word in " ".join(texts).split() if word.isdigit()]
