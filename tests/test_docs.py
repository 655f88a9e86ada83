"""The manual's curl commands run, its links lead somewhere, and it names every notice."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_curl_commands_are_answered(server, page):
    blocks = re.findall(r"```sh\n(curl .*?)```", (ROOT / page).read_text(), re.DOTALL)
    commands = [command for block in blocks for command in re.split(r"\n(?=curl )", block)]
    assert commands
    for command in commands:
        local = command.replace("localhost:8000", f"--noproxy '*' {server.url}")
        reply = subprocess.check_output(local, shell=True, cwd=ROOT)
        is_text = "text/plain" in command
        assert reply.startswith(b"Chose") if is_text else "notices" in json.loads(reply), reply


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_notice_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "service").rglob("*.py"))
    manual = "".join(page.read_text() for page in PAGES)
    codes = set(re.findall(r'\bnotice\(\s*"(\w+)"', source))
    assert len(codes) > 15
    assert {code for code in codes if f"`{code}`" not in manual} == set()


def test_the_examples_for_python_and_the_shell_run(server, tmp_path):
    page = (ROOT / "README.md").read_text() + (ROOT / "docs" / "python.md").read_text()
    page = page.replace("http://127.0.0.1:8000", server.url)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    here = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}}
    program = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert b"Chose" in subprocess.check_output([sys.executable, "-c", program], **here)
    script = "\n".join(re.findall(r"^foldwise .*", "".join(page.split("```")[1::2]), re.MULTILINE))
    assert b"Chose" in subprocess.check_output(["sh", "-ec", script], **here)
    assert (tmp_path / "predictions.csv").read_text().startswith("prediction,")
