"""Single rows under wrk, and a million rows from a file, beside scikit-learn. It needs wrk.

python -m benchmarks.predictions [single] [busy] [million]
"""

import json
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise
from benchmarks.common import best_time, print_header, print_machine, print_row, store
from tests.server import FOLDWISE, Server, wait_for

SECONDS = 8
SIGMA = 6
UNASSESSED = {"assessment": {"method": "none"}}
MODELS = {
    "ridge": ({"family": "ridge", "lambdas": [1]}, Ridge(1)),
    "kernel": (
        {"family": "kernel_ridge", "lambdas": [1], "sigmas": [SIGMA], "intercept": False},
        KernelRidge(1, kernel="rbf", gamma=0.5 / SIGMA**2),
    ),
}
SCRIPT = """
wrk.method, wrk.body = "POST", io.open("%s"):read("*a")
wrk.headers["Content-Type"] = "application/json"
function done(run, latency)
  local failed = run.errors.status + run.errors.read + run.errors.write + run.errors.timeout
  print(run.requests / run.duration * 1e6, latency:percentile(99) / 1e3, failed)
end
"""


def frame(rows, columns, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, columns + 1)).round(4)
    table = pd.DataFrame(x[:, 1:], columns=[f"x{at}" for at in range(columns)])
    return table.assign(y=(x[:, 1] + np.sin(2 * x[:, 2]) + 0.3 * x[:, 0]).round(4))


def mixed_frame(rows):
    random, table = np.random.default_rng(1), frame(rows, 12)
    for name in "plan", "region", "device":
        table[name] = random.choice([f"{name} {letter}" for letter in "abcde"], rows)
        table["y"] += table[name] == f"{name} a"
    return table


def saved(server, table, **spec):
    request = {"dataset": store(server, table), "target": "y", "save_model": True}
    reply = server.client.post("/v1/selections", json=request | UNASSESSED | spec)
    return reply.raise_for_status().json()["model_id"]


def fitted(peer, table):
    return make_pipeline(StandardScaler(), peer).fit(table.drop(columns="y").to_numpy(), table["y"])


def one_row(model_id, table):
    return {
        "model_id": model_id,
        "dataset": {"records": table[:1].drop(columns="y").to_dict("records")},
    }


