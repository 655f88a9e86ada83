"""Jobs as their owners see them: read, list, cancel, delete."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from foldwise.schemas.jobs import JobEntry, JobPage, JobStatus
from foldwise.server.storage import owned
from foldwise.server.storage.store import Store
from foldwise.server.storage.tables import UNFINISHED, job_inputs, job_outputs, jobs


class JobRecords:
    def __init__(self, store: Store, retention_seconds: float) -> None:
        self._database = store.database
        self._blobs = store.blobs
        self._retention_seconds = retention_seconds
        self._entry = (
            *(column for column in jobs.c if column.name in JobEntry.model_fields),
            (jobs.c.finished_at + retention_seconds).label("expires_at"),
        )

    def read(self, owner: str, job_id: str) -> tuple[JobEntry, memoryview | None]:
        """The job, and its result as JSON once it has succeeded."""
        record = owned.read(self._database, jobs, owner, job_id, *self._entry, jobs.c.result_blob)
        result = self._blobs.read(record.result_blob) if record.result_blob else None
        return JobEntry.model_validate(record, from_attributes=True), result

    def report(self, owner: str, job_id: str) -> memoryview | None:
        """Its result as HTML, once it has succeeded."""
        record = owned.read(self._database, jobs, owner, job_id, jobs.c.report_blob)
        return self._blobs.read(record.report_blob) if record.report_blob else None

    def list(
        self, owner: str, limit: int, after: str | None = None, status: JobStatus | None = None
    ) -> JobPage:
        query = sa.select(*self._entry).where(jobs.c.status == status if status else sa.true())
        return owned.page(self._database, query, JobPage, owner, limit, after)

    def cancel(self, owner: str, job_id: str) -> None:
        """Its runner, on whichever replica, stops when it next tries to renew its lease."""
        with self._database.writing() as connection:
            job = owned.find(connection, jobs, owner, job_id, columns=job_inputs)
            cancel = jobs.update().where(jobs.c.id == job_id, UNFINISHED)
            connection.execute(cancel.values(finished("cancelled", self._database.now)))
        self._blobs.remove(job)

    def delete(self, owner: str, job_id: str) -> None:
        owned.read(self._database, jobs, owner, job_id, jobs.c.id)
        self._delete(jobs.c.id == job_id)

    def delete_expired(self) -> None:
        self._delete(jobs.c.finished_at < self._database.now - self._retention_seconds)

    def _delete(self, which: sa.ColumnElement[bool]) -> None:
        delete = jobs.delete().where(which).returning(*job_outputs, *job_inputs)
        with self._database.writing() as connection:
            deleted = connection.execute(delete).all()
            for job in deleted:
                for key in filter(None, (job.result_blob, job.report_blob)):
                    self._blobs.discard(connection, key)
        for job in deleted:
            self._blobs.remove(job)


def finished(status: JobStatus, now: sa.ColumnElement[Any]) -> Mapping[str, Any]:
    """The values that end a job, and with it any lease."""
    return {"status": status, "finished_at": now, "available_at": None, "waiting_reason": None}
