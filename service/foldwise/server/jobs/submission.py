"""The worker's task behind `POST /v1/jobs`: check the request, then make it durable."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from foldwise import memory
from foldwise.data.table import Table
from foldwise.errors import NotFoundError, UnavailableError, UnusableError
from foldwise.ingest.stored_table import digest, dump_table
from foldwise.planning.plan import make_plan
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.server.compute.messages import Upload
from foldwise.server.compute.worker_main import Link
from foldwise.server.storage import owned
from foldwise.server.storage.ids import new_id
from foldwise.server.storage.store import Store
from foldwise.server.storage.tables import UNFINISHED, datasets, job_inputs, jobs
from foldwise.server.tasks.admission import check_time, wall_seconds
from foldwise.server.tasks.exchange import read, store_of


@dataclass(frozen=True)
class JobRequest:
    owner: str
    idempotency_key: str | None
    spec: str
    tables: Sequence[str | bytes]  # Dataset, then any test set: a stored id, or a dumped table.

    def fingerprint(self) -> str:
        """Of what was read, not of the body, whose multipart boundary is new with each retry."""
        return "-".join(
            hashlib.sha256(part.encode()).hexdigest() if isinstance(part, str) else digest(part)
            for part in (self.spec, *self.tables)
        )


def submit_job(link: Link, upload: Upload, idempotency_key: str | None) -> str:
    """The job's id."""
    settings, store = link.settings, store_of(link.settings)
    stored_ids: list[str] = []
    unknown: list[NotFoundError] = []

    def find_dataset(dataset_id: str) -> Table:
        stored_ids.append(dataset_id)
        try:
            return store.load_dataset(upload.owner, dataset_id)
        except NotFoundError as error:  # No matter, if this repeats a job from before its deletion.
            unknown.append(error)
            return Table((), np.empty((0, 0)), stored=True)

    def check() -> float:
        if unknown:
            raise unknown[0]
        plan = make_plan(submission.spec, submission.dataset, submission.test, settings.limits)
        if not settings.dask_scheduler:  # A cluster's size is not known, and may yet grow.
            check_time(plan.cost.seconds, settings, max_seconds=None)
        link.settle()
        return round(wall_seconds(plan.cost.seconds, settings), 1) or 0.1

    submission = read(link, upload, SelectionSpec, find_dataset)
    tables = [
        stored_ids.pop(0) if table.stored else dump_table(table)
        for table in (submission.dataset, submission.test)
        if table is not None
    ]
    memory.hold(sum(map(len, tables)))
    spec = submission.spec.model_dump_json(exclude_unset=True)
    request = JobRequest(upload.owner, idempotency_key, spec, tables)
    return enqueue(store, request, settings.max_queued_jobs, check)


def enqueue(store: Store, request: JobRequest, most_queued: int, check: Callable[[], float]) -> str:
    """The id of the job that the key already names, or of a new one. `check` gives its seconds."""
    fingerprint = request.fingerprint() if request.idempotency_key else None
    while True:
        with store.database.reading() as connection:
            if fingerprint and (earlier := _earlier_job(connection, request, fingerprint)):
                return earlier
            _check_room(connection, request.owner, most_queued)
        seconds = check()
        with suppress(_KeyTakenError):
            return _insert(store, request, fingerprint, seconds)


class _KeyTakenError(Exception):
    """Another request with the same key was recorded first."""


def _earlier_job(connection: sa.Connection, request: JobRequest, fingerprint: str) -> str | None:
    query = sa.select(jobs.c.id, jobs.c.fingerprint).where(
        jobs.c.owner == request.owner, jobs.c.idempotency_key == request.idempotency_key
    )
    if (job := connection.execute(query).first()) is None:
        return None
    if job.fingerprint not in (fingerprint, None):  # A job from before revision 0004 has none.
        detail = (
            f"This Idempotency-Key belongs to job {job.id}, whose request was different. "
            "Use a new key for a new request."
        )
        raise UnusableError("idempotency_key_reused", detail)
    return str(job.id)


def _check_room(connection: sa.Connection, owner: str, most_queued: int) -> None:
    unfinished = sa.select(sa.func.count()).where(jobs.c.owner == owner, UNFINISHED)
    if connection.execute(unfinished).scalar_one() >= most_queued:
        detail = (
            f"You have {most_queued:,} unfinished jobs (max_queued_jobs). "
            "Wait for some, or cancel some."
        )
        raise UnavailableError("queue_full", detail)


def _insert(store: Store, request: JobRequest, fingerprint: str | None, seconds: float) -> str:
    job_id = new_id()
    values: dict[str, Any] = {
        "id": job_id,
        "owner": request.owner,
        "idempotency_key": request.idempotency_key,
        "fingerprint": fingerprint,
        "spec": request.spec,
        "status": "queued",
        "expected_seconds": seconds,
        "created_at": store.database.now,
        "available_at": store.database.now,
    }
    with ExitStack() as stack:
        keys = [
            table
            if isinstance(table, str)
            else stack.enter_context(store.blobs.written(request.owner, table))
            for table in request.tables
        ]
        connection = stack.enter_context(store.database.writing())
        store.quota.check(connection, request.owner, len(request.spec))
        for column, key, table in zip(job_inputs, keys, request.tables, strict=False):
            values[column.name] = key
            if isinstance(table, str):  # Locked, so that a delete either sees this job or stops it.
                owned.find(connection, datasets, request.owner, key, [datasets.c.id], lock=True)
            else:  # It has no record of its own, and so lasts only while the job is unfinished.
                store.blobs.keep(connection, key)
                store.blobs.discard(connection, key)
        try:
            connection.execute(jobs.insert().values(values))
        except sa.exc.IntegrityError as error:
            raise _KeyTakenError from error
    return job_id
