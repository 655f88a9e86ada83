"""The worker's task behind `POST /v1/datasets`."""

from foldwise.compute.messages import Reply, Upload
from foldwise.compute.worker_main import Link
from foldwise.operations.exchange import read, reply, store_of
from foldwise.schemas.stored import DatasetSpec


def store_dataset(link: Link, upload: Upload) -> tuple[str, Reply]:
    """The new dataset's id, and its description."""
    table = read(link, upload, DatasetSpec).dataset
    link.settle()
    description = store_of(link.settings).put_dataset(upload.owner, table)
    return description.id, reply(description)
