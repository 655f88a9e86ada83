"""What a worker declares for a request, against the memory and processor time that it then takes.

python -m benchmarks.memory [part of a row's name …]

Needs Linux. Each request runs as on a server, in a fresh copy of a warm process.
"""

import json
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

from benchmarks.common import print_header, print_row
from benchmarks.shapes import READING, WORK, as_body
from foldwise import memory, parallel
from foldwise.errors import FoldwiseError
from foldwise.server.compute.messages import SMALL_BYTES, Upload
from foldwise.server.compute.spool import Spool
from foldwise.server.compute.worker import preload_workers
from foldwise.server.compute.worker_main import Link
from foldwise.server.settings import Settings
from foldwise.server.tasks import modelling
from foldwise.server.tasks.exchange import store_of

MIB = 2**20


class Recorder(Link):
    """Notes what a task declares, in place of asking a server."""

    def __init__(self, settings):
        super().__init__(settings, SimpleNamespace(send=lambda _: None, receive=lambda: True))
        self.seconds = self.size = 0

    def expect(self, seconds):
        self.seconds = seconds

    def claim(self, size):
        self.size = max(self.size, size)
        super().claim(size)


def run(link, task, body, accept=None):
    content, *headers = body
    with memory.accounting(link.settings.max_memory_bytes, link.claim):
        return getattr(modelling, task)(link, Upload(content, *headers, "", accept))


def body_of(case, settings):
    link, options = Recorder(settings), case.options
    if case.trained_on:
        trained = case.trained_on._replace(options=case.trained_on.options | {"save_model": True})
        content, *headers = body_of(trained, settings)
        reply = run(link, "selection", (Spool(content), *headers))
        model_id = json.loads(b"".join(reply.content.chunks()))["model_id"]
        options = {"model_id": model_id} if case.task == "prediction" else {"model_ids": [model_id]}
    if case.form != "stored":
        return as_body(case.table(), case.form, options)
    content, *headers = as_body(case.table(), "parquet", {})
    dataset_id, _ = run(link, "store_dataset", (Spool(content), *headers))
    return json.dumps({"dataset": {"id": dataset_id}, **options}).encode(), None, None


def prepare(case, settings):
    content, *headers = body_of(case, settings.model_copy(update={"max_memory_bytes": 2**40}))
    (settings.data_dir / "body").write_bytes(content)
    return headers


def status(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measure(case, settings, headers):
    """The peak is over that of an idle worker, and counts mapped data but not libraries' code."""
    parallel.use_cores(settings.workers)
    store_of(settings).list_datasets("", 1)
    link, body = Recorder(settings), Spool()
    with (settings.data_dir / "body").open("rb") as file:
        while chunk := file.read(2**16):
            body.write(chunk)
    idle, start, refusal = status("RssAnon"), time.process_time(), None
    try:
        run(link, case.task, (body, *headers), case.accept)
    except FoldwiseError as error:
        refusal = error.code
    seconds, peak = time.process_time() - start, status("VmHWM") - status("RssFile") - idle
    return SimpleNamespace(
        body=body.size,
        peak=peak,
        declared=max(link.size, SMALL_BYTES),
        seconds=seconds,
        expected=link.seconds,
        refusal=refusal,
    )


def measured(cases, **settings):
    """Each case's name, and what it declared and took."""
    preload_workers(["foldwise.server.tasks.preload", "benchmarks.shapes"])
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        for name, case in cases.items():
            with tempfile.TemporaryDirectory() as folder:
                own = Settings(data_dir=folder, timeout_seconds=1e6, **settings)
                headers = pool.submit(prepare, case, own).result()
                yield name, pool.submit(measure, case, own, headers).result()


def chosen(cases):
    words = sys.argv[1:] or [""]
    return {name: case for name, case in cases.items() if any(word in name for word in words)}


def sizes(found):
    ratio = found.refusal or f"{found.declared / found.peak:.1f}×"
    return f"{found.peak / MIB:,.0f}", f"{found.declared / MIB:,.0f}", ratio


if __name__ == "__main__":
    print_header("Storing", "Body, MiB", "Peak", "Declared", "Ratio")
    for name, found in measured(chosen(READING)):
        print_row(name, f"{found.body / MIB:.1f}", *sizes(found))
    print_header("Work", "Peak, MiB", "Declared", "Ratio", "Processor, s", "Estimated", "Ratio")
    for name, found in measured(chosen(WORK)):
        times = f"{found.seconds:.2f}", f"{found.expected:.2f}"
        print_row(name, *sizes(found), *times, f"{found.expected / found.seconds:.1f}×")
