"""A real `foldwise serve` process for tests and benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

FOLDWISE = Path(sys.executable).with_name("foldwise")


def wait_for(condition, seconds=30):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def environment(**settings):
    """This process's, with only these settings: `api_keys="k"` is FOLDWISE_API_KEYS=k."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FOLDWISE_")}
    return inherited | {f"FOLDWISE_{name.upper()}": str(v) for name, v in settings.items()}


class Server:
    """Starts on a free loopback port, with its data and its log in `folder`."""

    def __init__(self, folder, *, command=(FOLDWISE,), port=0, wait=True, **settings):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.log_path = folder / f"server-{time.monotonic_ns()}.log"
        self.client = None
        defaults = {"data_dir": folder / "data", "workers": 2}
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "serve", "--port", str(port)],
                env=environment(**defaults | settings),
                cwd=folder,
                stdout=log,
                stderr=log,
            )
        if wait:
            self.wait()

    def wait(self):
        try:
            self.url = wait_for(self._listening_url, seconds=600)  # It may have to compile.
        except BaseException:
            self.kill()
            raise
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def _listening_url(self):
        assert self.process.poll() is None, self.log_path.read_text()
        return next((entry["url"] for entry in self.log() if "url" in entry), None)

    def log(self):
        lines = self.log_path.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def workers(self):
        """They are forked by a child of the server."""
        found = []
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if process.ppid() != self.process.pid and process.status() != "zombie":
                    found.append(process)
        return found

    def metric(self, name):
        """The sum of the samples whose name and labels start with `name`."""
        lines = self.client.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def stop(self, how=signal.SIGTERM):
        if self.client:
            self.client.close()
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
