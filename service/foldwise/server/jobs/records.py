"""Jobs as their owners see them: read, list, cancel, delete."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from foldwise.schemas.jobs import JobEntry, JobPage, JobStatus
from foldwise.server.storage import owned
from foldwise.server.storage.blobs import Stream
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

    def read(self, owner: str, job_id: str) -> tuple[JobEntry, Stream | None]:
        """The job, and its result as JSON once it has succeeded."""
        record = owned.read(self._database, jobs, owner, job_id, *self._entry, jobs.c.result_blob)
        result = self._output(record.result_blob, f"The result of job {job_id}")
        return JobEntry.model_validate(record, from_attributes=True), result

    def report(self, owner: str, job_id: str) -> Stream | None:
        """Its result as HTML, once it has succeeded."""
        record = owned.read(self._database, jobs, owner, job_id, jobs.c.report_blob)
        return self._output(record.report_blob, f"The report of job {job_id}")

    def list(
        self, owner: str, limit: int, after: str | None = None, status: JobStatus | None = None
    ) -> JobPage:
        query = sa.select(*self._entry).where(jobs.c.status == status if status else sa.true())
        return owned.page(self._database, query, JobPage, owner, limit, after)

    def cancel(self, owner: str, job_id: str) -> None:
        """Its runner, on whichever replica, stops when it next tries to renew its lease."""
        job = owned.read(self._database, jobs, owner, job_id, *job_inputs)
        cancel = jobs.update().where(jobs.c.id == job_id, UNFINISHED)
        cancel = cancel.values(finished("cancelled", self._database.now))
        self._database.freeing(lambda connection: connection.execute(cancel))
        self._blobs.remove(job)

    def delete(self, owner: str, job_id: str) -> None:
        owned.read(self._database, jobs, owner, job_id, jobs.c.id)
        self._delete(job_id)

    def delete_expired(self) -> Iterator[None]:
        """A job at each step."""
        expired = jobs.c.finished_at < self._database.now - self._retention_seconds
        with self._database.reading() as connection:
            ids = connection.scalars(sa.select(jobs.c.id).where(expired)).all()
        for job_id in ids:
            self._delete(job_id)
            yield

    def _output(self, key: str | None, item: str) -> Stream | None:
        return self._blobs.stream(key, item) if key else None

    def _delete(self, job_id: str) -> None:
        def delete(connection: sa.Connection) -> Sequence[str | None]:
            statement = jobs.delete().where(jobs.c.id == job_id)
            keys = connection.execute(statement.returning(*job_outputs, *job_inputs)).first() or ()
            for key in filter(None, keys[: len(job_outputs)]):
                self._blobs.discard(connection, key)
            return keys

        self._blobs.remove(self._database.freeing(delete))


def finished(status: JobStatus, now: sa.ColumnElement[Any]) -> Mapping[str, Any]:
    """The values that end a job, and with it any lease."""
    cleared = dict.fromkeys(["available_at", "waiting_reason", "spec"])
    return {"status": status, "finished_at": now, **cleared}
