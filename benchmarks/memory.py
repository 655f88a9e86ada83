"""Peak memory on large tables, each selection in a process of its own.

python -m benchmarks.memory [part of a row's name …]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.common import CORES, print_header, print_row
from foldwise import parallel
from foldwise.data.table import Column, Table
from foldwise.limits import Limits
from foldwise.operations.context import Context
from foldwise.operations.select import select
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.server.tasks.warm_up import warm_up

RIDGE = {"models": [{"family": "ridge"}]}
LOO, UNASSESSED = {"validation": {"method": "loo"}}, {"assessment": {"method": "none"}}
KERNEL = {"models": [{"family": "kernel_ridge", "sigmas": [3, 6]}], **UNASSESSED}
# Rows, features, whether the target is a class, and the request.
ROWS = {
    "Ridge, 5-fold, nested, mse": (10**6, 50, False, RIDGE),
    "Ridge, LOO, nested, mae": (10**6, 50, False, RIDGE | LOO | {"metric": "mae"}),
    "Ridge, holdout, nested, rmse": (
        10**6,
        50,
        False,
        RIDGE | {"validation": {"method": "holdout"}, "metric": "rmse"},
    ),
    "Ridge, forward, nested, mse": (
        10**6,
        50,
        False,
        RIDGE | {"validation": {"method": "forward", "order_by": "x0"}},
    ),
    "Ridge, 5-fold, nested, auc": (10**6, 50, True, RIDGE),
    "Ridge, LOO, nested, auc": (10**6, 50, True, RIDGE | LOO),
    "Ridge, LOO, nested, f1": (10**6, 50, True, RIDGE | LOO | {"metric": "f1"}),
    "Ridge, LOO, nested, average_precision": (
        10**6,
        50,
        True,
        RIDGE | LOO | {"metric": "average_precision"},
    ),
    "Nyström, LOO, 2 σ": (200_000, 20, False, KERNEL | LOO),
    "Nyström, 5-fold, 2 σ": (200_000, 20, False, KERNEL),
}


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(rows, features, classifies, request):
    parallel.use_cores(CORES)
    warm_up()
    idle, values = peak_bytes(), np.random.default_rng(0).normal(size=(rows, features + 1))
    values[:, -1] += values[:, 0] + np.sin(values[:, 1])
    if classifies:
        values[:, -1] = values[:, -1] > 0
    names = [*(f"x{j}" for j in range(features)), "y"]
    table = Table(tuple(Column(name, "numeric") for name in names), values, default_target="y")
    start = time.perf_counter()
    select(SelectionSpec.model_validate(request), table, None, Context(Limits(max_cells=10**8)))
    return time.perf_counter() - start, peak_bytes() - idle, values.nbytes


if __name__ == "__main__":
    print_header("Work", "Table", "Time", "Peak over an idle worker, table included", "In tables")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, row in ROWS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                seconds, peak, size = pool.submit(measure, *row).result()
                shape = f"{row[0]:,} × {row[1]}"
                print_row(
                    name, shape, f"{seconds:.1f} s", f"{peak / 1e6:,.0f} MB", f"{peak / size:.1f}×"
                )
