"""The worker's task that runs a claimed job, and records its result."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from foldwise.data.table import Table
from foldwise.errors import UnavailableError
from foldwise.ingest.request import Submission
from foldwise.ingest.stored_table import load_table
from foldwise.operations.context import Context
from foldwise.operations.report import report_on
from foldwise.operations.select import Selection
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.selection.runner import LocalRunner, Runner
from foldwise.server.compute.worker_main import Link
from foldwise.server.jobs.leases import Lease, LeaseLostError, Leases
from foldwise.server.storage.store import Store
from foldwise.server.storage.tables import jobs
from foldwise.server.tasks.exchange import store_of, to_json
from foldwise.server.tasks.modelling import select_and_save

Result = TypeVar("Result")

_PATIENCE_SECONDS = 300  # How long a finished result waits out an outage before it is dropped.


def run_job(link: Link, lease: Lease) -> None:
    settings = link.settings
    store = store_of(settings)
    with (
        suppress(LeaseLostError),
        ExitStack() as written,
        _runner(settings.dask_scheduler) as runner,
    ):
        models: dict[str, bytes] = {}

        def write(content: bytes) -> str:
            """Work that was allowed to start is not thrown away for want of quota."""
            blob = partial(store.blobs.written, lease.owner, content, past_quota=True)
            return _patiently(lambda: written.enter_context(blob()))

        def save_model(document: bytes) -> str:
            key = write(document)
            models[key] = document
            return key

        def record_models(connection: sa.Connection) -> None:
            """With the result, so that an attempt that is cut short leaves no model behind."""
            for key, document in models.items():
                store.record_model(connection, lease.owner, key, document)
                connection.execute(jobs.update().where(jobs.c.id == lease.id).values(model_id=key))

        if settings.max_stored_bytes:  # The default quota shrinks with the room that others take.
            with store.database.writing() as connection:
                store.quota.check(connection, lease.owner)
        context = Context(settings.limits, runner, link.expect, link.report_progress)
        found = select_and_save(_submission(store, lease), context, save_model)
        page = _report(found)
        result, report = write(to_json(found.response)), write(page) if page else None
        leases = Leases(store, settings.job_lease_seconds)
        _patiently(lambda: leases.succeed(lease, result, report, record_models))


def _report(found: Selection) -> bytes | None:
    """Made now, since the data goes when the job ends. A fault in it must not cost the result."""
    try:
        return report_on(found)
    except Exception:
        logging.getLogger(__name__).exception("report failed")
        return None


def _submission(store: Store, lease: Lease) -> Submission[SelectionSpec]:
    def load(key: str, role: str) -> Table:
        return load_table(store.blobs.read(key, f"The {role} of job {lease.id}", mapped=True))

    dataset, test = load(lease.dataset_blob, "dataset"), None
    if lease.test_blob:
        test = replace(load(lease.test_blob, "test dataset"), pointer="/assessment/dataset")
    return Submission(SelectionSpec.model_validate_json(lease.spec), dataset, test)


def _runner(dask_scheduler: str | None) -> AbstractContextManager[Runner]:
    if dask_scheduler is None:
        return nullcontext(LocalRunner())
    from foldwise.server.compute.dask_runner import dask_runner  # An extra.

    return dask_runner(dask_scheduler)


def _patiently(step: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(UnavailableError):
            return step()
        time.sleep(1)
    return step()
