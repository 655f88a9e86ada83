"""Jobs as their runners see them: claim one, keep it, and end it or give it back.

A claim raises the job's `attempt`, and a runner's every write names the attempt that it holds. So
a runner whose job was cancelled, deleted or taken over writes nothing, however late it wakes.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from foldwise.schemas.service import Problem
from foldwise.server.jobs.records import finished
from foldwise.server.storage.store import Store
from foldwise.server.storage.tables import job_turns, jobs

PAUSE_SECONDS = 2.0  # Before a job that met an outage is tried again.


@dataclass(frozen=True)
class Lease:
    id: str
    attempt: int
    owner: str
    spec: str
    dataset_blob: str
    test_blob: str | None
    worker_deaths: int
    lapsed_leases: int


class LeaseLostError(Exception):
    """The job has ended, or is another runner's now."""


class Leases:
    def __init__(self, store: Store, seconds: float) -> None:
        self._database = store.database
        self._blobs = store.blobs
        self._now = store.database.now
        self._seconds = seconds

    def claim(self, *, idle_owners_only: bool = False) -> Lease | None:
        """Take a job that is queued, or whose runner has gone silent."""
        next_job = self._next_job(idle_owners_only)
        with self._database.reading() as connection:  # Most polls find none, and need no lock.
            if connection.execute(next_job).first() is None:
                return None
        with self._database.writing() as connection:
            self._database.lock(connection, "turns")
            next_job = next_job.with_for_update(of=jobs, skip_locked=True)
            if (job := connection.execute(next_job).first()) is None:
                return None
            connection.execute(job_turns.delete().where(job_turns.c.owner == job.owner))
            following = sa.select(sa.func.coalesce(sa.func.max(job_turns.c.turn), 0) + 1)
            turn = {"owner": job.owner, "turn": following.scalar_subquery()}
            connection.execute(job_turns.insert().values(turn))
            claim = jobs.update().where(jobs.c.id == job.id)
            claim = claim.values(
                status="running",
                attempt=jobs.c.attempt + 1,
                available_at=self._now + self._seconds,
                lapsed_leases=jobs.c.lapsed_leases + int(job.status == "running"),
                waiting_reason=None,
            )
            columns = (jobs.c[name] for name in Lease.__dataclass_fields__)
            return Lease(*connection.execute(claim.returning(*columns)).one())

    def renew(self, lease: Lease, progress: float) -> None:
        furthest = sa.case((jobs.c.progress < progress, progress), else_=jobs.c.progress)
        self._write(lease, {"available_at": self._now + self._seconds, "progress": furthest})

    def give_back(self, lease: Lease, reason: str, *, worker_died: bool = False) -> None:
        values = {
            "status": "queued",
            "available_at": self._now + PAUSE_SECONDS,
            "waiting_reason": reason,
            "worker_deaths": jobs.c.worker_deaths + int(worker_died),
        }
        with suppress(LeaseLostError):
            self._write(lease, values)

    def fail(self, lease: Lease, problem: Problem) -> None:
        with suppress(LeaseLostError):
            self._write(lease, {**finished("failed", self._now), "error": problem.model_dump()})
        self._blobs.remove([lease.dataset_blob, lease.test_blob])

    def succeed(
        self,
        lease: Lease,
        result_blob: str,
        report_blob: str | None,
        also: Callable[[sa.Connection], None],
    ) -> None:
        """Record the result, and whatever `also` writes, or neither."""
        outputs = {"result_blob": result_blob, "report_blob": report_blob}
        values = {**finished("succeeded", self._now), "progress": 1, **outputs}
        with self._database.writing() as connection:
            _update_held(connection, lease, values)
            for key in filter(None, outputs.values()):
                self._blobs.keep(connection, key)
            also(connection)
        self._blobs.remove([lease.dataset_blob, lease.test_blob])

    def _next_job(self, idle_owners_only: bool) -> sa.Select[str, str, str]:
        """The oldest job of the owner with the fewest running, and then with the longest wait."""
        held = (jobs.c.status == "running", jobs.c.available_at > self._now)
        counts = sa.select(jobs.c.owner, sa.func.count().label("jobs")).where(*held)
        busy = counts.group_by(jobs.c.owner).subquery()
        running = sa.func.coalesce(busy.c.jobs, 0)
        return (
            sa.select(jobs.c.id, jobs.c.owner, jobs.c.status)
            .outerjoin(busy, busy.c.owner == jobs.c.owner)
            .outerjoin(job_turns, job_turns.c.owner == jobs.c.owner)
            .where(
                jobs.c.available_at <= self._now, running == 0 if idle_owners_only else sa.true()
            )
            .order_by(running, sa.func.coalesce(job_turns.c.turn, 0), jobs.c.id)
            .limit(1)
        )

    def _write(self, lease: Lease, values: Mapping[str, Any]) -> None:
        with self._database.writing() as connection:
            _update_held(connection, lease, values)


def _update_held(connection: sa.Connection, lease: Lease, values: Mapping[str, Any]) -> None:
    held = (jobs.c.id == lease.id, jobs.c.attempt == lease.attempt, jobs.c.status == "running")
    if not connection.execute(jobs.update().where(*held).values(values)).rowcount:
        raise LeaseLostError
