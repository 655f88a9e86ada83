"""Foldwise and its peers, side by side on the same data, grids and folds.

python -m benchmarks.speed [part of a row's function name …]
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

from benchmarks import peers, tuned_peers
from benchmarks.common import (
    CORES,
    Caller,
    best_time,
    print_header,
    print_machine,
    print_row,
    store,
    table_of,
)
from foldwise import parallel
from foldwise.operations.context import Context
from foldwise.operations.select import select
from foldwise.schemas.selection_request import SelectionSpec
from tests import reference
from tests.server import Server
from tests.support import LOO, UNASSESSED, plain, regression, ridge

RIDGE_LAMBDAS = np.logspace(-3, 5, 100).tolist()
KERNEL_LAMBDAS = np.logspace(-4, 2, 30).tolist()
LAD_LAMBDAS = np.logspace(3.5, -2, 30).tolist()
SIGMAS = [1.0, 2.0, 4.0, 8.0]
KERNEL = [{"family": "kernel_ridge", "lambdas": KERNEL_LAMBDAS, "sigmas": SIGMAS}]
LAD = [{"family": "lad", "lambdas": LAD_LAMBDAS}]
TEN_FOLDS = {"validation": {"fold_column": "fold"}, **UNASSESSED}
CHECKABLE = {"include": ["folds", "predictions"]}


def report(work, ours, peer, theirs, target, unit="s"):
    ratio = theirs / ours if unit == "s" else ours / theirs
    verdict = "met" if ratio >= target else "**missed**"
    shown = [f"{x:.3g} s" if unit == "s" else f"{x:,.0f} {unit}" for x in (ours, theirs)]
    print_row(work, shown[0], peer, shown[1], f"{ratio:.3g}×", f"{target:.3g}×, {verdict}")


def in_folds(data):
    return replace(data, extra={"fold": np.random.default_rng(0).permutation(len(data)) % 10})


def check(data, timed, detailed):
    """The timed answer comes from held-out predictions that equal plain refits."""
    assert detailed["candidates"] == timed["candidates"]
    spec, selected = timed["spec"], timed["selected"]
    leave_out, values = (
        spec["validation"]["method"] == "loo",
        np.array(detailed["predictions"]["values"]),
    )
    assert selected["score"] == pytest.approx(np.mean((data.y - values) ** 2), rel=1e-10)
    rows = np.arange(len(data))
    splits = (
        [(rows[rows != k], [k]) for k in (0, 7)]
        if leave_out
        else reference.splits_of(detailed["folds"])[:2]
    )
    refits = reference.held_out(
        data, data.y[:, None], selected, splits, spec["standardize"], leave_out
    )
    for (_, test), expected in zip(splits, refits, strict=True):
        assert values[test] == pytest.approx(
            expected[:, 0], abs=1e-6 if selected["family"] == "lad" else 1e-8
        )


def stored_time(server, data, spec, repeats=5):
    request, caller = (
        {"dataset": store(server, data.columns()), "target": "y", **spec},
        Caller(server.url),
    )
    seconds, reply = caller.time(request, repeats)
    check(data, reply, caller.time(request | CHECKABLE, 1)[1])
    return seconds


def ridge_loo(server):
    data = regression(0, 50_000, 100)
    ours = stored_time(server, data, {"models": ridge(*RIDGE_LAMBDAS), **LOO})
    report(
        "Ridge LOO, 50,000 × 100, 100 λ", ours, "RidgeCV", peers.ridge_cv(data, RIDGE_LAMBDAS), 15
    )


def ridge_folds(server):
    data = in_folds(regression(0, 50_000, 100))
    ours = stored_time(server, data, {"models": ridge(*RIDGE_LAMBDAS), **TEN_FOLDS})
    report("Ridge 10-fold, same", ours, "cv.glmnet", peers.cv_glmnet(data, RIDGE_LAMBDAS), 15)


def in_process(work, data, target):
    table, request = table_of(data.numbers, data.y), {"models": ridge(*RIDGE_LAMBDAS), **LOO}

    def run(**more):
        spec = SelectionSpec.model_validate(request | more)
        return select(spec, table, None, Context()).response

    parallel.use_cores(CORES)
    ours = best_time(run, 6)
    check(data, plain(run()), plain(run(**CHECKABLE)))
    report(f"{work}, in process", ours, "RidgeCV", peers.ridge_cv(data, RIDGE_LAMBDAS), target)


def ridge_in_process(server):
    in_process("Ridge LOO, 50,000 × 100", regression(0, 50_000, 100), 10)
    in_process("Ridge LOO, 500 × 10,000", regression(0, 500, 10_000), 2)


def kernel_loo(server):
    data = regression(0, 2000, 8)
    ours, theirs = (
        stored_time(server, data, {"models": KERNEL, **LOO}, 3),
        peers.eigh_of_each_kernel(data, SIGMAS),
    )
    report("Kernel LOO, 2,000 × 8, 4 σ × 30 λ", ours, "One `eigh` a σ", theirs, 1 / 0.9)


def kernel_folds(server):
    data, spec = in_folds(regression(0, 2000, 8)), {"models": KERNEL, **TEN_FOLDS}
    ours = [stored_time(server, data, spec | {"standardize": flag}, 2) for flag in (True, False)]
    theirs = peers.himalaya(data, SIGMAS, KERNEL_LAMBDAS)
    report("Kernel 10-fold, same", ours[0], "himalaya", theirs, 8)
    report("The same, `standardize: false`", ours[1], "himalaya", theirs, 15)


def nystrom(server):
    (frame, target), sigmas = tuned_peers.load("california_housing"), SIGMAS[:3]
    request = {"dataset": store(server, frame), "target": target, "metric": "rmse", **LOO}
    models = [KERNEL[0] | {"sigmas": sigmas, "landmarks": 1000}]
    ours, reply = Caller(server.url).time(request | {"models": models})
    theirs, rmse = peers.nystroem(
        frame.drop(columns=target), frame[target], sigmas, KERNEL_LAMBDAS, 1000
    )
    assert reply["selected"]["score"] < 1.02 * rmse
    work = "Nyström LOO, california_housing, 1,000 landmarks, 3 σ × 30 λ"
    work += f" (RMSE {reply['selected']['score']:,.0f})"
    report(work, ours, f"Nystroem + RidgeCV ({rmse:,.0f})", theirs, 8)


def lad_folds(server):
    data = in_folds(regression(0, 5000, 20))
    ours, theirs = (
        stored_time(server, data, {"models": LAD, **TEN_FOLDS}),
        peers.linear_svr(data, LAD_LAMBDAS),
    )
    report("LAD 10-fold, 5,000 × 20, 30 λ", ours, "LinearSVR", theirs, 50)


def lad_loo(server):
    data = regression(0, 500, 10)
    ours, theirs = (
        stored_time(server, data, {"models": LAD, **LOO}),
        peers.clarabel_refits(data, LAD_LAMBDAS),
    )
    report("LAD LOO, 500 × 10, 30 λ", ours, "Clarabel refits", theirs, 200)


def lasso_time(server, rows, columns, decades):
    """The data, glmnet's default grid for it, and our seconds. Twenty columns matter."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    y = x[:, :20] @ random.normal(size=20) + random.normal(size=rows)
    lambdas = (np.abs(y @ scale(x)).max() * np.logspace(0, -decades, 100)).tolist()
    data, models = in_folds(reference.Data(x, y)), [{"family": "lasso", "lambdas": lambdas}]
    return data, lambdas, stored_time(server, data, {"models": models, **TEN_FOLDS})