def wrk(url, body, folder, seconds=SECONDS):
    """Requests a second, and the 99th percentile in milliseconds."""
    (folder / "body.json").write_text(json.dumps(body))
    (script := folder / "post.lua").write_text(SCRIPT % (folder / "body.json"))
    command = ["wrk", "-t1", "-c8", f"-d{seconds}", "-s", script, f"{url}/v1/predictions"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rate, slowest, failed = map(float, printed.splitlines()[-1].split())
    assert not failed, printed
    return rate, slowest


@contextmanager
def plain_service(pipelines, folder):
    (path := folder / "pipelines.pickle").write_bytes(pickle.dumps(pipelines))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = (
        f"-m uvicorn benchmarks.plain_predictor:app --workers 2 --port {port} --log-level error"
    )
    settings = {"PIPELINES": str(path), "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen([sys.executable, *command.split()], env=os.environ | settings) as process:

        def answers():
            with suppress(httpx.HTTPError):
                return httpx.get(f"http://127.0.0.1:{port}/docs", trust_env=False).is_success

        try:
            wait_for(answers, 60)
            time.sleep(3)  # For the second worker.
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def single(server, folder):
    print_header("Single rows", "Foldwise, a second", "Plain service", "Ratio")
    cases = {}
    for family, rows, columns in ("ridge", 2000, 10), ("ridge", 2000, 40), ("kernel", 2000, 40):
        (entry, peer), table = MODELS[family], frame(rows, columns)
        model_id = saved(server, table, models=[entry])
        pipeline = list(table.columns[:-1]), pickle.loads(pickle.dumps(fitted(peer, table)))
        cases[f"{family}, {rows:,} × {columns}"] = one_row(model_id, table), pipeline
    with plain_service({body["model_id"]: own for body, own in cases.values()}, folder) as peer:
        for title, (body, _) in cases.items():
            urls = server.url, peer
            replies = [server.client.post(f"{url}/v1/predictions", json=body) for url in urls]
            np.testing.assert_allclose(*(reply.json()["values"] for reply in replies))
            rounds = [[wrk(url, body, folder, SECONDS // 2)[0] for url in urls] for _ in range(3)]
            ours, theirs = np.max(rounds, axis=0)
            print_row(title, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}")


def busy(server, folder):
    print_header("Default model", "Idle: a second", "p99, ms", "Busy: a second", "p99, ms")
    long = {"dataset": store(server, frame(100_000, 30)), "target": "y"}
    for rows in 500, 5000, 50_000:
        body = one_row(saved(server, table := mixed_frame(rows)), table)
        server.client.post("/v1/predictions", json=body).raise_for_status()
        idle = wrk(server.url, body, folder)
        job = server.client.post("/v1/jobs", json=long).raise_for_status().json()["id"]
        with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as selection:
            text = json.dumps(long)
            head = f"POST /v1/selections HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}"
            selection.sendall(f"{head}\r\n\r\n{text}".encode())
            time.sleep(1)
            loaded = wrk(server.url, body, folder)
            assert server.metric("foldwise_running_requests") == 1
            assert server.client.get(f"/v1/jobs/{job}").json()["status"] == "running"
        server.client.delete(f"/v1/jobs/{job}")
        figures = (f"{rate:,.0f} | {slowest:.1f}" for rate, slowest in (idle, loaded))
        print_row(f"{rows:,} × 15", *figures)


def peak_of(processes, work):
    """The most MiB by which any of the processes grew."""
    start, most, done = {own: own.memory_info().rss for own in processes}, [0], threading.Event()

    def watch():
        while not done.wait(0.01):
            for own, before in start.items():
                with suppress(psutil.NoSuchProcess):
                    most.append(own.memory_info().rss - before)

    (watcher := threading.Thread(target=watch)).start()
    work()
    done.set()
    watcher.join()
    return max(most) / 2**20


def million(server, folder):
    print_header(
        "A million rows", "pandas and scikit-learn, s", "Library", "curl", "Command", "MiB"
    )
    for family, columns in ("ridge", 20), ("kernel", 20):
        (entry, peer), table = MODELS[family], frame(2000, columns)
        rows, path = frame(10**6, columns, seed=1).drop(columns="y"), folder / "million.csv"
        pyarrow.csv.write_csv(pa.table(rows), path)
        model_id, pipeline = saved(server, table, models=[entry]), fitted(peer, table)
        (document := folder / "model.json").write_bytes(
            server.client.get(f"/v1/models/{model_id}").content
        )
        model, out, found = foldwise.load(document), folder / "out.csv", {}

        def theirs(pipeline=pipeline, path=path, found=found):
            x = pd.read_csv(path).to_numpy()  # A kernel on all rows at once would take 16 GB.
            found["theirs"] = np.hstack([pipeline.predict(own) for own in np.array_split(x, 100)])

        def run(*command, out=out):
            with out.open("wb") as file:
                subprocess.run(command, check=True, stdout=file, stderr=subprocess.DEVNULL)

        form = ["-F", f"dataset=@{path}", "-F", f"model_id={model_id}", "-H", "Accept: text/csv"]
        curl = ["curl", "-sf", "--noproxy", "*", *form, f"{server.url}/v1/predictions"]
        peak = peak_of(server.processes(), lambda curl=curl: run(*curl))
        works = [
            theirs,
            lambda model=model, path=path: model.predict(path),
            lambda curl=curl: run(*curl),
            lambda document=document, path=path: run(FOLDWISE, "predict", document, path),
        ]
        seconds = [best_time(work, 3 if family == "ridge" else 1) for work in works]
        np.testing.assert_allclose(pd.read_csv(out)["prediction"], found["theirs"], atol=1e-8)
        ours = (f"{own:.2f} ({seconds[0] / own:.1f}×)" for own in seconds[1:])
        print_row(f"{family}, {columns} columns", f"{seconds[0]:.2f}", *ours, f"{peak:,.0f}")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as name, Server(name) as running:
        for part in single, busy, million:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(running, Path(name))
