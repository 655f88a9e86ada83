"""A server's share of the background work: it runs jobs, and looks after the store."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from foldwise.errors import FoldwiseError, UnavailableError, UnusableError
from foldwise.schemas.service import Problem
from foldwise.server.compute.messages import Call, WorkerDiedError
from foldwise.server.compute.scheduler import Scheduler
from foldwise.server.jobs.leases import Lease, LeaseLostError, Leases
from foldwise.server.jobs.records import JobRecords
from foldwise.server.logs import request_id
from foldwise.server.settings import Settings
from foldwise.server.storage.places import require_extra
from foldwise.server.storage.store import Store

MOST_WORKER_DEATHS = 3
MOST_LAPSED_LEASES = 25  # Generous, since a server seldom dies because of its job.
_TICK_SECONDS = 0.5  # Between renewals, which also notice a cancellation; and between polls.
_SWEEP_SECONDS = 15.0
_WATCH_SECONDS = 2.0
_log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        scheduler: Scheduler,
        as_problem: Callable[[FoldwiseError], Problem],
    ) -> None:
        if settings.dask_scheduler:
            require_extra("dask", "distributed", "FOLDWISE_DASK_SCHEDULER")
        self.records = JobRecords(store, settings.job_retention_seconds)
        self._settings = settings
        self._store = store
        self._scheduler = scheduler
        self._as_problem = as_problem
        self._leases = Leases(store, settings.job_lease_seconds)
        self._woken = asyncio.Event()
        self._claiming = asyncio.Lock()
        self._running = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, running jobs go back to the queue."""
        loops = [self._run_jobs() for _ in range(self._scheduler.background.size)]
        tasks = [
            asyncio.create_task(loop)
            for loop in (*loops, self._sweep(), self._add_checksums(), self._watch())
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def wake(self) -> None:
        """Look for a job now, without waiting for the next poll."""
        self._woken.set()

    async def _run_jobs(self) -> None:
        while True:
            self._woken.clear()
            with _survived():
                while lease := await self._claim():
                    try:
                        await self._attempt(lease)
                    finally:
                        self._running -= 1
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await self._woken.wait()

    async def _claim(self) -> Lease | None:
        """A shared server keeps its last place for an owner who has no job running."""
        async with self._claiming:
            is_kept = (
                self._settings.is_shared and self._running + 1 == self._scheduler.background.size
            )
            lease = await asyncio.to_thread(self._leases.claim, idle_owners_only=is_kept)
            self._running += lease is not None
        return lease

    async def _attempt(self, lease: Lease) -> None:
        logged_as = request_id.set(lease.id)
        _log.info("job started", extra={"fields": {"attempt": lease.attempt}})
        try:
            if lease.lapsed_leases >= MOST_LAPSED_LEASES:
                raise _keeps_crashing("server", lease.lapsed_leases)
            await self._run_while_held(lease)
            _log.info("job ended")
        except asyncio.CancelledError:
            with _survived():
                await asyncio.to_thread(self._leases.give_back, lease, "Its server was stopped.")
            raise
        except Exception as error:
            code = getattr(error, "code", type(error).__name__)
            _log.warning("job interrupted", extra={"fields": {"code": code}})
            await asyncio.to_thread(self._requeue_or_fail, lease, error)
        finally:
            request_id.reset(logged_as)

    async def _run_while_held(self, lease: Lease) -> None:
        progress = 0.0

        def note(share: float) -> None:
            nonlocal progress
            progress = share

        work = asyncio.create_task(
            self._scheduler.run_in_background(
                Call("foldwise.server.jobs.execution:run_job", (lease,)),
                timeout_seconds=self._settings.job_timeout_seconds,
                on_progress=note,
            )
        )
        try:
            while not (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]:
                with suppress(UnavailableError):  # The work goes on: the fence makes that safe.
                    await asyncio.to_thread(self._leases.renew, lease, progress)
            work.result()
        except LeaseLostError:
            pass
        finally:
            work.cancel()

    def _requeue_or_fail(self, lease: Lease, error: Exception) -> None:
        died = isinstance(error, WorkerDiedError)
        if died and lease.worker_deaths + 1 >= MOST_WORKER_DEATHS:
            error = _keeps_crashing("worker", MOST_WORKER_DEATHS)
        if isinstance(error, UnavailableError):
            cause, _, _advice = error.detail.partition(". ")
            self._leases.give_back(lease, f"{cause}. It will be tried again.", worker_died=died)
        elif isinstance(error, FoldwiseError):
            self._leases.fail(lease, self._as_problem(error))
        else:
            detail = "Foldwise met a fault of its own. See the server's or the Dask workers' logs."
            self._leases.fail(lease, self._as_problem(FoldwiseError("internal_error", detail)))

    async def _sweep(self) -> None:
        while True:
            await _finish(self.records.delete_expired())
            await _finish(self._store.blobs.sweep())
            await asyncio.sleep(min(_SWEEP_SECONDS, self._settings.job_retention_seconds))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            await asyncio.to_thread(self._store.watch)

    async def _add_checksums(self) -> None:
        while not await _finish(self._store.blobs.add_checksums()):
            await asyncio.sleep(_SWEEP_SECONDS)


async def _finish(chore: Iterator[None]) -> bool:
    """Whether it got to its end. Step by step, so that a long one never holds up a shutdown."""
    with _survived():
        while not await asyncio.to_thread(next, chore, True):
            pass
        return True
    return False


def _keeps_crashing(process: str, times: int) -> UnusableError:
    detail = (
        f"The job's {process} died {times} times, most likely for lack of memory. "
        "Send fewer rows or models, or give the machine more memory."
    )
    return UnusableError("job_keeps_crashing", detail)


@contextmanager
def _survived() -> Iterator[None]:
    """Whatever fails here is tried again on the loop's next turn."""
    try:
        yield
    except UnavailableError:
        pass  # Logged where it was raised.
    except Exception:
        _log.exception("background work failed")
