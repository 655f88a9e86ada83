"""`foldwise select` and `predict`, as a shell runs them."""

import csv
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

import foldwise
from tests.doors.examples import CHURN, NEW, QUICK, command
from tests.server import FOLDWISE

SPEC = "--spec", json.dumps(QUICK)


def test_the_version_is_the_packages():
    assert command("--version").stdout == f"foldwise {version('foldwise')}\n"
    assert foldwise.__version__ == version("foldwise")


def test_select_prints_the_result_and_writes_the_files(tmp_path):
    files = "--model", "m.json", "--report", "r.html"
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = command(
        "select", CHURN, "--target", "logins", *SPEC, *files, cwd=tmp_path, env=ascii_only
    )
    found = foldwise.select(CHURN, "logins", **QUICK)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{found}\n", "")
    assert (tmp_path / "r.html").read_bytes() == found.report().encode()

    rows = pd.read_csv(NEW).assign(churned="no", age=200)
    arguments = "predict", tmp_path / "m.json", "/dev/stdin", "--interval", "0.8"
    done = command(*arguments, input=rows.to_csv(index=False))
    header, *cells = csv.reader(done.stdout.splitlines())
    expected = found.predict(rows, interval=0.8)
    assert header[:3] == ["prediction", "low", "high"]
    assert np.array(cells, float).T[:3].tolist() == [expected.values, expected.low, expected.high]
    assert "beyond the training range" in done.stderr


def test_labels_cannot_be_run_by_a_spreadsheet(tmp_path):
    labels = ["=1+1", "@cmd", "+x", "-2+3", "-4", 'a,"b"']
    frame = pd.DataFrame({"x": list("abcdef") * 10, "y": labels * 10})
    foldwise.select(frame, "y", **QUICK).save(tmp_path / "m.json")
    done = command("predict", tmp_path / "m.json", "/dev/stdin", input="x\na\nb\nc\nd\ne\nf\n")
    header, *rows = csv.reader(done.stdout.splitlines())
    assert [row[0] for row in rows] == ["'=1+1", "'@cmd", "'+x", "'-2+3", "-4", 'a,"b"']
    assert {f"score_{label}" for label in labels} <= set(header)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["select", "absent.csv", "--target", "y"], "There is no file 'absent.csv'"),
        (["select", CHURN, "--spec", "{metric: f1}"], "--spec must be a JSON object"),
        (["select", CHURN, "--target", "a", "--spec", '{"target": "b"}'], "Give one of them"),
        (["select", CHURN, "--model", "absent/m.json"], "its folder does not exist"),
        (["select", "data.csv", "--report", "data.csv"], "also reads or writes it"),
        (["select"], "Missing argument"),
        (["predict", NEW, NEW], "is not a model"),
    ],
)
def test_bad_input_exits_with_2_and_a_sentence(arguments, said, tmp_path):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_fault_exits_with_1_and_a_traceback():
    broken = "from foldwise import cli, in_process; in_process.select_table = None; cli.main()"
    done = command("-c", broken, "select", CHURN, "--target", "churned", program=sys.executable)
    assert done.returncode == 1
    assert "Traceback" in done.stderr


def test_a_reader_may_leave_early():
    arguments = [FOLDWISE, "select", CHURN, "--target", "churned", *SPEC]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_terminal_shows_progress_and_ctrl_c_ends_cleanly(tmp_path):
    spec = {"models": [{"family": "kernel_ridge", "sigmas": list(range(1, 1000)), "lambdas": [1]}]}
    arguments = "select", CHURN, "--target", "churned", "--spec", json.dumps(spec), "--model", "m"
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [FOLDWISE, *arguments],
        stderr=terminal,
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # How a terminal says that its last writer has gone.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert process.returncode == 130
    assert shown.endswith(b"Interrupted.\r\n")
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")  # The cursor is back.
    assert list(tmp_path.iterdir()) == []
