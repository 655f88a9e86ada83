"""Real PostgreSQL, PgBouncer, S3 and Dask processes on 127.0.0.1, for a test to kill or freeze."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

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

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        root = psutil.Process(self.process.pid)
        root.suspend()
        processes = [root, *root.children(recursive=True)]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()


def unprivileged(folder):
    """Options for a program that refuses to run as root."""
    if os.geteuid():
        return {"cwd": folder}
    shutil.chown(folder, "nobody")
    return {"cwd": folder, "user": "nobody"}


class Postgres(Service):
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = installed("initdb", *debian).resolve().parent
        self._address = ["-h", HOST, "-p", str(port := free_port())]
        self._url = f"postgresql://foldwise@{HOST}:{port}"
        self.port, self._folder, as_user = port, Path(folder), unprivileged(folder)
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

    def execute(self, statement):
        self._run("psql", "-d", "postgres", "-c", statement).check_returncode()

    @contextmanager
    def demoted(self):
        """It comes back as a standby, and is promoted in the end."""
        with self.down():
            (self._folder / "standby.signal").touch()
        try:
            yield
        finally:
            self.execute("SELECT pg_promote()")

    def _run(self, program, *arguments):
        command = [self._programs / program, *self._address, "-U", "foldwise", *arguments]
        return subprocess.run(command, capture_output=True, check=False)


class PgBouncer(Service):
    def __init__(self, folder, postgres, **settings):
        program = installed("pgbouncer", "/usr/sbin")
        self._ports = postgres.port, (port := free_port())
        folder = Path(folder)
        (folder / "users").write_text('"foldwise" ""\n')
        settings |= {"listen_addr": HOST, "listen_port": port, "unix_socket_dir": ""}
        settings |= {"auth_type": "trust", "auth_file": folder / "users"}
        lines = ["[databases]", f"* = host={HOST} port={postgres.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        command = [program, folder / "pgbouncer.ini"]
        super().__init__(command, lambda: is_listening(port), **unprivileged(folder))

    def in_front_of(self, url):
        return url.replace(*(f":{port}/" for port in self._ports))


class S3(Service):
    def __init__(self, folder):
        program = installed("weed", CHECKOUT / ".ci/tools/seaweedfs/bin")
        parts = ["master", "volume", "filer", "s3"]
        with ExitStack() as held:  # All at once, so that no two are the same.
            ports = {
                f"-{part}.{kind}": held.enter_context(
                    socket.create_server((HOST, 0))
                ).getsockname()[1]
                for part in parts
                for kind in ("port", "port.grpc")
            }
        self.environment = {  # All explicit, so that no client looks for them anywhere else.
            "AWS_ENDPOINT": f"http://{HOST}:{ports['-s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        command = [program, "server", "-s3", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"]
        command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-volume.minFreeSpace=10MiB"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
        command += [f"{flag}={port}" for flag, port in ports.items()]
        super().__init__(
            command, self._takes_objects, cwd=folder, env=os.environ | self.environment
        )

    def new_prefix(self):
        return f"s3://foldwise/{uuid.uuid4().hex}"

    def _takes_objects(self):
        """The first one creates the bucket, and the second waits for its volumes."""
        config = {name.lower(): value for name, value in self.environment.items()}
        options = {"allow_http": config.pop("aws_allow_http")}
        bucket = S3Store(
            "foldwise", **config, client_options=options, retry_config={"max_retries": 0}
        )
        with suppress(BaseError, OSError):
            return [bucket.put("ready", b"x") for _ in range(2)]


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
