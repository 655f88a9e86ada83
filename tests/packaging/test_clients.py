"""Clients generated from the OpenAPI document compile, and complete a selection."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.test_openapi import COMMITTED
from tests.server import FOLDWISE

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
DATASET = {"columns": ["x", "y"], "data": [[x, 2 * x + x % 3] for x in range(30)]}
REQUEST = {"dataset": DATASET, "target": "y", "models": [{"family": "ridge"}]}


@pytest.fixture
def chosen_lambda(client):
    return client.post("/v1/selections", json=REQUEST).json()["selected"]["lambda"]


def output(*command, cwd):
    result = subprocess.run(command, cwd=cwd, text=True, stdout=subprocess.PIPE, check=False)
    assert result.returncode == 0, result.stdout
    return result.stdout


def test_python(server, chosen_lambda, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(FOLDWISE.parent), prepend=":")  # The generator runs ruff.
    # In an environment of its own, since it pins libraries that Foldwise uses.
    generate = [sys.executable, "-m", "uv", "tool", "run", "openapi-python-client@0.29.1"]
    generate += ["generate", "--fail-on-warning", "--meta=none"]
    output(*generate, f"--path={COMMITTED}", "--output-path=foldwise_client", cwd=tmp_path)
    output(sys.executable, "-m", "compileall", "-q", ".", cwd=tmp_path)

    program = (HERE / "python_client.py").read_text()
    lambdas = output(sys.executable, "-c", program, server.url, json.dumps(DATASET), cwd=tmp_path)
    assert json.loads(lambdas) == [chosen_lambda, chosen_lambda]


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js and npm")
def test_typescript(server, chosen_lambda, tmp_path):
    shutil.copytree(HERE / "typescript", tmp_path, dirs_exist_ok=True)
    output("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=tmp_path)
    output("npx", "--no", "--", "openapi-typescript", COMMITTED, "-o", "schema.d.ts", cwd=tmp_path)
    output("npx", "--no", "--", "tsc", cwd=tmp_path)

    chosen = output("node", "select.js", server.url, json.dumps(DATASET), cwd=tmp_path)
    assert float(chosen) == chosen_lambda
