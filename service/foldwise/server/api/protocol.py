"""Uvicorn's HTTP parser, with bounds on a request's head and its refusals as problem+json.

Uvicorn's h11 protocol would need less of this, but takes a fifth more of the server process's time
for a small request (benchmarks/server_parts.py). Its plain httptools one is about as fast as this.
"""

import asyncio
from http import HTTPStatus

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldwise.server.api.problems import MEDIA_TYPE, problem

_MOST_HEAD_BYTES = 64 * 2**10
_HEAD_SECONDS = 30


class _OnePacket:
    """Holds a reply's head until its body comes. A write costs as much as a small prediction."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._is_first, self._held = transport, True, b""
        self.close, self.is_closing = transport.close, transport.is_closing

    def write(self, data: bytes) -> None:
        if self._is_first and data.startswith(b"HTTP/1.1 200"):
            self._held = data
        else:
            self._transport.write(self._held + data)
            self._held = b""
        self._is_first = False


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes: int | None = 0  # None within a body.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._head_timer = self.loop.call_later(_HEAD_SECONDS, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._head_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        in_head, cycle = self._head_bytes is not None, self.cycle
        try:
            self._parse(data)
        except (HttpParserError, HttpParserUpgrade):  # The latter is a CONNECT.
            self._refuse(400, "invalid_http", "The request is not valid HTTP/1.1.")
            return
        if in_head and self.cycle is cycle and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MOST_HEAD_BYTES:
                self._refuse(431, "headers_too_large", "The URL and headers are over 64 KiB.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        if self.cycle is not None:
            self._head_timer = self.loop.call_later(_HEAD_SECONDS, self.transport.close)

    def on_headers_complete(self) -> None:
        self._head_timer.cancel()
        if not self.parser.should_upgrade():
            self._head_bytes = None
            super().on_headers_complete()
            if self.scope["method"] == "POST":
                self.cycle.transport = _OnePacket(self.transport)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes = 0
            super().on_message_complete()

    def _parse(self, data: bytes | memoryview) -> None:
        while True:
            try:
                return self.parser.feed_data(data)
            except HttpParserUpgrade as offer:
                data = memoryview(data)[offer.args[0] :]
                self._decline_upgrade()

    def _decline_upgrade(self) -> None:
        """Read the head again without the offer, or httptools would skip the body.

        Java's client and `curl --http2` offer HTTP/2 in this way.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        lines = b"%s %s HTTP/%s" % (method, self.url, version), *headers, b"", b""
        self.parser = HttpRequestParser(self)  # The old one may have seen its last request.
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As Uvicorn's is.
        self.parser.feed_data(b"\r\n".join(lines))

    def _refuse(self, status: int, code: str, detail: str) -> None:
        body = problem(status, code, detail).model_dump_json().encode()
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {MEDIA_TYPE}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
