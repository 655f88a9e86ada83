from contextlib import ExitStack

import pytest

from tests.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A keyless server with default settings, shared by every test that does it no harm."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def start_server(tmp_path):
    """Starts servers of the test's own, given their settings. They share one data folder."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(Server(tmp_path, **settings))
