"""Real PostgreSQL, S3 and Dask processes on 127.0.0.1, which a test may kill and start again."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from tests.server import wait_for

HOST = "127.0.0.1"
CHECKOUT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def installed(name, *folders):
    program = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if program is None:
        pytest.skip(f"{name} is not installed: run .ci/services")
    return Path(program)


class Service:
    def __init__(self, command, is_ready, stop_signal=signal.SIGKILL, **options):
        self._command = [str(part) for part in command]
        self._is_ready = is_ready
        self._stop_signal = stop_signal
        self._options = options
        self.start()

    def start(self):
        with tempfile.TemporaryFile() as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

            def is_up():
                assert self.process.poll() is None, os.pread(log.fileno(), 10_000, 0).decode()
                return self._is_ready()

            try:
                wait_for(is_up, seconds=120)
            except BaseException:
                self.kill()
                raise

    def kill(self):
        self.process.send_signal(self._stop_signal)
        self.process.wait()

    @contextmanager
    def down(self):
        self.kill()
        try:
            yield
        finally:
            self.start()


class Postgres(Service):
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = installed("initdb", *debian).resolve().parent
        self._address = ["-h", HOST, "-p", str(port := free_port())]
        self._url = f"postgresql://foldwise@{HOST}:{port}"
        as_user = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            as_user["user"] = "nobody"
            shutil.chown(folder, "nobody")
        initdb = [self._programs / "initdb", "-U", "foldwise", "-E", "UTF8", "--no-sync", folder]
        subprocess.run(initdb, check=True, capture_output=True, **as_user)
        super().__init__(
            [self._programs / "postgres", "-D", folder, "-k", "", *self._address],
            lambda: self._run("pg_isready").returncode == 0,
            signal.SIGQUIT,  # As in a crash: no checkpoint, and every connection is cut.
            **as_user,
        )

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", name).check_returncode()
        return f"{self._url}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *self._address, "-U", "foldwise", *arguments]
        return subprocess.run(command, capture_output=True, check=False)


class S3(Service):
    def __init__(self):
        program = installed("moto_server", CHECKOUT / ".ci/tools/bin")
        port = free_port()
        self.environment = {  # All explicit, so that no client looks for them anywhere else.
            "AWS_ENDPOINT": f"http://{HOST}:{port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        super().__init__(
            [program, "-H", HOST, "-p", port],
            lambda: is_listening(port),
            env=os.environ | self.environment | {"AWS_EC2_METADATA_DISABLED": "true"},
        )

    def new_bucket(self):
        name = uuid.uuid4().hex
        url = f"{self.environment['AWS_ENDPOINT']}/{name}"
        httpx.put(url, trust_env=False, timeout=60).raise_for_status()
        return f"s3://{name}/foldwise"


class Cluster:
    """A Dask scheduler and one-core workers."""

    def __init__(self, folder, workers=2, nanny=True):
        self._distributed = pytest.importorskip("distributed", reason="needs the `dask` extra")
        port = free_port()
        self.address = f"tcp://{HOST}:{port}"
        self._nanny = "--nanny" if nanny else "--no-nanny"
        path = os.pathsep.join(map(str, [CHECKOUT, CHECKOUT / "service"]))
        self._options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": path}}
        self.workers = []
        self.scheduler = self._start(["scheduler", "--port", port], lambda: is_listening(port))
        for _ in range(workers):
            self.add_worker()

    def add_worker(self):
        command = ["worker", self.address, "--nthreads", 1, self._nanny]
        self.workers.append(self._start(command, lambda: True))

    def client(self):
        return self._distributed.Client(self.address, set_as_default=False)

    def wait(self):
        with self.client() as client:
            client.wait_for_workers(len(self.workers), timeout=120)

    def processes(self):
        roots = [psutil.Process(worker.process.pid) for worker in self.workers]
        return [process for root in roots for process in (root, *root.children(recursive=True))]

    def kill(self):
        for service in (*self.workers, self.scheduler):
            service.kill()

    def _start(self, arguments, is_ready):
        # Without a host, Dask finds its own address by way of a public one.
        local = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        return Service(
            [sys.executable, "-m", "dask", *arguments, *local], is_ready, **self._options
        )
