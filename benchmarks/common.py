"""What the benchmarks share."""

import io
import json
import platform
import time
from http.client import HTTPConnection
from importlib.metadata import version

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_info

from foldwise.data.table import Column, Table

CORES = psutil.cpu_count()


def best_time(work, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


class Caller:
    """The lightest of clients, since it shares the cores with the server."""

    def __init__(self, url):
        self._address = url.removeprefix("http://")
        self._connection = HTTPConnection(self._address, timeout=900)

    def post(self, body, path="/v1/selections", content_type="application/json"):
        self._connection.request("POST", path, body, {"Content-Type": content_type})
        response = self._connection.getresponse()
        content = response.read()
        assert response.status in (200, 201), content
        return content

    def time(self, body, repeats=3, **options):
        """The best seconds, and the reply."""
        body, replies = body if isinstance(body, bytes) else json.dumps(body).encode(), []
        self._connection.close()  # The server may have dropped it while it was idle.
        seconds = best_time(lambda: replies.append(self.post(body, **options)), repeats)
        return seconds, json.loads(replies[-1])


def store(server, frame):
    """The `dataset` that names it."""
    file = io.BytesIO()
    pd.DataFrame(frame).to_parquet(file)
    response = server.client.post("/v1/datasets", files={"dataset": ("t.parquet", file.getvalue())})
    return {"id": response.raise_for_status().json()["id"]}


def table_of(x, y, **extra):
    """Columns x0, x1, …, then the extra ones, then y."""
    names = [*(f"x{j}" for j in range(x.shape[1])), *extra, "y"]
    values = np.ascontiguousarray(np.column_stack((x, *extra.values(), y)), dtype=float)
    return Table(tuple(Column(name, "numeric") for name in names), values, default_target="y")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_machine():
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "scipy", "numba", "scikit-learn"))
    print(
        f"{CORES} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"OpenBLAS kernel {'/'.join(kernels)}, Python {platform.python_version()}, {packages}"
    )
