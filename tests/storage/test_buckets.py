"""Stores that differ from SeaweedFS, as a proxy in front of it."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from foldwise.errors import UnavailableError
from foldwise.server.storage.integrity import LostError
from tests.jobs.fixtures import blobs_in, from_url
from tests.jobs.services import HOST
from tests.storage.test_store import MODEL

pytestmark = pytest.mark.slow


class Relay(BaseHTTPRequestHandler):
    """`server.refusal(method, path)` may give a status in place of the store's answer."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = httpx.Response(self.server.refusal(self.command, self.path) or 100)
        if answer.status_code == 100:
            url, headers = self.server.upstream + self.path, self.headers.items()
            answer = httpx.request(
                self.command, url, content=body, headers=headers, trust_env=False
            )
        self.send_response(self.server.statuses.get(answer.status_code, answer.status_code))
        for header in answer.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(s3, shared_backend, monkeypatch):
    with ThreadingHTTPServer((HOST, 0), Relay) as server:
        server.upstream, server.statuses = s3.environment["AWS_ENDPOINT"], {}
        server.refusal = lambda method, path: None
        monkeypatch.setenv("AWS_ENDPOINT", f"http://{HOST}:{server.server_port}")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def backend(proxy, shared_backend):
    return shared_backend


@pytest.mark.parametrize("status", [404, 400, 501])
def test_deleting_needs_no_bulk_delete(proxy, store, backend, status):
    proxy.refusal = lambda method, path: method == "POST" and status
    store.delete_model("ann", store.put_model("ann", MODEL))
    assert blobs_in(backend) == set()


def test_a_failed_delete_is_logged_and_retried_and_holds_up_no_other(proxy, store, backend, caplog):
    stuck, other = (store.put_model("ann", MODEL) for _ in range(2))
    proxy.refusal = lambda method, path: method == "DELETE" and 403
    for model_id in (stuck, other):
        store.delete_model("ann", model_id)
    logged = [record.fields["blob"] for record in caplog.records if "retried" in record.message]
    assert set(logged) == blobs_in(backend) == {stuck, other}

    proxy.refusal = lambda method, path: method == "DELETE" and stuck in path and 403
    list(store.blobs.sweep())
    assert blobs_in(backend) == {stuck}
    proxy.refusal = lambda method, path: None
    list(store.blobs.sweep())
    assert blobs_in(backend) == set()


def test_a_blob_is_known_to_be_gone_by_a_role_that_may_not_list(proxy, store, backend):
    model_id = store.put_model("ann", MODEL)
    from_url(backend["blob_url"]).delete(model_id)
    proxy.statuses = {404: 403}
    proxy.refusal = lambda method, path: "list-type" in path and 403
    store.check()
    with pytest.raises(LostError, match="gone"):
        store.load_model("ann", model_id)
    proxy.refusal = lambda method, path: None
    assert blobs_in(backend) == set()


@pytest.mark.parametrize("status", [403, 404, 500])
def test_a_store_that_refuses_everything_has_lost_nothing(proxy, store, status):
    model_id = store.put_model("ann", MODEL)
    proxy.refusal = lambda method, path: status
    with pytest.raises(UnavailableError):
        store.load_model("ann", model_id)
    with pytest.raises(UnavailableError):
        store.check()


def test_a_slow_upload_is_not_taken_for_a_frozen_store(proxy, store):
    store.check()  # Its mark is written now, while empty writes are prompt.
    proxy.refusal = lambda method, path: method == "PUT" and time.sleep(6)
    assert store.load_model("ann", store.put_model("ann", MODEL)) == MODEL
