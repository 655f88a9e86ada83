"""The worker's task behind `POST /v1/datasets`."""

from foldwise.schemas.stored import DatasetSpec
from foldwise.server.compute.messages import Reply, Upload
from foldwise.server.compute.worker_main import Link
from foldwise.server.tasks.exchange import read, reply, store_of


def store_dataset(link: Link, upload: Upload) -> tuple[str, Reply]:
    """The new dataset's id, and its description."""
    table = read(link, upload, DatasetSpec).dataset
    link.settle()
    description = store_of(link.settings).put_dataset(upload.owner, table)
    return description.id, reply(description)
