"""On a small filesystem of the test's own, which really fills."""

import itertools
import subprocess
import sys
from contextlib import suppress

import pytest

from foldwise.errors import TooLargeError, UnavailableError
from foldwise.server.jobs.leases import Leases
from foldwise.server.jobs.records import JobRecords
from tests.jobs import test_leases as queue
from tests.jobs.fixtures import blobs_in, open_store
from tests.jobs.work import (
    dataset,
    endless,
    kernel,
    quick,
    reached,
    read,
    result,
    selection,
    submit,
)
from tests.server import Server, wait_for
from tests.storage.test_store import MODEL, table


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m,nr_inodes=1000", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def take_every_byte(disk):
    with suppress(OSError), (disk / "other").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def take_every_inode(disk):
    with suppress(OSError):
        for number in itertools.count():
            (disk / f"other-{number}").touch()


def store_until_refused(store, owner, rows, refusal):
    ids = []
    with pytest.raises(refusal):  # noqa: PT012
        while True:
            ids.append(store.put_dataset(owner, table(rows)).id)
    return ids


@pytest.mark.parametrize("rows", [5, 2000, 60_000])
def test_readiness_follows_a_disk_that_foldwise_fills(disk, rows):
    store = open_store({"data_dir": disk / "data"})
    ids = store_until_refused(store, "ann", rows, UnavailableError)
    with pytest.raises(UnavailableError, match="disk is too full"):
        store.check()
    for dataset_id in ids[: len(ids) // 4]:
        store.delete_dataset("ann", dataset_id)
    store.check()
    assert store.put_dataset("ann", table(rows))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("fill", [take_every_byte, take_every_inode])
def test_everything_can_be_deleted_from_a_disk_that_another_program_filled(disk, fill, restart):
    backend = {"data_dir": disk / "data"}
    store = open_store(backend)
    models = [store.put_model("ann", MODEL) for _ in range(100)]
    dataset_id = store.put_dataset("ann", table()).id
    done, waiting = queue.submit(store), queue.submit(store)
    queue.succeed(store, Leases(store, 60).claim(), b"result")
    if restart:
        store.close()
        store = open_store(backend)
    fill(disk)

    with pytest.raises(UnavailableError, match="disk is too full"):
        store.check()
    assert store.load_model("ann", models[0]) == MODEL
    records = JobRecords(store, 60)
    records.cancel("ann", waiting)
    records.delete("ann", done)
    store.delete_dataset("ann", dataset_id)
    for model_id in models:
        store.delete_model("ann", model_id)
    assert blobs_in(backend) == set()


def test_keys_that_store_without_end_leave_room_for_the_next(disk):
    store = open_store({"data_dir": disk / "data", "api_keys": "a,b,c"})
    for owner in "abc":
        assert store_until_refused(store, owner, 20_000, TooLargeError)
        store.check()


@pytest.mark.slow
def test_a_server_on_a_full_disk_says_so_and_is_freed_through_its_routes(disk, tmp_path):
    with Server(tmp_path, data_dir=disk / "data") as server:
        body = {"dataset": dataset(40_000)}
        places = [server.client.post("/v1/datasets", json=body).headers["location"] for _ in "abc"]
    take_every_byte(disk)

    # As on a machine with one disk, there is nowhere else for temporary files.
    program = f"import tempfile; tempfile._candidate_tempdir_list = lambda: [{str(disk)!r}]; "
    command = (sys.executable, "-c", program + "from foldwise.cli import main; main()")
    with Server(tmp_path, command=command, data_dir=disk / "data") as server:
        client = server.client
        take_every_byte(disk)
        for response in (client.get("/health/ready"), client.post("/v1/jobs", json=quick())):
            assert (response.status_code, response.json()["code"]) == (503, "storage_full")
        assert selection(client, quick())
        assert [client.delete(place).status_code for place in places] == [204] * 3
        assert client.get("/health/ready").status_code == 200
        assert result(client, submit(client, quick()))


@pytest.mark.slow
def test_a_shared_servers_jobs_wait_out_a_full_disk(disk, tmp_path):
    with Server(tmp_path, blob_url=(disk / "blobs").as_uri(), api_keys="ann,bob") as server:
        client = server.client
        client.headers["Authorization"] = "Bearer ann"
        in_the_way, waiting = submit(client, endless()), submit(client, kernel(1500, 3))
        reached(client, in_the_way, "running")
        take_every_byte(disk)
        client.delete(f"/v1/jobs/{in_the_way}").raise_for_status()
        wait_for(lambda: (job := read(client, waiting))["progress"] or job["error"])
        (disk / "other").unlink()
        assert result(client, waiting)
