"""Runs a selection's units on a Dask cluster.

Dask drops whatever a client asked for once that client is gone. So killing the process that holds
this runner frees the cluster too, and nothing is left behind by a crash.
"""

import math
import pickle
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

import dask.config
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from foldwise.data.sample import Observations
from foldwise.errors import UnavailableError
from foldwise.selection.runner import Unit
from foldwise.server.compute.dask_observations import dump_unit, pack
from foldwise.server.compute.dask_worker import VERSION, supervise
from foldwise.server.compute.messages import WorkerDiedError

Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_CHECK_SECONDS = 2
_MOST_STEPS_AT_ONCE = 512
_RETRIES = 2  # Of a unit whose process died.


@contextmanager
def dask_runner(scheduler_address: str) -> Iterator["DaskRunner"]:
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        with _failures_translated():
            client = Client(scheduler_address, timeout=_CONNECT_SECONDS, set_as_default=False)
        try:
            yield DaskRunner(client)
        finally:
            with suppress(OSError):
                client.close(timeout=_CONNECT_SECONDS)


class DaskRunner:
    """Serves one selection."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._name = uuid.uuid4().hex
        self._lock = threading.Lock()
        self._observations_key = f"observations-{self._name}"
        self._observations: Future[list[bytes]] | None = None  # Dask keeps them while this lives.
        self._units_sent = 0

    def run(self, observations: Observations, units: Sequence[Unit[Result]]) -> list[Result]:
        with _failures_translated():
            with self._lock:
                self._observations = sent = self._observations or self._send(observations)
                futures = [self._submit(unit, observations) for unit in units]
            return [pickle.loads(_awaited(future, sent)) for future in futures]

    def together(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        threads = ThreadPoolExecutor(_MOST_STEPS_AT_ONCE, thread_name_prefix="step")
        try:
            futures = [threads.submit(copy_context().run, step) for step in steps]
            return [future.result() for future in futures]
        finally:
            # After a failure, closing the client ends the steps that are under way.
            threads.shutdown(wait=False, cancel_futures=True)

    def _send(self, observations: Observations) -> Future[list[bytes]]:
        # As a task, not by `scatter`: the scheduler can then restore them if their holder dies.
        sent: Future[list[bytes]] = self._client.submit(
            list, pack(observations), key=self._observations_key, priority=math.inf
        )
        if error := sent.exception():  # Waits, and fetches nothing.
            raise error
        return sent

    def _submit(self, unit: Unit[Result], observations: Observations) -> Future[bytes]:
        self._units_sent += 1
        return self._client.submit(
            supervise,
            dump_unit(unit, observations),
            self._observations_key,
            VERSION,
            key=(f"unit-{self._name}", self._units_sent),
            priority=unit.seconds,  # Costliest first, so that the last to finish are short.
            retries=_RETRIES,
        )


def _awaited(unit: Future[bytes], observations: Future[list[bytes]]) -> bytes:
    """Units would wait for ever for observations that a restarted scheduler has forgotten."""
    while observations.status not in ("cancelled", "error"):
        with suppress(TimeoutError):
            # Not `result(timeout)`: that would cancel a fetch that other threads share.
            unit.exception(timeout=_CHECK_SECONDS)
            return unit.result()
    raise observations.exception() or CancelledError()


@contextmanager
def _failures_translated() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        detail = "A Dask worker died, perhaps for lack of memory. Try again."
        raise WorkerDiedError("worker_died", detail) from error
    except (OSError, CancelledError, ClosedClientError) as error:
        detail = "The Dask scheduler cannot be reached. Check FOLDWISE_DASK_SCHEDULER."
        raise UnavailableError("cluster_unavailable", detail) from error
