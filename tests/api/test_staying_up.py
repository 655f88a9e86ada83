"""Workers that die or hang, clients that leave, queues that fill, and stopping."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.api.bodies import begin_post, refusal, ridge, slow
from tests.server import Server, wait_for


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    limits = {"max_queued_requests": 1, "max_queued_bytes": 8 * 10**6, "max_body_bytes": 8 * 10**6}
    with Server(tmp_path_factory.mktemp("server"), workers=1, **limits) as server:
        yield server


@pytest.fixture
def server(own_server):
    wait_for(lambda: own_server.metric("foldwise_workers ") == 5)
    yield own_server
    for gauge in ("running_requests", "queued_requests", "queued_bytes"):
        wait_for(lambda name=gauge: own_server.metric(f"foldwise_{name}") == 0)
    assert own_server.client.post("/v1/selections", json=ridge()).status_code == 200


@pytest.fixture
def post_later():
    with ThreadPoolExecutor() as threads:
        yield lambda server, body: threads.submit(
            httpx.post, f"{server.url}/v1/selections", content=body, timeout=120
        )


def await_slow_work(server):
    wait_for(lambda: server.metric('foldwise_running_requests{lane="long"}') == 1)


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == "zombie"
    return True


@pytest.mark.parametrize(
    "victims", [Server.workers, pytest.param(Server.processes, marks=pytest.mark.slow)]
)
def test_a_killed_worker_costs_its_request_and_no_other(server, post_later, victims):
    posted = post_later(server, slow())
    await_slow_work(server)
    for process in victims(server):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert server.client.post("/v1/selections", json=ridge()).status_code == 200
    assert refusal(posted.result(), 503)["code"] == "worker_died"
    assert posted.result().headers["retry-after"] == "1"


def test_workers_are_forked_from_a_process_without_threads(server):
    assert server.workers()[0].parent().num_threads() == 1


@pytest.mark.slow
def test_ready_is_false_until_a_worker_is_warm_again(server):
    for process in server.processes():  # With the one that forks them, so that it takes a while.
        process.kill()
    wait_for(lambda: server.client.get("/health/ready").status_code == 503)
    assert server.client.get("/health/live").status_code == 200
    wait_for(lambda: server.client.get("/health/ready").status_code == 200)


@pytest.mark.slow
def test_ready_is_false_without_a_database(start_server, tmp_path):
    (tmp_path / "file").touch()
    server = start_server(database_url=f"sqlite:///{tmp_path}/file/impossible", workers=1)
    refusal(server.client.get("/health/ready"), 503)
    assert server.client.post("/v1/selections", json=ridge()).status_code == 200


@pytest.mark.slow
def test_one_large_request_computes_on_several_threads(start_server):
    server = start_server(workers=2)

    def busy_threads(worker):
        return sum(thread.user_time > 0.3 for thread in worker.threads())

    with begin_post(server, slow()):
        wait_for(lambda: max(map(busy_threads, server.workers())) >= 2, seconds=60)


def test_hanging_up_stops_the_work(server):
    workers = server.workers()
    with begin_post(server, slow()):
        await_slow_work(server)
    wait_for(lambda: sum(map(ended, workers)) == 1, seconds=10)
    wait_for(lambda: any(entry.get("status") == 499 for entry in server.log()))


def test_small_requests_pass_a_full_queue_of_large_ones(server):
    with begin_post(server, slow()), begin_post(server, slow()):
        wait_for(lambda: server.metric('foldwise_queued_requests{lane="long"}') == 1)
        refused = server.client.post("/v1/selections", content=slow())
        assert "max_queued_requests" in refusal(refused, 503)["detail"]
        assert server.client.post("/v1/selections", json=ridge()).status_code == 200


def test_held_bytes_are_bounded_but_leave_room_for_small_requests(server):
    with begin_post(server, b" " * (8 * 10**6 - 1), length=8 * 10**6):
        wait_for(lambda: server.metric("foldwise_queued_bytes") == 8 * 10**6 - 1)
        refused = server.client.post("/v1/selections", content=b" " * 5 * 10**6)
        assert "max_queued_bytes" in refusal(refused, 503)["detail"]
        assert server.client.post("/v1/selections", json=ridge()).status_code == 200


def test_the_deadline_stops_work_and_hopeless_work_never_starts(start_server):
    server = start_server(timeout_seconds=1.5, workers=1)
    hopeless = refusal(server.client.post("/v1/selections", content=slow()), 422)
    assert "/v1/jobs" in hopeless["detail"]

    workers = server.workers()
    for worker in workers:
        worker.suspend()
    try:
        late = refusal(server.client.post("/v1/selections", json=ridge()), 504)
        assert "/v1/jobs" in late["detail"]
        wait_for(lambda: sum(map(ended, workers)) == 1)
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.resume()


def test_stopping_finishes_what_it_can_and_refuses_the_rest(start_server, post_later):
    server = start_server(shutdown_seconds=2, workers=1)
    processes = server.processes()
    too_long = post_later(server, slow())
    await_slow_work(server)
    body = json.dumps(ridge()).encode()
    with begin_post(server, body[:10], length=len(body)) as under_way:
        wait_for(lambda: server.metric("foldwise_queued_bytes") == len(slow()) + 10)
        for process in [server.process, *processes]:  # As a service manager does.
            process.send_signal(signal.SIGTERM)
        wait_for(lambda: any(entry["message"] == "stopping" for entry in server.log()))
        under_way.sendall(body[10:])
        assert under_way.recv(12) == b"HTTP/1.1 200"
    assert refusal(too_long.result(), 503)["code"] == "shutting_down"
    assert server.process.wait(30) == 0
    wait_for(lambda: all(map(ended, processes)))


def test_workers_die_with_the_server_and_leave_no_body_behind(start_server, tmp_path, monkeypatch):
    temporary = tmp_path / "t"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    server = start_server(workers=1)
    processes = server.processes()
    with begin_post(server, slow()):
        await_slow_work(server)
        server.kill()
    wait_for(lambda: all(map(ended, processes)), seconds=10)
    assert [path for path in temporary.rglob("*") if path.is_file()] == []
