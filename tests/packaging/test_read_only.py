"""Every door opens where the install, the home and the temporary folders cannot be written."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.api.bodies import ridge
from tests.doors.examples import CHURN, QUICK, command
from tests.server import FOLDWISE, Server, environment, wait_for

ROOT = Path(__file__).parents[2]
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
CALLER = """
from foldwise.compiled import compiled
from callee import value

@compiled
def twice():
    return 2 * value()
"""
CALLEE = """
from foldwise.compiled import compiled

@compiled
def value():
    return {}
"""


def read_only(writable=None):
    """A prefix for a command. It uses mounts, since permissions do not bind root."""
    if not shutil.which("unshare") or subprocess.call([*OWN_MOUNTS, "true"]):
        pytest.skip("needs Linux's user namespaces")
    steps = [["mount", "--bind", writable, writable]] if writable else []
    for folder in {ROOT, sys.prefix, Path.home(), tempfile.gettempdir(), "/tmp", "/var/tmp"}:
        steps += [["mount", "--rbind", folder, folder], ["mount", "-o", "remount,bind,ro", folder]]
    script = "".join(f"{shlex.join(map(str, step))}; " for step in [*steps, ["cd", ROOT]])
    return [*OWN_MOUNTS, "sh", "-ec", f'{script} exec "$@"', "sh"]


@pytest.fixture
def writable():
    with tempfile.TemporaryDirectory() as folder:  # pytest's paths are too long for a socket's.
        yield Path(folder)


@pytest.mark.usefixtures("server")  # Which has compiled the solvers.
def test_the_server_needs_only_its_data_folder(writable):
    with Server(writable, command=[*read_only(writable), FOLDWISE], workers=1) as server:
        spooled = ridge(rows=10_000, save_model=True)
        assert server.client.post("/v1/selections", json=spooled).json()["model_id"]
        job = server.client.post("/v1/jobs", json=spooled).headers["location"]
        wait_for(lambda: server.client.get(job).json()["status"] == "succeeded")


def test_a_server_with_nowhere_to_write_names_the_way_out():
    program, *arguments = *read_only(), FOLDWISE, "serve", "--port", "0"
    done = command(*arguments, program=program, env=environment(), timeout=120)
    assert done.returncode == 1
    assert "FOLDWISE_DATA_DIR" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.usefixtures("server")
def test_the_command_and_the_library_need_no_folder():
    select = FOLDWISE, "select", CHURN, "--target=churned", "--json", "--spec", json.dumps(QUICK)
    assert json.loads(subprocess.check_output([*read_only(), *select]))["data"]["rows"] == 400
    program = f"""import foldwise
print(len(foldwise.select({str(CHURN)!r}, "churned", **{QUICK}).predict({str(CHURN)!r}).labels))"""
    assert int(subprocess.check_output([*read_only(), sys.executable, "-c", program])) == 400


def test_a_loop_is_compiled_only_when_no_folder_holds_it_as_it_now_is(tmp_path, writable):
    def run(prefix):
        program = f"""import sys; sys.path.append({str(tmp_path)!r}); from caller import twice
print(twice(), "loaded" if twice.stats.cache_hits else "compiled")"""
        env = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(writable)}
        line = [*prefix, sys.executable, "-B", "-c", program]
        return subprocess.check_output(line, env=env, text=True).strip()

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run([]) == "2 compiled"
    assert run(read_only()) == "2 loaded"
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert run(read_only()) == "4 compiled"
    assert run(read_only(writable)) == "4 compiled"
    assert run(read_only()) == "4 loaded"
