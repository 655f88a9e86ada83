"""Stored datasets and models. FastAPI runs each plain function on a thread."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from foldwise.model.document import ModelDocument
from foldwise.schemas.stored import (
    DatasetDescription,
    DatasetPage,
    DatasetRequest,
    ModelPage,
    Usage,
)
from foldwise.server.api import examples
from foldwise.server.api.access import Owner
from foldwise.server.api.handover import hand_over, respond, spooled
from foldwise.server.api.openapi import takes
from foldwise.server.compute.messages import Reply
from foldwise.server.storage.ids import ID_PATTERN
from foldwise.server.storage.store import Store

router = APIRouter(prefix="/v1", tags=["storage"])


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


AppStore = Annotated[Store, Depends(_store)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on the page.")]
After = Annotated[str | None, Query(pattern=ID_PATTERN, description="The last page's `next`.")]
PAGE_ITEMS = 100


@router.post(
    "/datasets",
    status_code=201,
    response_model=DatasetDescription,
    openapi_extra=takes(DatasetRequest, examples.DATASETS),
)
async def store_dataset(request: Request) -> Response:
    """Store a table once, to use as `{"id": …}` wherever a dataset is taken."""
    dataset_id, reply = await hand_over(request, "foldwise.server.tasks.modelling:store_dataset")
    response = respond(request, reply, 201)
    response.headers["Location"] = f"/v1/datasets/{dataset_id}"
    return response


@router.get("/datasets")
def list_datasets(
    store: AppStore, owner: Owner, limit: Limit = PAGE_ITEMS, after: After = None
) -> DatasetPage:
    """Your datasets, newest first."""
    return store.list_datasets(owner, limit, after)


@router.get("/datasets/{id}")
def get_dataset(store: AppStore, owner: Owner, id: str) -> DatasetDescription:
    """A dataset's size and columns."""
    return store.describe_dataset(owner, id)


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(store: AppStore, owner: Owner, id: str) -> None:
    """Delete a dataset and its bytes. A job that was already given it still runs."""
    store.delete_dataset(owner, id)


@router.get("/usage")
def get_usage(store: AppStore, owner: Owner) -> Usage:
    """Whose things your key opens, and how much of its quota they take."""
    return store.quota.usage(owner)


@router.get("/models")
def list_models(
    store: AppStore, owner: Owner, limit: Limit = PAGE_ITEMS, after: After = None
) -> ModelPage:
    """The models that you saved with `save_model`, newest first."""
    return store.list_models(owner, limit, after)


@router.get("/models/{id}", response_model=ModelDocument)
async def get_model(request: Request, store: AppStore, owner: Owner, id: str) -> Response:
    """The portable model document."""
    document = await run_in_threadpool(store.stream_model, owner, id)
    return respond(request, Reply(await spooled(request, document)))


@router.delete("/models/{id}", status_code=204)
async def delete_model(request: Request, store: AppStore, owner: Owner, id: str) -> None:
    """Delete a model and its bytes. Other replicas stop answering with it within 3 seconds."""
    try:
        await run_in_threadpool(store.delete_model, owner, id)
    finally:
        request.app.state.ready_models.forget(owner, id)
