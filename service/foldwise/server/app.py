"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import cache, partial
from importlib.metadata import metadata

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from foldwise import parallel
from foldwise.server.api import jobs, modelling, openapi, pages, status, stored
from foldwise.server.api.access import AccessMiddleware
from foldwise.server.api.keyring import Keyring
from foldwise.server.api.lone_rows import LoneRowMiddleware
from foldwise.server.api.problems import answer_errors_as_problems, describe
from foldwise.server.api.ready_models import ReadyModels
from foldwise.server.api.telemetry import Metrics, TelemetryMiddleware
from foldwise.server.compute.scheduler import Scheduler
from foldwise.server.compute.worker import preload_workers
from foldwise.server.jobs.dispatcher import Dispatcher
from foldwise.server.settings import Settings
from foldwise.server.storage.store import Store


def create_app(settings: Settings) -> FastAPI:
    """Nothing is started or opened until the app's lifespan begins."""
    package = metadata("foldwise")
    app = FastAPI(
        title="Foldwise",
        version=package["Version"],
        description=package["Summary"],
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.state.store = Store(settings)
    app.state.keyring = Keyring(settings)
    app.state.storage_check = None
    app.state.scheduler = Scheduler(settings)
    app.state.dispatcher = Dispatcher(settings, app.state.store, app.state.scheduler, describe)
    app.state.ready_models = ReadyModels(settings, app.state.store, app.state.scheduler)
    app.state.metrics = Metrics(app.state.scheduler)

    for routes in modelling, stored, jobs, status, pages:
        app.include_router(routes.router)
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    answer_errors_as_problems(app)
    app.add_middleware(LoneRowMiddleware, settings=settings, models=app.state.ready_models)
    app.add_middleware(AccessMiddleware, settings=settings, keyring=app.state.keyring)
    app.add_middleware(TelemetryMiddleware, metrics=app.state.metrics)
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    preload_workers(["foldwise.cli", "foldwise.server.tasks.preload"])
    parallel.use_cores(1)  # For lone rows, which must round as a worker's do.
    with closing(app.state.store):
        async with (
            app.state.keyring.following_its_file(),
            app.state.scheduler.running(),
            app.state.dispatcher.running(),
        ):
            yield
