"""Hands a request's body to a worker, unread, and the worker's reply back to the client."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from foldwise.errors import DeadlineError, StalledError, TooLargeError, UnusableError
from foldwise.report.media import headers_for
from foldwise.schemas.service import MAX_SECONDS_HEADER, NOTICES_HEADER
from foldwise.server.api.access import owner_of
from foldwise.server.compute.lanes import ByteBudget
from foldwise.server.compute.memory_budget import Claim
from foldwise.server.compute.messages import Call, Reply, Upload
from foldwise.server.compute.scheduler import Scheduler
from foldwise.server.compute.spool import INLINE_BYTES, Spool
from foldwise.server.settings import Settings
from foldwise.server.storage.blobs import Stream

_SMALL_BODY_BYTES = 4 * 2**20
_STALL_SECONDS = 30
# Work that ends sooner than this is not worth a worker's life, even if nobody waits for it.
_HANG_UP_GRACE_SECONDS = 0.1


async def answer(request: Request, function: str, *arguments: object) -> Response:
    """Respond with the `Reply` that `function(link, upload, *arguments)` gives in a worker."""
    return respond(request, await hand_over(request, function, *arguments))


async def hand_over(request: Request, function: str, *arguments: object) -> Any:
    """What `function(link, upload, *arguments)` returns in a worker."""
    if request.scope["query_string"]:  # Ignored, `?ignore=id` would silently change nothing.
        detail = "This route takes no query. Send options in the JSON body, or as form fields."
        raise UnusableError("invalid_parameter", detail)
    headers = request.headers
    try:
        max_seconds = float(headers.get(MAX_SECONDS_HEADER, "inf"))
    except ValueError:
        detail = f"The header {MAX_SECONDS_HEADER} must be a number."
        raise UnusableError("invalid_parameter", detail) from None
    body, claim, owner = Spool(), Claim(), await owner_of(request)
    budget: ByteBudget = request.app.state.scheduler.held_bytes
    try:
        async with _deadline(request.app.state.settings, claim):
            await _receive_body(request, body, budget, owner)
            upload = Upload(
                body,
                headers.get("content-type"),
                headers.get("content-encoding"),
                owner,
                headers.get("accept"),
                max_seconds,
                request.app.state.store.hung(),
            )
            call, large = Call(function, (upload, *arguments)), body.size > _SMALL_BODY_BYTES
            return await _while_connected(request, call, owner, claim, large=large)
    finally:
        budget.add(owner, -body.size)
        body.close()


async def spooled(request: Request, blob: Stream, head: bytes = b"", tail: bytes = b"") -> Spool:
    """A stored blob between two texts. It is read to its end now, so that damage is no 200."""

    def copy() -> Spool:
        spool = Spool(head)
        with closing(blob.chunks):
            for chunk in blob.chunks:
                spool.write(chunk)
        spool.write(tail)
        return spool

    owner = await owner_of(request)
    budget: ByteBudget = request.app.state.scheduler.held_bytes
    if blob.size > INLINE_BYTES:
        size = min(blob.size, budget.capacity)  # However large, it can be had from an idle server.
        budget.check(owner, size, arrived=0, small=size <= _SMALL_BODY_BYTES)
    budget.add(owner, blob.size)
    try:
        return await run_in_threadpool(copy)
    finally:
        budget.add(owner, -blob.size)


def respond(request: Request, reply: Reply, status: int = 200) -> Response:
    if reply.content.file is None:
        response = Response(reply.content.view(), status, media_type=reply.media_type)
    else:
        response = _FileReply(reply, status, request.app.state.scheduler.held_bytes)
    response.headers.update(headers_for(reply.media_type))
    if reply.notices:
        response.headers[NOTICES_HEADER] = ", ".join(reply.notices)
    return response


@asynccontextmanager
async def _deadline(settings: Settings, claim: Claim) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(settings.timeout_seconds):
            yield
    except TimeoutError:
        after = f"after {settings.timeout_seconds:g} seconds (timeout_seconds)"
        detail = (
            f"The request was still waiting for memory that other work holds {after}. Try again "
            "later, send a selection to /v1/jobs, or raise FOLDWISE_MAX_TOTAL_MEMORY_BYTES."
            if claim.wanted
            else f"The work was stopped {after}. "
            "Ask for fewer candidates, folds or rows, or send a selection to /v1/jobs."
        )
        raise DeadlineError("deadline_exceeded", detail) from None


async def _receive_body(request: Request, body: Spool, budget: ByteBudget, owner: str) -> None:
    limit: int = request.app.state.settings.max_body_bytes
    declared = int(request.headers.get("content-length", 0))

    def make_room(size: int) -> None:
        if size > limit:
            raise TooLargeError(
                "body_too_large",
                f"The body is over the limit of {limit:,} bytes (max_body_bytes). Send fewer rows "
                "or columns or a Parquet file, or raise FOLDWISE_MAX_BODY_BYTES.",
            )
        small = max(size, declared) <= _SMALL_BODY_BYTES
        budget.check(owner, size, arrived=body.size, small=small)

    make_room(declared)
    more = True
    while more:
        try:
            async with asyncio.timeout(_STALL_SECONDS):
                message = await request.receive()
        except TimeoutError:
            detail = f"No more of the body came for {_STALL_SECONDS} seconds. Send it again."
            raise StalledError("upload_stalled", detail) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk, more = message.get("body", b""), message.get("more_body", False)
        make_room(body.size + len(chunk))
        budget.add(owner, len(chunk))
        body.write(chunk)


async def _while_connected(
    request: Request, call: Call, owner: str, claim: Claim, *, large: bool
) -> Any:
    scheduler: Scheduler = request.app.state.scheduler
    watchers: list[asyncio.Task[None]] = []

    async def stop_on_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        connected.reschedule(0)

    timer = asyncio.get_running_loop().call_later(
        _HANG_UP_GRACE_SECONDS, lambda: watchers.append(asyncio.create_task(stop_on_hang_up()))
    )
    try:
        async with asyncio.timeout(None) as connected:
            return await scheduler.run(call, owner, large=large, claim=claim)
    except TimeoutError:
        raise ClientDisconnect from None
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


class _FileReply(Response):
    """A long reply, sent as fast as the client reads it, and counted as held until then."""

    def __init__(self, reply: Reply, status: int, budget: ByteBudget) -> None:
        length = {"Content-Length": str(reply.content.size)}
        super().__init__(None, status, length, reply.media_type)
        self._content = reply.content
        self._budget = budget

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        owner = await owner_of(Request(scope))
        self._budget.add(owner, self._content.size)
        try:
            start = {"status": self.status_code, "headers": self.raw_headers}
            await send({"type": "http.response.start", **start})
            for chunk in self._content.chunks():
                async with asyncio.timeout(_STALL_SECONDS):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await asyncio.sleep(0)  # A fast reader would otherwise keep the loop to itself.
            await send({"type": "http.response.body"})
        except TimeoutError:
            raise ClientDisconnect from None
        finally:
            self._budget.add(owner, -self._content.size)
            self._content.close()
