"""Foldwise works from what a user installs, with no checkout and no development packages."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.bodies import ridge
from tests.doors.examples import CHURN, command, over_http
from tests.server import Server

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow

SELECT_IN_PYTHON = """
import sys, foldwise
for door in foldwise, foldwise.Client(sys.argv[1], trust_env=False):
    found = door.select(sys.argv[2], target="churned")
    assert found.report() and found.predict(sys.argv[2]).labels
    print(found.model_dump_json())
"""


def run(*command):
    subprocess.run(command, check=True)


def built_wheel(folder):
    run(sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_answers_alike_through_every_door(source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", programs / "python"]
    run(*install, "--quiet", "--constraint", ROOT / "constraints.txt", source(tmp_path))

    with Server(tmp_path, command=[programs / "foldwise"]) as server:
        selection = server.client.post("/v1/selections", json=ridge(save_model=True))
        assert selection.status_code == 200, selection.text
        assert selection.json()["selected"]["family"] == "ridge"
        assert server.client.get(f"/v1/models/{selection.json()['model_id']}").status_code == 200
        assert server.client.get("/docs/assets/swagger-ui.css").status_code == 200

        expected = over_http(server.client, "/v1/selections", CHURN, target="churned").json()
        ran = [
            command("-c", SELECT_IN_PYTHON, server.url, CHURN, program=programs / "python"),
            command("select", CHURN, "--target=churned", "--json", program=programs / "foldwise"),
        ]
    assert [done.stderr for done in ran] == ["", ""]
    answers = [json.loads(line) for done in ran for line in done.stdout.splitlines()]
    assert answers == [expected] * 3
