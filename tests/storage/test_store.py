import os

import numpy as np
import pytest

from foldwise.data.table import Column, Table
from foldwise.errors import NotFoundError, UnavailableError, UnusableError
from foldwise.server.storage import backends
from foldwise.server.storage.quota import LEAST_CHARGE
from tests.jobs.fixtures import blobs_in, open_store, sweep_much_later

MODEL = b'{"task": "regression", "target": "a\\u0000\'; --"}'


def table(rows=5):
    columns = (Column("x", "numeric"), Column("日本語\0", "date"))
    return Table(columns, np.random.default_rng(rows).normal(size=(rows, 2)))


def test_what_is_stored_comes_back_after_reopening(store, backend):
    described = store.put_dataset("ann", table())
    model_id = store.put_model("ann", MODEL)
    store.close()

    np.testing.assert_array_equal(store.load_dataset("ann", described.id).values, table().values)
    assert store.describe_dataset("ann", described.id) == described
    assert [tuple(c.values()) for c in described.columns] == [
        ("x", "numeric"),
        ("日本語\0", "date"),
    ]
    assert store.load_model("ann", model_id) == MODEL
    assert [model.target for model in store.list_models("ann", 10).items] == ["a\0'; --"]


def test_an_owner_sees_nothing_of_another(store):
    dataset_id = store.put_dataset("ann", table()).id
    model_id = store.put_model("ann", MODEL)

    assert store.list_datasets("bob", 10).items == store.list_models("bob", 10).items == []
    for call in (store.load_dataset, store.describe_dataset, store.delete_dataset):
        with pytest.raises(NotFoundError):
            call("bob", dataset_id)
    for call in (store.load_model, store.delete_model):
        with pytest.raises(NotFoundError):
            call("bob", model_id)
    assert store.load_model("ann", model_id) == MODEL


def test_text_that_is_no_id_is_not_found(store):
    for text in ("", "../foldwise.sqlite", "\0", "\ud800", "a" * 40, "a" * 10**6):
        with pytest.raises(NotFoundError, match=r"^.{,200}$"):
            store.load_dataset("ann", text)


def test_pages_skip_and_repeat_nothing_while_the_list_changes(store):
    ids = [store.put_dataset("ann", table()).id for _ in range(4)]
    first = store.list_datasets("ann", 2)
    store.put_dataset("ann", table())
    store.delete_dataset("ann", first.next)
    second = store.list_datasets("ann", 2, first.next)

    assert [entry.id for entry in first.items + second.items] == ids[::-1]
    assert second.next is None


def test_delete_removes_the_bytes_but_not_from_under_a_reader(store, backend):
    dataset_id = store.put_dataset("ann", table(10_000)).id
    model_id = store.put_model("ann", MODEL)
    in_use = store.load_dataset("ann", dataset_id)
    store.delete_dataset("ann", dataset_id)
    store.delete_model("ann", model_id)

    assert blobs_in(backend) == set()
    np.testing.assert_array_equal(in_use.values, table(10_000).values)


def test_the_sweep_removes_orphans_and_nothing_else(store, backend):
    kept = store.put_dataset("ann", table()).id
    writer = store.blobs.written("ann", b"its writer is about to die")
    orphan = writer.__enter__()

    list(store.blobs.sweep())
    assert blobs_in(backend) == {kept, orphan}  # For all the sweep knows, the writer is alive.
    sweep_much_later(store)
    assert blobs_in(backend) == {kept}
    with pytest.raises(UnavailableError), store.database.writing() as connection:
        store.blobs.keep(connection, orphan)  # If it was, it cannot record what is gone.


def test_the_wrong_database_sweeps_nothing(tmp_path):
    folder = {"blob_url": (tmp_path / "my blobs").as_uri()}
    right, wrong = (open_store({"data_dir": tmp_path / name, **folder}) for name in "ab")
    model_id = right.put_model("ann", MODEL)
    sweep_much_later(wrong)
    assert (tmp_path / "my blobs" / model_id).read_bytes() == MODEL


def test_a_blob_and_its_name_are_synced_before_its_record_exists(tmp_path, monkeypatch):
    store = open_store({"data_dir": tmp_path})
    synced = {}

    def fsync(descriptor):
        synced[os.fstat(descriptor).st_ino] = len(store.list_datasets("ann", 1).items)

    monkeypatch.setattr(os, "fsync", fsync)
    blob = tmp_path / "blobs" / store.put_dataset("ann", table()).id
    assert synced == {
        path.stat().st_ino: 0 for path in (*blob.parent.iterdir(), blob.parent, tmp_path)
    }


def test_a_write_that_fails_is_an_outage_and_leaves_nothing(tmp_path, monkeypatch):
    store = open_store({"data_dir": tmp_path})
    store.put_model("ann", MODEL)

    def fail_on_files(path):
        if path.is_file():
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(backends, "_sync", fail_on_files)
    with pytest.raises(UnavailableError, match="full"):
        store.put_dataset("ann", table())
    assert store.list_datasets("ann", 1).items == []
    assert len(blobs_in({"data_dir": tmp_path})) == 1
    assert store.quota.usage("ann").stored_bytes == LEAST_CHARGE


def test_a_folder_is_mapped_not_read(tmp_path):
    store = open_store({"data_dir": tmp_path})
    dataset_id = store.put_dataset("ann", table()).id
    loaded = store.load_dataset("ann", dataset_id)
    with (tmp_path / "blobs" / dataset_id).open("r+b") as file:
        file.seek(-8, os.SEEK_END)
        file.write(np.float64(42).tobytes())
    assert loaded.values[-1, -1] == 42


@pytest.mark.parametrize(
    "setting",
    [
        {"database_url": "sqlite://"},
        {"database_url": "sqlite:///:memory:"},
        {"database_url": "mysql://ann:secret@127.0.0.1/db"},
        {"blob_url": "memory:///"},
        {"blob_url": "some/folder"},
    ],
)
def test_a_place_that_would_lose_data_is_refused_by_name(setting):
    [name] = setting
    with pytest.raises(UnusableError, match=name.upper()) as raised:
        open_store(setting)
    assert "secret" not in str(raised.value)


def test_a_data_folder_that_cannot_be_made_is_an_outage(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError):
        open_store({"data_dir": tmp_path / "file/data"}).list_datasets("ann", 1)
