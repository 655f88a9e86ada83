"""The library leaves the process as it found it. Each program runs in a process of its own."""

import json
import subprocess
import sys

from tests.doors.examples import CHURN, QUICK
from tests.server import environment

START = f"""
import json, os, sys, threading
import foldwise
CHURN, QUICK = {str(CHURN)!r}, {QUICK!r}

def blas_threads():
    from threadpoolctl import threadpool_info
    return [found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"]
"""
THREE_BLAS_THREADS = """
import scipy.linalg, threadpoolctl
threadpoolctl.threadpool_limits(3)
"""


def said_by(*parts):
    program = [sys.executable, "-c", "".join([START, *parts])]
    return json.loads(subprocess.check_output(program, env=environment(workers=2), timeout=600))


def test_importing_is_cheap_and_using_loads_no_server():
    imported, used = said_by("""
def loaded():
    return sorted({name.partition(".")[0] for name in sys.modules} | set(sys.modules))
imported = loaded()
found = foldwise.select(CHURN, "churned", **QUICK)
found.report(), found.predict(CHURN), foldwise.Client
print(json.dumps([imported, loaded()]))
""")
    assert not {"numpy", "pydantic", "httpx"} & set(imported)
    server = {"fastapi", "starlette", "uvicorn", "sqlalchemy", "alembic", "foldwise.server"}
    assert not server & set(used)


def test_no_global_state_changes():
    before, after = said_by(
        THREE_BLAS_THREADS,
        """
import csv, gc, logging, signal, warnings, numba, numpy, pandas, scipy.sparse, scipy.special
def state():
    return [
        dict(os.environ), blas_threads(), csv.field_size_limit(), threading.active_count(),
        numpy.geterr(), str(numpy.random.get_state()), gc.get_threshold(), gc.isenabled(),
        str(signal.getsignal(signal.SIGINT)), str(logging.root.handlers), str(warnings.filters),
    ]
before = state()
found = foldwise.select(CHURN, "churned")
found.report(), found.predict(CHURN)
try:
    foldwise.select(CHURN, "absent")
except foldwise.FoldwiseError:
    print(json.dumps([before, state()]))
""",
    )
    assert after == before


def test_overlapping_calls_keep_one_blas_thread_until_the_last_ends():
    during, after, are_equal = said_by(
        THREE_BLAS_THREADS,
        """
from concurrent.futures import ThreadPoolExecutor
began, go, during = threading.Event(), threading.Event(), []
def hold(share):
    began.set()
    go.wait()
    during.extend(blas_threads() if share < 1 else [])
def start_another(share):
    if not began.is_set():
        later.append(pool.submit(foldwise.select, CHURN, "churned", progress=hold, **QUICK))
        began.wait()
pool, later = ThreadPoolExecutor(1), []
first = foldwise.select(CHURN, "churned", progress=start_another, **QUICK)
go.set()
are_equal = first == later[0].result()
print(json.dumps([during, blas_threads(), are_equal]))
""",
    )
    assert (set(during), set(after), are_equal) == ({1}, {3}, True)


def test_a_call_uses_the_cores_before_and_after_a_fork():
    parent, child = said_by("""
import multiprocessing
def work(_):
    threads = set()
    found = foldwise.select(CHURN, "churned", progress=lambda _: threads.add(threading.get_ident()))
    return len(threads) > 1, found.model_dump_json()
parent = work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(json.dumps([parent, pool.apply(work, [0])]))
""")
    assert parent[0]
    assert child == parent


def test_an_interrupted_call_stops_its_threads_and_the_next_one_works():
    units, threads, blas, rows = said_by(
        THREE_BLAS_THREADS,
        """
shares = []
def interrupt(share):
    shares.append(share)
    if threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt
models = [{"family": "kernel_ridge", "sigmas": list(range(1, 101)), "lambdas": [1]}]
try:
    foldwise.select(CHURN, "churned", models=models, progress=interrupt)
except KeyboardInterrupt:
    left = [len(shares), threading.active_count(), blas_threads()]
print(json.dumps([*left, foldwise.select(CHURN, "churned", **QUICK).data.rows]))
""",
    )
    assert units < 100  # Of 600.
    assert (threads, set(blas), rows) == (1, {3}, 400)
