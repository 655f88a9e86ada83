"""Load on loopback: mixed requests from many clients, while workers are killed.

Run: python -m benchmarks.load [--seconds 120]. It starts its own server, and stops by itself.
It fails unless every reply is the right answer or a 503, memory levels off, and health stays quick.
"""

import argparse
import http.client
import json
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil

from tests.api.bodies import matrix, ridge
from tests.server import Server

HEALTH_P99_SECONDS = 0.1
MEMORY_GROWTH = 1.15  # Of the last third of the run over the middle third.


def workload():
    """Each kind of request, its share of them, and its body."""
    kernel = [{"family": "kernel_ridge", "sigmas": [1, 2, 4, 8]}]
    kinds = {
        "442 × 10 ridge": (80, ridge(442, 10, validation={"method": "loo"})),
        "300 × 10 default": (10, {"dataset": matrix(300, 10)}),
        "5,000 × 20 ridge": (7, ridge(5000, 20)),
        "20,000 × 100 ridge": (2, ridge(20_000, 100)),
        "1,500 × 8 kernel": (1, ridge(1500, 8, models=kernel)),
    }
    return {name: (share, json.dumps(body).encode()) for name, (share, body) in kinds.items()}


def call(connection, path, body=None):
    started = time.perf_counter()
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    return response.status, response.read(), time.perf_counter() - started


def client(port, until, seed, kinds, answers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=400)
    draw = random.Random(seed)
    shares = [share for share, _ in kinds.values()]
    calls = []
    while time.time() < until:
        [name] = draw.choices(list(kinds), shares)
        status, reply, seconds = call(connection, "/v1/selections", kinds[name][1])
        outcome = "right" if reply == answers[name] else "503" if status == 503 else "wrong"
        calls.append((name, outcome, seconds))
    return calls


def probe_health(port, until):
    """Run in a process of its own, so that it never waits for the clients' threads."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    probes = []
    while time.time() < until:
        status, _, seconds = call(connection, "/health/ready")
        probes.append((status, seconds))
        time.sleep(0.05)
    return probes


def megabytes_in_use(server):
    total = 0
    for process in [psutil.Process(server.process.pid), *server.processes()]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss  # Counts shared pages once.
    return total / 1e6


def kill_and_measure(server, until, kill_every):
    """Memory use, each second. Busy workers are killed first."""
    memory = []
    next_kill = time.time() + kill_every
    while time.time() < until:
        time.sleep(1)
        memory.append(megabytes_in_use(server))
        if time.time() >= next_kill:
            next_kill += kill_every
            with suppress(psutil.NoSuchProcess):
                max(server.workers(), key=lambda worker: worker.status() == "running").kill()
    return memory


def report(calls, probes, memory):
    """Print the figures, and say whether they pass."""
    outcomes, latencies = defaultdict(Counter), defaultdict(list)
    for name, outcome, seconds in calls:
        outcomes[name][outcome] += 1
        latencies[name].append(1000 * seconds)
    print("| Request | Right | 503 | Wrong | Median ms | p99 ms |\n|---|---|---|---|---|---|")
    for name, counts in sorted(outcomes.items()):
        median, p99 = np.percentile(latencies[name], [50, 99])
        cells = [name, counts["right"], counts["503"], counts["wrong"], round(median), round(p99)]
        print("|", " | ".join(map(str, cells)), "|")

    statuses, seconds = zip(*probes, strict=True)
    health_p99 = np.percentile(seconds, 99)
    thirds = [np.median(third) for third in np.array_split(memory, 3)]
    print(f"\n/health/ready: p99 {1000 * health_p99:.0f} ms, statuses {dict(Counter(statuses))}")
    print("Median memory by thirds of the run:", ", ".join(f"{mb:.0f} MB" for mb in thirds))
    return (
        all(outcome != "wrong" for _, outcome, _ in calls)
        and health_p99 < HEALTH_P99_SECONDS
        and thirds[2] < MEMORY_GROWTH * thirds[1]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--kill-every", type=float, default=10)
    options = parser.parse_args()

    kinds = workload()
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers="") as server:
        port = server.client.base_url.port
        answers = {
            name: server.client.post("/v1/selections", content=body).raise_for_status().content
            for name, (_, body) in kinds.items()
        }
        until = time.time() + options.seconds
        with ProcessPoolExecutor(1) as apart, ThreadPoolExecutor(options.clients) as threads:
            probes = apart.submit(probe_health, port, until)
            clients = [
                threads.submit(client, port, until, seed, kinds, answers)
                for seed in range(options.clients)
            ]
            memory = kill_and_measure(server, until, options.kill_every)
        calls = [each for done in clients for each in done.result()]
        passed = report(calls, probes.result(), memory)
        print(f"Workers replaced: {server.metric('foldwise_worker_restarts_total'):.0f}")
    sys.exit(0 if passed else "FAILED")


if __name__ == "__main__":
    main()
