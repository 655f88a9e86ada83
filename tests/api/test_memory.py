"""A real server's workers, watched from outside: each request keeps to its limit, or is refused."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.shapes import RIDGE, ROWS, UNASSESSED, as_body, as_file, ids, numbers
from tests.api.bodies import refusal
from tests.jobs.work import result
from tests.server import FOLDWISE, Server, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]
MIB = 2**20
LIMIT = 384 * MIB


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), max_total_memory_bytes=LIMIT) as server:
        yield server


def held(server):
    """By each worker, less the files that it has mapped."""
    sizes = {}
    for worker in server.workers():
        with suppress(psutil.NoSuchProcess, OSError, TypeError):
            status = Path(f"/proc/{worker.pid}/status").read_text()
            sizes[worker.pid] = 1024 * int(re.search(r"RssAnon:\s+(\d+)", status)[1])
    return sizes


def watched(server, *posts):
    """The responses, and the most that the workers held together beyond their idle size."""
    idle, peak = min(held(server).values()), 0
    before = sum(size - idle for size in held(server).values())
    with ThreadPoolExecutor(len(posts)) as threads:
        running = [threads.submit(post) for post in posts]
        while wait(running, timeout=0.01).not_done:
            peak = max(peak, sum(size - idle for size in held(server).values()) - before)
    wait_for(lambda: max(held(server).values()) < idle + 80 * MIB)
    return [own.result() for own in running], peak


def poster(server, path, frame, form="parquet", **options):
    content, media_type, encoding = as_body(frame, form, options)
    headers = {"content-type": media_type or "", "content-encoding": encoding or ""}
    return lambda: server.client.post(f"/v1/{path}", content=content, headers=headers)


SELECTIONS = {
    "many rows, with predictions": ((1_800_000, 5), ROWS, 422),
    "many classes": ((45_000, 5, 1000), {}, 422),
    "many classes, with predictions": ((40_000, 5, 60), RIDGE | ROWS, 422),
    "classes that fit": ((8000, 5, 60), RIDGE | ROWS, 200),
    "rows that fit": ((400_000, 5), RIDGE | ROWS, 200),
    "a kernel that fits one core": (
        (3000, 5),
        {"models": [{"family": "kernel_ridge", "sigmas": [2], "lambdas": [1]}], **UNASSESSED},
        200,
    ),
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_selection_keeps_to_the_limit_or_is_refused_first(server, name):
    shape, options, status = SELECTIONS[name]
    post = poster(server, "selections", numbers(*shape), target="y", **options)
    [response], peak = watched(server, post)
    assert response.status_code == status
    assert status == 200 or response.json()["code"] == "too_much_memory"
    assert peak < LIMIT


@pytest.mark.parametrize("form", ["csv", "json", "gzip", "parquet"])
@pytest.mark.parametrize(("rows", "status"), [(1_000_000, 201), (6_000_000, 422)])
def test_reading_keeps_to_the_limit_or_is_refused_first(server, form, rows, status):
    [response], peak = watched(server, poster(server, "datasets", ids(rows), form))
    assert response.status_code == status
    assert status == 201 or response.json()["code"] == "too_much_memory"
    assert peak < LIMIT


def test_predictions_of_many_classes_keep_to_the_limit(server):
    options = {"target": "y", "save_model": True, **RIDGE, **UNASSESSED}
    model_id = poster(server, "selections", numbers(2000, 5, 100), **options)().json()["model_id"]
    for rows, status in (100_000, 200), (400_000, 422):
        post = poster(server, "predictions", numbers(rows, 5), model_id=model_id)
        [response], peak = watched(server, post)
        assert (response.status_code, peak < LIMIT) == (status, True)


def test_requests_and_a_job_together_keep_to_the_total(server):
    frame, options = numbers(400_000, 5), {"target": "y", **RIDGE}
    submit = poster(server, "jobs", frame, **options)

    def job():
        return result(server.client, submit().json()["id"])

    requests = [poster(server, "selections", frame, **options)] * 3
    [of_job, *responses], peak = watched(server, job, *requests)
    assert [response.json()["estimate"] for response in responses] == [of_job["estimate"]] * 3
    assert LIMIT / 3 < peak < LIMIT + 32 * MIB
    assert server.metric("foldwise_reserved_bytes") == 0


def test_a_wide_file_needs_little_address_space(tmp_path):
    command = ["prlimit", f"--as={2 * 10**9}", FOLDWISE]
    with Server(tmp_path, command=command) as server:
        for shape in (50, 4000), (50_000, 100):
            file = as_file(numbers(*shape), "csv")
            assert server.client.post("/v1/datasets", files={"dataset": file}).status_code == 201


def test_a_stored_dataset_counts_too(tmp_path):
    with Server(tmp_path) as roomy:
        stored = poster(roomy, "datasets", numbers(100_000, 100))().json()["id"]
    with Server(tmp_path, max_memory_bytes=64 * MIB) as strict:
        body = json.dumps({"dataset": {"id": stored}, "target": "y", **RIDGE})
        problem = refusal(strict.client.post("/v1/selections", content=body), 422)
    assert problem["code"] == "too_much_memory"
