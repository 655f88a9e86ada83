import os
import subprocess
import sys

import pytest

from foldwise import machine
from foldwise.limits import Limits
from foldwise.server import settings


@pytest.mark.parametrize(
    ("cap", "expected"), [("max", 11.75), (2**33, 5.75), (2**31, 1.25), (2**29, 0.125)]
)
@pytest.mark.parametrize("name", ["memory.max", "a/memory.max", "memory/a/b/memory.limit_in_bytes"])
def test_memory_limits_follow_the_machine_and_the_container(
    name, cap, expected, tmp_path, monkeypatch
):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(f"{cap}\n")
    (tmp_path / "cgroup").write_text("0::/a/b\n")
    monkeypatch.setattr(machine, "_CONTROL_GROUP", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sysconf", lambda name: 2**17)  # 16 GiB.

    found = settings.Settings()
    assert found.max_total_memory_bytes == expected * 2**30
    assert found.limits.max_memory_bytes == min(expected * 2**30, Limits.max_memory_bytes)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "9900000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_the_worker_count_follows_the_container(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CONTROL_GROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert settings.Settings().workers == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_worker_count_follows_the_usable_cores():
    program = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from foldwise.server.settings import Settings
print(Settings().workers)
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n"
