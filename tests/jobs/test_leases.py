"""The queue's rules, on each database, with no server."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from foldwise.data.table import Column, Table
from foldwise.errors import NotFoundError, UnavailableError, UnusableError
from foldwise.ingest.stored_table import dump_table
from foldwise.server.jobs.leases import LeaseLostError, Leases
from foldwise.server.jobs.records import JobRecords
from foldwise.server.jobs.submission import JobRequest, enqueue
from tests.jobs.fixtures import blobs_in, sweep_much_later

TABLE = Table((Column("x", "numeric"),), np.ones((2, 1)))


def submit(store, *tables, key=None, owner="ann", most_queued=100):
    return enqueue(
        store,
        JobRequest(owner, key, "{}", tables or [dump_table(TABLE)]),
        most_queued,
        lambda: None,
    )


def succeed(store, lease, result):
    with store.blobs.written(lease.owner, result) as key:
        Leases(store, 60).succeed(lease, key, None, lambda connection: None)


@pytest.fixture
def records(store):
    return JobRecords(store, retention_seconds=60)


def test_each_job_is_claimed_once(store):
    ids = [submit(store) for _ in range(12)]
    with ThreadPoolExecutor(6) as threads:
        leases = list(threads.map(lambda _: Leases(store, 60).claim(), range(18)))
    assert sorted(lease.id for lease in leases if lease) == ids


def test_owners_take_turns_even_if_they_delete_their_finished_jobs(store, records):
    for owner in "aaabbbc":
        submit(store, owner=owner)
    order = []
    while lease := Leases(store, 60).claim():
        order.append(lease.owner)
        records.delete(lease.owner, lease.id)
    assert "".join(order) == "abcabab"


def test_the_owner_with_the_fewest_running_jobs_goes_first(store, records):
    leases = Leases(store, 60)
    for owner in "aabb":
        submit(store, owner=owner)
    long, short = leases.claim(), leases.claim()
    assert leases.claim(idle_owners_only=True) is None
    records.cancel(short.owner, short.id)
    assert (long.owner, leases.claim().owner, leases.claim().owner) == ("a", "b", "a")


def test_a_stale_runner_writes_nothing(store, records, backend):
    job_id = submit(store)
    leases = Leases(store, 60)
    stale = Leases(store, 0).claim()
    fresh = leases.claim()
    assert (fresh.id, fresh.lapsed_leases) == (job_id, 1)

    with pytest.raises(LeaseLostError):
        leases.renew(stale, 0.9)
    with pytest.raises(LeaseLostError):
        succeed(store, stale, b"too early")
    leases.give_back(stale, "stale")
    assert records.read("ann", job_id)[0].status == "running"

    succeed(store, fresh, b"fresh")
    for lease in (stale, fresh):
        with pytest.raises(LeaseLostError):
            succeed(store, lease, b"too late")
    assert list(records.read("ann", job_id)[1].chunks) == [b"fresh"]
    assert len(blobs_in(backend)) == 1


def test_progress_never_falls(store, records):
    job_id = submit(store)
    Leases(store, 0).renew(Leases(store, 0).claim(), 0.5)
    Leases(store, 60).renew(Leases(store, 60).claim(), 0.1)
    assert records.read("ann", job_id)[0].progress == 0.5


@pytest.mark.parametrize("end", ["cancel", "delete"])
def test_ending_a_running_job_fences_its_runner_and_removes_its_data(store, records, backend, end):
    job_id = submit(store, b"dataset", b"test")
    lease = Leases(store, 60).claim()
    sweep_much_later(store)
    assert len(blobs_in(backend)) == 2

    getattr(records, end)("ann", job_id)
    with pytest.raises(LeaseLostError):
        succeed(store, lease, b"result")
    assert blobs_in(backend) == set()


def test_a_deleted_dataset_lasts_until_its_last_job_ends(store, records, backend):
    dataset_id = store.put_dataset("ann", TABLE).id
    first, second = submit(store, dataset_id), submit(store, b"dataset", dataset_id)
    store.delete_dataset("ann", dataset_id)
    with pytest.raises(NotFoundError):
        submit(store, dataset_id)

    records.cancel("ann", first)
    sweep_much_later(store)
    assert dataset_id in blobs_in(backend)
    records.cancel("ann", second)
    assert blobs_in(backend) == set()


def test_a_stored_dataset_outlasts_its_job(store, records, backend):
    dataset_id = store.put_dataset("ann", TABLE).id
    records.delete("ann", submit(store, dataset_id))
    sweep_much_later(store)
    assert blobs_in(backend) == {dataset_id}


def test_one_key_makes_one_job_even_in_a_race(store, backend):
    with ThreadPoolExecutor(6) as threads:
        ids = set(threads.map(lambda _: submit(store, key="k"), range(6)))
    assert len(ids) == len(blobs_in(backend)) == 1
    other = dump_table(replace(TABLE, values=np.zeros((2, 1))))
    with pytest.raises(UnusableError, match="request was different"):
        submit(store, other, key="k")
    assert submit(store, other, key="k", owner="bob") not in ids


def test_a_full_queue_refuses_only_new_jobs_of_that_owner(store):
    job_id = submit(store, key="k", most_queued=1)
    with pytest.raises(UnavailableError, match="max_queued_jobs"):
        submit(store, most_queued=1)
    assert submit(store, key="k", most_queued=1) == job_id
    assert submit(store, owner="bob", most_queued=1) != job_id


def test_only_finished_jobs_expire(store, records, backend):
    done, waiting = submit(store), submit(store)
    succeed(store, Leases(store, 60).claim(), b"result")
    list(records.delete_expired())
    job, _ = records.read("ann", done)
    assert (job.expires_at - job.finished_at).total_seconds() == pytest.approx(60)

    list(JobRecords(store, retention_seconds=-1).delete_expired())
    assert [job.id for job in records.list("ann", 10).items] == [waiting]
    assert len(blobs_in(backend)) == 1
