"""A few rows for a stored model are answered here: handing them over would cost more."""

from dataclasses import replace
from typing import NoReturn

import msgspec

from foldwise.errors import FoldwiseError
from foldwise.ingest.json_text import UNREADABLE
from foldwise.ingest.request import Body, read_request
from foldwise.operations.context import Context
from foldwise.operations.predict import predict
from foldwise.schemas.predictions import PredictionSpec
from foldwise.server.api.ready_models import BRIEF_SECONDS, ReadyModels
from foldwise.server.compute.messages import PostponedError, Reply, Upload
from foldwise.server.settings import Settings
from foldwise.server.storage.ids import is_id
from foldwise.server.tasks.exchange import predictions_reply

_MOST_BYTES = 2**14
_MOST_CELLS = 2**13


class _Named(msgspec.Struct):
    model_id: str


class BriefPredictions:
    def __init__(self, settings: Settings, models: ReadyModels) -> None:
        self._models = models
        limits = replace(settings.limits, max_cells=min(settings.max_cells, _MOST_CELLS))
        self._context = Context(limits, admit=_admit)

    async def __call__(self, upload: Upload) -> Reply | None:
        """None leaves it to a worker, which also words every refusal."""
        if upload.content.size > _MOST_BYTES or upload.content_encoding:
            return None
        if "multipart" in (upload.content_type or "").lower():
            return None
        body = Body(upload.content.view(), upload.content_type)
        try:
            model_id = msgspec.json.decode(body.content, type=_Named).model_id
        except (*UNREADABLE, RecursionError):
            return None
        if not is_id(model_id) or not (model := await self._models.find(upload.owner, model_id)):
            return None
        try:
            given = read_request(body, PredictionSpec, self._context.limits, _postpone)
            found = predict(given.spec, model, given.dataset, self._context)
        except FoldwiseError:
            return None
        return predictions_reply(found, upload)


def _admit(seconds: float) -> None:
    if seconds > BRIEF_SECONDS:
        raise PostponedError


def _postpone(dataset_id: str) -> NoReturn:
    raise PostponedError
