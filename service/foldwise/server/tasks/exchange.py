"""How a task in a worker reads its request, reaches the store, and writes its reply."""

from collections.abc import Callable
from functools import cache, partial

from pydantic import BaseModel

from foldwise.data.table import Table
from foldwise.ingest.request import Body, Submission, read_request
from foldwise.ingest.spec import Spec
from foldwise.server.compute.messages import Reply, Upload
from foldwise.server.compute.spool import Spool
from foldwise.server.compute.worker_main import Link
from foldwise.server.settings import Settings
from foldwise.server.storage.store import Store


@cache
def store_of(settings: Settings) -> Store:
    """This process's one store."""
    return Store(settings)


def read(
    link: Link,
    upload: Upload,
    spec_type: type[Spec],
    find_dataset: Callable[[str], Table] | None = None,
) -> Submission[Spec]:
    body = Body(upload.content.view(), upload.content_type, upload.content_encoding)
    store = store_of(link.settings)
    store.avoid(upload.hung)
    find_dataset = find_dataset or partial(store.load_dataset, upload.owner)
    return read_request(body, spec_type, link.settings.limits, find_dataset)


def reply(response: BaseModel) -> Reply:
    return Reply(Spool(to_json(response)))


def to_json(document: BaseModel) -> bytes:
    return document.__pydantic_serializer__.to_json(document)
