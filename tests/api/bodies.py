"""Requests that the tests of the service share, and what they expect of a refusal."""

import json
import socket
from functools import cache

import numpy as np


def matrix(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, columns))
    target = features @ random.normal(size=columns) + random.normal(size=rows)
    return {"X": features.round(6).tolist(), "y": target.round(6).tolist()}


def ridge(rows=30, columns=3, **options):
    return {
        "dataset": matrix(rows, columns),
        "models": [{"family": "ridge", "lambdas": [0.1, 1, 10]}],
        "assessment": {"method": "none"},
    } | options


@cache
def slow(widths=100):
    """A small body that keeps two cores busy for about a minute."""
    model = {
        "family": "kernel_ridge",
        "lambdas": [1],
        "sigmas": np.geomspace(1, 2, widths).tolist(),
    }
    return json.dumps(ridge(2000, 8, models=[model], validation={"method": "loo"})).encode()


def refusal(response, status):
    """The problem in a response that must have this status."""
    assert response.status_code == status, response.text[:500]
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) < 8192
    problem = response.json()
    assert problem.keys() == {"type", "title", "status", "detail", "code", "errors"}
    assert problem["status"] == status
    return problem


def connect(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=30)


def begin_post(server, body, length=None):
    """A connection on which a selection has been sent, or the first bytes of one."""
    connection = connect(server)
    head = f"POST /v1/selections HTTP/1.1\r\nContent-Length: {length or len(body)}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection
