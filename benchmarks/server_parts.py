"""What the server's lanes and its HTTP protocol buy, against servers with less. On loopback.

Run: python -m benchmarks.server_parts [--seconds 30]
"""

import argparse
import http.client
import json
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from benchmarks.load import call
from tests.api.bodies import begin_post, ridge, slow
from tests.server import Server

PROTOCOL = "import foldwise.server.api.server as s; s.BoundedProtocol = {!r}"
PROTOCOLS = {"ours": "", **{name: PROTOCOL.format(name) for name in ("httptools", "h11")}}
# Each keeps all five places, and gives those of the lanes that it drops to the slowest.
LANES = """
from foldwise.server.compute.scheduler import Scheduler
def init(self, *arguments, usual=Scheduler.__init__):
    usual(self, *arguments)
    for name in {!r}:
        self.lanes.remove(lane := next(lane for lane in self.lanes if lane.name == name))
        self.lanes[-1].width += lane.width
Scheduler.__init__ = init
"""
DROPPED = {"four": [], "no medium": ["medium"], "two": ["short", "medium"]}


@contextmanager
def changed_server(change):
    command = [sys.executable, "-c", f"{change}\nfrom foldwise.cli import main; main()"]
    with tempfile.TemporaryDirectory() as folder, Server(folder, command=command) as server:
        yield server


def connect(server, seconds=30):
    return http.client.HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=seconds)


def compare_protocols(rounds=5, requests=500):
    with ExitStack() as stack:
        servers = {name: stack.enter_context(changed_server(c)) for name, c in PROTOCOLS.items()}
        model = servers["ours"].client.post("/v1/selections", json=ridge(include=["model"]))
        body = json.dumps({"model": model.json()["model"], "dataset": {"X": [[1, 2, 3]]}}).encode()
        spent = dict.fromkeys(servers, 0)
        for name, server in [*servers.items()] * rounds:
            connection, process = connect(server), psutil.Process(server.process.pid)
            spent[name] -= sum(process.cpu_times()[:2])
            assert {call(connection, "/v1/predictions", body)[0] for _ in range(requests)} == {200}
            spent[name] += sum(process.cpu_times()[:2])
    print("| Protocol | The server process's CPU for a prediction, µs |\n|---|---|")
    for name, seconds in spent.items():
        print(f"| {name} | {1e6 * seconds / rounds / requests:.0f} |")


def wait(server, body, seconds):
    with suppress(TimeoutError):
        return f"{call(connect(server, seconds), '/v1/selections', body)[2]:.3f}"
    return f"over {seconds:g}"


def compare_lanes(seconds):
    bodies = [json.dumps(ridge()).encode(), slow(widths=1), slow(widths=4)]
    print("\n| Lanes | Seconds behind four long requests: quick | short | medium |")
    print("|---|---|---|---|")
    for name, dropped in DROPPED.items():
        with changed_server(LANES.format(dropped)) as server, ExitStack() as stack:
            for _ in range(4):
                stack.enter_context(begin_post(server, slow()))
            time.sleep(1)
            waits = [wait(server, body, seconds) for body in bodies]
        print("|", " | ".join([name, *waits]), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    seconds = parser.parse_args().seconds
    compare_protocols()
    compare_lanes(seconds)
