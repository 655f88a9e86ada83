"""Which requests run, where, and in what order."""

import json
from contextlib import ExitStack

import pytest

from tests.api.bodies import connect, matrix, refusal, ridge, slow
from tests.server import Server, wait_for

KEYS = "a" * 32, "b" * 32


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {"api_keys": ",".join(KEYS), "max_queued_requests": 3, "timeout_seconds": 150}
    settings |= {"max_queued_bytes": 35 * 10**6, "max_body_bytes": 10**7}
    with Server(tmp_path_factory.mktemp("server"), workers=1, **settings) as server:
        server.client.headers["Authorization"] = f"Bearer {KEYS[0]}"
        yield server


def begin(server, key, body, length=None):
    connection = connect(server)
    head = (
        f"POST /v1/selections HTTP/1.1\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Length: {length or len(body)}\r\n\r\n"
    )
    connection.sendall(head.encode() + body)
    return connection


def status_of(connection):
    return int(connection.recv(12)[-3:])


def many_classes():
    dataset = matrix(5000, 20) | {"y": [f"c{n % 500}" for n in range(5000)]}
    model = {"family": "kernel_ridge", "sigmas": [3, 6]}
    return json.dumps({"dataset": dataset, "models": [model]})


@pytest.mark.parametrize("body", [lambda: slow(widths=2000), many_classes])
def test_work_that_cannot_meet_its_deadline_is_refused_with_its_estimate(server, body):
    problem = refusal(server.client.post("/v1/selections", content=body()), 422)
    assert problem["code"] == "too_costly"
    assert all(part in problem["detail"] for part in ("would take about", "150", "/v1/jobs"))


def test_one_key_with_a_full_queue_neither_refuses_nor_outwaits_another(server):
    def queued():
        return server.metric('foldwise_queued_requests{lane="long"}')

    with ExitStack() as stack:
        mine = []
        for count in range(4):
            mine.append(stack.enter_context(begin(server, KEYS[0], slow())))
            wait_for(lambda: server.metric('foldwise_running_requests{lane="long"}'))
            wait_for(lambda count=count: queued() == count)
        theirs = stack.enter_context(begin(server, KEYS[1], slow()))
        assert status_of(mine[3]) == 503

        mine[0].close()  # Its place goes to the other key, so the first key's two still wait.
        wait_for(lambda: queued() == 2)
        mine[1].close()
        mine[2].close()
        wait_for(lambda: queued() == 0)
        assert server.metric('foldwise_running_requests{lane="long"}') == 1
        theirs.close()


def test_one_key_cannot_hold_all_the_room_for_bodies(server):
    with ExitStack() as stack:
        for count in 1, 2:
            stack.enter_context(begin(server, KEYS[0], b" " * (10**7 - 1), 10**7))
            wait_for(lambda count=count: server.metric("foldwise_queued_bytes") > count * 10**7 - 9)
        assert status_of(stack.enter_context(begin(server, KEYS[0], b"", 10**7))) == 503
        body = json.dumps(ridge()).encode().ljust(10**7)
        assert status_of(stack.enter_context(begin(server, KEYS[1], body))) == 200
