import pytest

import foldwise


@pytest.fixture
def remote(server):
    with foldwise.Client(server.url, trust_env=False) as client:
        yield client


@pytest.fixture(params=["library", "client"])
def door(request):
    """Either has `select`, and the two must behave alike."""
    return foldwise if request.param == "library" else request.getfixturevalue("remote")
