"""An offer of another protocol is declined, and the request is answered as if it made none."""

import json
import socket
import time

import pytest

from tests.api.bodies import connect, ridge

BODY = json.dumps(ridge()).encode()
OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEA\r\n"


def post(headers=b"", *, chunked=False, version=b"1.1"):
    head = b"POST /v1/selections HTTP/%s\r\nHost: localhost\r\n%s" % (version, headers)
    if chunked:
        return head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


def reply_from(stream):
    status = int(stream.readline().split()[1])
    headers = dict(line.lower().split(b":", 1) for line in iter(stream.readline, b"\r\n"))
    return status, stream.read(int(headers.get(b"content-length", 0)))


@pytest.fixture
def expected(client):
    return 200, client.post("/v1/selections", content=BODY).content


@pytest.fixture
def connection(server):
    with connect(server) as connection, connection.makefile("rb") as stream:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield connection.sendall, lambda: reply_from(stream)


@pytest.mark.parametrize("chunked", [False, True])
def test_split_anywhere_and_at_any_place_on_a_connection(connection, expected, chunked):
    send, reply = connection
    request = post(OFFER, chunked=chunked)
    body = request.index(b"\r\n\r\n") + 4
    for cut in 10, request.index(b"grade: h2c"), body - 1, body, body + 20:
        send(request[:cut])
        time.sleep(0.01)
        send(request[cut:])
        assert reply() == expected
        send(post())
        assert reply() == expected


def test_pipelined(connection, expected):
    send, reply = connection
    send(post() + post(OFFER) + b"GET /health/live HTTP/1.1\r\n%s\r\n" % OFFER + post(OFFER))
    first, second, health, last = (reply() for _ in range(4))
    assert (first, second, health[0], last) == (expected, expected, 200, expected)


@pytest.mark.parametrize(
    "sent",
    [
        post(b"Connection: Upgrade, close\r\nUpgrade: websocket\r\n"),
        post(OFFER, version=b"1.0"),
    ],
    ids=["close", "HTTP/1.0"],
)
def test_on_a_connection_that_then_closes(connection, expected, sent):
    send, reply = connection
    send(sent)
    assert reply() == expected


def test_a_client_that_waits_for_leave_to_send_its_body(connection, expected):
    send, reply = connection
    send(post(OFFER + b"Expect: 100-continue\r\n").removesuffix(BODY))
    assert reply() == (100, b"")
    send(BODY)
    assert reply() == expected


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"CONNECT localhost:80 HTTP/1.1\r\n\r\n", 400),
        (b"GET /health/live HTTP/1.1\r\nX: " + b"x" * 70_000, 431),
    ],
    ids=["tunnel", "endless header"],
)
def test_refusals_still_hold_after_an_offer(connection, expected, sent, status):
    send, reply = connection
    send(post(OFFER))
    assert reply() == expected
    send(sent)
    assert reply()[0] == status
