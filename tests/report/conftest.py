import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PREFIX = "/tools/foldwise"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """With no internet. A request for it, a broken policy or a script's error fails the test."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def answer(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, refuse)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", answer)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []


@pytest.fixture
def gateway(server):
    """The address of a proxy that serves the server under a prefix, and nothing outside it."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(PREFIX):
                return self.send_error(404)
            path = "/" + self.path.removeprefix(PREFIX).removeprefix("/")
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = self.headers.items()
            reply = server.client.request(self.command, path, headers=headers, content=body)
            self.send_response_only(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.content)

        do_GET = do_POST = do_DELETE = forward  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.shutdown()
