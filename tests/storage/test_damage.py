"""Stored bytes that have changed or gone are reported by name, and never used."""

import tarfile

import pytest
import sqlalchemy as sa
from obstore.store import from_url

from foldwise.errors import UnavailableError
from foldwise.server.keys import digest
from foldwise.server.storage.integrity import LostError
from foldwise.server.storage.tables import blobs, jobs
from tests.jobs.fixtures import open_store
from tests.jobs.work import dataset, endless, quick, reached, result, submit
from tests.released.make import HERE, KEY
from tests.storage.test_store import MODEL, table


def zeroed(content):
    middle = len(content) // 2
    return content[:middle] + bytes(len(content[middle:][:4096])) + content[middle:][4096:]


HARMS = {
    "cut short": lambda content: content[: len(content) // 2],
    "emptied": lambda content: b"",
    "lengthened": lambda content: content + b"more",
    "zeroed": zeroed,
    "one bit": lambda content: content[:-3] + bytes([content[-3] ^ 1]) + content[-2:],
}


def harm(backend, key, change):
    place = from_url(backend.get("blob_url") or (backend["data_dir"] / "blobs").as_uri())
    place.put(key, change(bytes(place.get(key).bytes())))


@pytest.mark.parametrize("change", HARMS.values(), ids=HARMS)
def test_any_change_is_found_and_the_item_can_still_be_deleted(store, backend, change):
    dataset_id, model_id = store.put_dataset("ann", table(2000)).id, store.put_model("ann", MODEL)
    for key, noun, load, delete in (
        (dataset_id, "Dataset", store.load_dataset, store.delete_dataset),
        (model_id, "Model", store.load_model, store.delete_model),
    ):
        load("ann", key)
        harm(backend, key, change)
        with pytest.raises(LostError, match=f"^{noun} {key} is damaged"):
            load("ann", key)
        delete("ann", key)
    assert store.quota.usage("ann").stored_bytes == 0


def test_a_lost_blob_is_named(store, backend):
    model_id = store.put_model("ann", MODEL)
    from_url(backend.get("blob_url") or (backend["data_dir"] / "blobs").as_uri()).delete(model_id)
    with pytest.raises(LostError, match=f"^Model {model_id} is gone"):
        store.load_model("ann", model_id)


@pytest.fixture
def released(tmp_path):
    """What 0.1.0 stored, and its blobs' keys."""
    with tarfile.open(HERE / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return {"data_dir": tmp_path}, [path.name for path in (tmp_path / "blobs").iterdir()]


@pytest.mark.parametrize("name", ["cut short", "emptied", "lengthened", "zeroed"])
def test_what_has_no_checksum_yet_is_checked_by_its_form(released, name):
    backend, keys = released
    if name == "zeroed":  # Zeros are as good as any numbers in a table.
        keys = [
            key for key in keys if (backend["data_dir"] / "blobs" / key).read_bytes()[0] in b"{<"
        ]
    for key in keys:
        harm(backend, key, HARMS[name])
    store = open_store(backend)
    list(store.blobs.add_checksums())  # It must not bless them.
    for key in keys:
        with pytest.raises(LostError, match="damaged"):
            store.blobs.read(key, "It")


def test_what_was_released_gains_checksums_and_counts_for_its_key(released):
    backend, keys = released
    store = open_store(backend)
    list(store.blobs.add_checksums())
    with store.database.reading() as connection:
        described = {blob.key: blob for blob in connection.execute(sa.select(blobs))}

    assert described.keys() == set(keys)
    for key, blob in described.items():
        assert (blob.owner, blob.size_bytes) == (
            digest(KEY.encode()),
            len(store.blobs.read(key, "")),
        )
        harm(backend, key, HARMS["one bit"])
        with pytest.raises(LostError):
            store.blobs.read(key, "It")


def test_blobs_that_cannot_be_read_keep_no_other_from_its_checksum(released):
    backend, _ = released
    store, lacking = open_store(backend), sa.select(blobs.c.key).where(blobs.c.checksum.is_(None))
    store.check()
    with store.database.reading() as connection:
        first = connection.scalar(lacking)
    (path := backend["data_dir"] / "blobs" / first).unlink()
    path.mkdir()

    with pytest.raises(UnavailableError):  # So that it is tried again.
        list(store.blobs.add_checksums())
    with store.database.reading() as connection:
        assert connection.scalars(lacking).all() == [first]


def test_every_route_names_what_is_damaged(server, client):
    backend = {"data_dir": server.log_path.parent / "data"}
    stored = client.post("/v1/datasets", json={"dataset": dataset(400)}).json()["id"]
    job_id = submit(client, quick(save_model=True))
    model_id = result(client, job_id)["model_id"]
    with open_store(backend).database.reading() as connection:
        job = connection.execute(jobs.select().where(jobs.c.id == job_id)).one()
    for key in (stored, model_id, job.result_blob, job.report_blob):
        harm(backend, key, zeroed)

    predict = {"dataset": dataset(5), "model_id": model_id}
    for response, item in (
        (client.post("/v1/selections", json={"dataset": {"id": stored}}), f"Dataset {stored}"),
        (client.post("/v1/jobs", json={"dataset": {"id": stored}}), f"Dataset {stored}"),
        (client.get(f"/v1/models/{model_id}"), f"Model {model_id}"),
        (client.post("/v1/predictions", json=predict), f"Model {model_id}"),
        (client.get(f"/v1/jobs/{job_id}"), f"The result of job {job_id}"),
        (client.get(f"/v1/jobs/{job_id}", headers={"Accept": "text/html"}), "The report of job"),
    ):
        assert (response.status_code, response.json()["code"]) == (500, "blob_damaged")
        assert response.json()["detail"].startswith(item)
    for place in (f"datasets/{stored}", f"models/{model_id}", f"jobs/{job_id}"):
        assert client.delete(f"/v1/{place}").status_code == 204


def test_a_job_whose_input_is_gone_or_damaged_fails_and_says_why(server, client):
    folder = server.log_path.parent / "data/blobs"
    in_the_way = submit(client, endless())
    waiting = {}
    for code in ("blob_missing", "blob_damaged"):
        before = set(folder.iterdir())
        waiting[code] = submit(client, quick())
        [blob] = set(folder.iterdir()) - before
        blob.unlink() if code == "blob_missing" else blob.write_bytes(zeroed(blob.read_bytes()))
    client.delete(f"/v1/jobs/{in_the_way}").raise_for_status()

    for code, job_id in waiting.items():
        error = reached(client, job_id, "failed", "succeeded")["error"]
        assert error["code"] == code
        assert error["detail"].startswith(f"The dataset of job {job_id} is")
