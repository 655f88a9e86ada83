"""One row for a stored model is answered here: routing it to a worker would cost more than it."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.errors import FoldwiseError
from foldwise.ingest.lone_row import read_lone_row
from foldwise.operations.predict import predict_features
from foldwise.report.predictions import predictions_json
from foldwise.schemas.predictions import PredictionSpec
from foldwise.schemas.service import MAX_SECONDS_HEADER
from foldwise.server.api.ready_models import ReadyModels
from foldwise.server.settings import Settings
from foldwise.server.storage.ids import is_id

_ROUTE = SimpleNamespace(path="/v1/predictions")  # As the log and the metrics name it.
_MOST_BYTES = 2**15
_BODY_SECONDS = 1
_JSON_TYPES = {b"application/json", b"application/x-www-form-urlencoded"}  # The last is curl's.
_UNUSUAL_HEADERS = {b"content-encoding", MAX_SECONDS_HEADER.lower().encode()}
_REPLY_HEADERS = (b"content-type", b"application/json"), (b"vary", b"Accept")


class LoneRowMiddleware:
    """All else goes on to the route, with whatever was read of it. A worker words every refusal."""

    def __init__(self, app: ASGIApp, settings: Settings, models: ReadyModels) -> None:
        self._app, self._models = app, models
        self._most_bytes = min(_MOST_BYTES, settings.max_body_bytes)
        self._most_cells = min(settings.max_cells, settings.max_columns)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != _ROUTE.path or not self._may_be_one_row(scope):
            return await self._app(scope, receive, send)
        received: list[Message] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_BODY_SECONDS):
                while not received or received[-1].get("more_body"):
                    received.append(await receive())
        body = b"".join([message.get("body", b"") for message in received])
        is_whole = received and not received[-1].get("more_body", True)
        if is_whole and (reply := await self._reply(scope["owner"], body)):
            scope["route"] = _ROUTE
            headers = [*_REPLY_HEADERS, (b"content-length", b"%d" % len(reply))]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            return await send({"type": "http.response.body", "body": reply})

        async def receive_again() -> Message:
            return received.pop(0) if received else await receive()

        return await self._app(scope, receive_again, send)

    def _may_be_one_row(self, scope: Scope) -> bool:
        headers: dict[bytes, bytes] = dict(reversed(scope["headers"]))  # The first of each counts.
        return (
            scope["method"] == "POST"
            and not scope["query_string"]
            and 0 < int(headers.get(b"content-length", 0)) <= self._most_bytes
            and headers.get(b"content-type", b"").partition(b";")[0] in _JSON_TYPES
            and b"csv" not in headers.get(b"accept", b"").lower()
            and _UNUSUAL_HEADERS.isdisjoint(headers)
        )

    async def _reply(self, owner: str, body: bytes) -> bytes | None:
        lone = read_lone_row(body)
        if lone is None or len(lone.row) > self._most_cells or not is_id(lone.model_id):
            return None
        kept = await self._models.find(owner, lone.model_id)
        if not (kept and (features := kept.reader.features(lone.row, is_record=lone.is_record))):
            return None
        try:
            spec = PredictionSpec(model_id=lone.model_id, **lone.options)
            return b"".join(predictions_json(predict_features(spec, kept.model, features)))
        except (ValidationError, FoldwiseError):
            return None
