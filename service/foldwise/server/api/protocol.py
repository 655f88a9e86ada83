"""Uvicorn's HTTP parser, with bounds on a request's head and its refusals as problem+json.

Uvicorn's h11 protocol would need less of this, but takes 30% more of the server process's time for
a small request (benchmarks/server_parts.py). Its plain httptools one is no faster than this.
"""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldwise.server.api.problems import MEDIA_TYPE, problem

_MOST_HEAD_BYTES = 64 * 2**10
_HEAD_SECONDS = 30


def _offers_upgrade(data: bytes) -> bool:
    head, whole, _ = data[:_MOST_HEAD_BYTES].partition(b"\r\n\r\n")
    return bool(whole) and b"\r\nupgrade:" in head.lower()


class _DecliningUpgrades(H11Protocol):
    def _unsupported_upgrade_warning(self) -> None:
        """There is nothing to warn of."""


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes: int | None = 0  # None within a body.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._head_timer = self.loop.call_later(_HEAD_SECONDS, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._head_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.cycle is None and not self._head_bytes and _offers_upgrade(data):
            self._hand_to_h11(data)
            return
        in_head, cycle = self._head_bytes is not None, self.cycle
        super().data_received(data)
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
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "invalid_http", "The request is not valid HTTP/1.1.")

    def _hand_to_h11(self, data: bytes) -> None:
        """Java's client offers HTTP/2 by default, and httptools then drops the request's body."""
        self._head_timer.cancel()
        self.connections.discard(self)
        slower = _DecliningUpgrades(self.config, self.server_state, self.app_state, self.loop)
        self.transport.set_protocol(slower)
        slower.connection_made(self.transport)
        slower.data_received(data)

    def _refuse(self, status: int, code: str, detail: str) -> None:
        body = problem(status, code, detail).model_dump_json().encode()
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {MEDIA_TYPE}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
