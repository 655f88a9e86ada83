import os
import re
import runpy
import subprocess
from pathlib import Path

from tests.report.tables import parsed, texts

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def test_the_tutorials_commands_print_what_it_says(server, tmp_path):
    tutorial = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    commands, printed = (
        "".join(re.findall(rf"^```{kind}\n(.*?)^```", tutorial, re.M | re.S))
        for kind in ("sh", "text")
    )
    (tmp_path / "examples").symlink_to(EXAMPLES)
    script = commands.replace("http://127.0.0.1:8000", server.url)
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment)
    assert output.decode().split() == printed.split()
    [auc] = texts(parsed((tmp_path / "report.html").read_bytes()), ".big")
    assert f"an AUC of about {float(auc):.2f}" in tutorial


def test_the_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "generate.py"))["generate"](tmp_path)
    for name in "churn.csv", "new_customers.csv":
        assert (tmp_path / name).read_text() == (EXAMPLES / name).read_text()
