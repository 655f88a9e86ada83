import os
import subprocess
import sys

import pytest

from foldwise.limits import Limits
from foldwise.server import settings


@pytest.mark.parametrize(
    ("cap", "expected"), [("max\n", Limits.max_memory_bytes), ("2000000000\n", 1_500_000_000)]
)
def test_the_memory_limit_follows_the_container(cap, expected, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(cap)
    monkeypatch.setattr(settings, "_MEMORY_CAPS", [tmp_path / "memory.max", tmp_path / "absent"])
    assert settings.Settings().limits.max_memory_bytes == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_worker_count_follows_the_usable_cores():
    program = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from foldwise.server.settings import Settings
print(Settings().workers)
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n"