def lasso_tall(server):
    data, lambdas, ours = lasso_time(server, 50_000, 100, decades=4)
    theirs = peers.cv_glmnet(data, lambdas, l1_ratio=1)
    report("Lasso 10-fold, 50,000 × 100, 100 λ", ours, "cv.glmnet", theirs, 10)


def lasso_wide(server):
    data, lambdas, ours = lasso_time(server, 300, 5000, decades=2)
    theirs = peers.cv_glmnet(data, lambdas, l1_ratio=1)
    report("Lasso 10-fold, 300 × 5,000, 100 λ", ours, "cv.glmnet", theirs, 2)
    for package in "celer", "skglm":
        report("The same", ours, package, peers.lasso_paths(data, lambdas, package), 2)


def inline_body(x, y):
    request = {
        "dataset": {"X": x.tolist(), "y": y.tolist()},
        "models": ridge(*RIDGE_LAMBDAS),
        **LOO,
    }
    return json.dumps(request, separators=(",", ":")).encode()


def inline_json(server):
    data = regression(0, 50_000, 100)
    body = inline_body(data.numbers, data.y)
    ours, reply = Caller(server.url).time(body)
    with peers.plain_service(workers=1) as url:
        theirs, plain_reply = Caller(url).time(body)
    assert reply["selected"]["score"] == pytest.approx(plain_reply["score"], rel=1e-9)
    report(
        f"The first row as {len(body) / 1e6:.0f} MB of inline JSON",
        ours,
        "A plain service",
        theirs,
        8,
    )


def requests_a_second(url, body, clients=8, seconds=5):
    def call(until):
        caller, count = Caller(url), 0
        while time.perf_counter() < until:
            count += bool(caller.post(body))
        return count

    with ThreadPoolExecutor(clients) as pool:
        rounds = [sum(pool.map(call, [time.perf_counter() + seconds] * clients)) for _ in range(2)]
    return max(rounds) / seconds


def small_requests(server):
    body = inline_body(*load_diabetes(return_X_y=True))
    ours, reply = requests_a_second(server.url, body), Caller(server.url).time(body)[1]
    with peers.plain_service(workers=CORES) as url:
        theirs, plain_reply = requests_a_second(url, body), Caller(url).time(body)[1]
    assert reply["selected"]["score"] == pytest.approx(plain_reply["score"], rel=1e-9)
    report(
        "Ridge LOO, 442 × 10, 100 λ, inline, 8 clients", ours, "That service", theirs, 3, "a second"
    )


ROWS = [
    *(
        ridge_loo,
        ridge_folds,
        ridge_in_process,
        kernel_loo,
        kernel_folds,
        nystrom,
        lad_folds,
        lad_loo,
        lasso_tall,
        lasso_wide,
    ),
    *(inline_json, small_requests),
]


def main(*wanted):
    print_machine()
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=CORES) as server:
        request = regression(0, 100).request()
        first, second = (Caller(server.url).time(request, 1)[0] for _ in range(2))
        print(f"The first request after the start took {first:.3f} s, and the next {second:.3f} s.")
        print_header("Work", "Foldwise", "Peer", "Its time", "Ratio", "Target")
        for row in ROWS:
            if not wanted or any(word in row.__name__ for word in wanted):
                try:
                    row(server)
                except pytest.skip.Exception as reason:
                    print(f"Skipped {row.__name__}: {reason}")


if __name__ == "__main__":
    main(*sys.argv[1:])
