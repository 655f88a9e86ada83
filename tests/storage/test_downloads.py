"""Large stored things reach their callers in little of the server's memory."""

import tracemalloc

import pytest

from foldwise.server.storage.integrity import LostError
from tests.jobs.fixtures import open_store
from tests.server import Server, wait_for
from tests.storage.test_damage import HARMS, harm

LARGE = b'{"task": "regression", "target": "y"}'.ljust(24 * 2**20)


def test_a_stream_takes_little_memory_and_ends_in_an_error_if_damaged(store, backend):
    model_id = store.put_model("ann", LARGE)
    tracemalloc.start()
    size = sum(map(len, store.stream_model("ann", model_id).chunks))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size == len(LARGE) > 3 * peak

    harm(backend, model_id, HARMS["one bit"])
    with pytest.raises(LostError, match="damaged"):
        list(store.stream_model("ann", model_id).chunks)


@pytest.mark.slow
def test_downloads_keep_to_the_bytes_that_may_be_held(tmp_path):
    path = "/v1/models/" + open_store({"data_dir": tmp_path / "data"}).put_model("local", LARGE)
    with Server(tmp_path, max_queued_bytes=2**24, max_body_bytes=2**20) as server:
        with server.client.stream("GET", path) as unread:
            refused = server.client.get(path)
            assert (refused.status_code, refused.json()["code"]) == (503, "queue_full")
            assert unread.read() == LARGE
        wait_for(lambda: server.metric("foldwise_queued_bytes") == 0)
        assert server.client.get(path).content == LARGE
