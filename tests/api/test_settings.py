import os
import subprocess
import sys

import pytest

from foldwise import machine
from foldwise.limits import Limits
from foldwise.server import settings


@pytest.mark.parametrize(
    ("cap", "expected"), [("max\n", Limits.max_memory_bytes), ("2000000000\n", 1_500_000_000)]
)
def test_the_memory_limit_follows_the_container(cap, expected, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(cap)
    monkeypatch.setattr(machine, "_CONTROL_GROUP", tmp_path)
    assert settings.Settings().limits.max_memory_bytes == expected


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
