"""The routes that operators call."""

import asyncio
import logging

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from foldwise.errors import UnavailableError
from foldwise.schemas.service import Health, ServiceLimits
from foldwise.server.storage.store import Store

_STORAGE_SECONDS = 2
_log = logging.getLogger(__name__)

router = APIRouter(tags=["operations"])


@router.get("/v1/limits")
async def get_limits(request: Request) -> ServiceLimits:
    """How much one request may ask of this server."""
    return ServiceLimits.model_validate(request.app.state.settings, from_attributes=True)


@router.get("/health/live")
@router.head("/health/live", include_in_schema=False)
async def check_live() -> Health:
    """Whether the server answers at all."""
    return Health(status="ok")


@router.get("/health/ready")
@router.head("/health/ready", include_in_schema=False)
async def check_ready(request: Request) -> Health:
    """Whether the server has a warm worker, and could store something."""
    state = request.app.state
    if not state.scheduler.foreground.alive:
        raise UnavailableError("no_workers", "No worker process is running. Try again shortly.")
    # Probes share one check, so that storage that hangs ties up one thread and not all.
    if state.storage_check is None or state.storage_check.done():
        state.storage_check = asyncio.create_task(asyncio.to_thread(_outage, state.store))
    done, _ = await asyncio.wait([state.storage_check], timeout=_STORAGE_SECONDS)
    if not done:
        detail = "The database or the blob store is not answering. Try again shortly."
        raise UnavailableError("storage_unavailable", detail)
    if outage := done.pop().result():
        raise UnavailableError(outage.code, outage.detail)
    return Health(status="ok")


def _outage(store: Store) -> UnavailableError | None:
    try:
        store.check()
    except UnavailableError as outage:
        return outage
    except Exception:
        _log.exception("storage failed its check")
        return UnavailableError("storage_unavailable", "Storage failed its check. See the log.")
    return None


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """Counters and gauges for Prometheus."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
