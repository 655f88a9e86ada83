"""The whole default request, over HTTP, against CatBoost's five folds and final fit.

python -m benchmarks.default_speed [--alone] [rows …]
"""

import io
import sys
import tempfile
import threading
import time

import numpy as np
import pandas as pd
import psutil
from sklearn.model_selection import KFold

from benchmarks.common import best_time, print_header, print_machine, print_row
from benchmarks.everyday_peers import make_peer, with_categories
from benchmarks.tables import SETS, load
from tests.server import Server


def generated(rows):
    """Friedman's first function of five columns, beside fifteen of noise. Its target has a log."""
    random = np.random.default_rng(rows)
    x = random.random((rows, 20))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    frame = pd.DataFrame(x.round(6)).add_prefix("x")
    return frame.assign(y=y + 5 + random.normal(size=rows)), "y"


def catboost_seconds(frame, target):
    inputs, targets = with_categories(frame.drop(columns=target)), frame[target]

    def work():
        for train, test in KFold(5, shuffle=True, random_state=0).split(inputs):
            peer = make_peer("CatBoost", inputs, False).fit(inputs.iloc[train], targets.iloc[train])
            peer.predict(inputs.iloc[test])
        make_peer("CatBoost", inputs, False).fit(inputs, targets)

    return best_time(work, 1)


def our_needs(server, frame, target, effort):
    """Seconds from the upload of a CSV file to the reply; and the largest worker's bytes."""
    frame.to_csv(file := io.BytesIO(), index=False)
    parts = {"data": {"target": target, "effort": effort}, "files": {"dataset": file.getvalue()}}
    workers, peak, done = psutil.Process(server.process.pid).children(True), 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.is_set():
            peak = max(peak, *(own.memory_info().rss for own in workers if own.is_running()))
            time.sleep(0.05)

    threading.Thread(target=watch).start()
    try:
        return best_time(
            lambda: server.client.post("/v1/selections", **parts).raise_for_status(), 2
        ), peak
    finally:
        done.set()


if __name__ == "__main__":
    alone = "--alone" in sys.argv
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    work = {f"{rows:,} × 20": generated(rows) for rows in sizes or (300, 1000, 3000, 10**4, 10**5)}
    california = SETS["large"][0]
    if not sizes and (real := load(california)) is not None:
        work[california.name] = real, california.target

    print_machine()
    print_header("Table", "`standard`", "Memory", "`quick`", "CatBoost", "Ratio", "Quick's")
    with tempfile.TemporaryDirectory() as folder, Server(folder) as running:
        for name, table in work.items():
            (ours, memory), (quick, _) = (
                our_needs(running, *table, e) for e in ("standard", "quick")
            )
            theirs = np.nan if alone else catboost_seconds(*table)
            times = f"{ours:.2f} s", f"{memory / 1e6:,.0f} MB", f"{quick:.2f} s", f"{theirs:.1f} s"
            print_row(name, *times, f"{theirs / ours:.1f}×", f"{theirs / quick:.1f}×")
