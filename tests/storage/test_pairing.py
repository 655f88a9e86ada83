"""A blob store that is not the database's own is an outage, and costs nothing."""

import re

import pytest
from obstore.store import from_url

from foldwise.errors import UnavailableError
from foldwise.server.storage import disk
from foldwise.server.storage.integrity import LostError
from tests.jobs.fixtures import blobs_in, open_store
from tests.storage.test_damage import released  # noqa: F401
from tests.storage.test_store import MODEL


@pytest.fixture
def elsewhere(backend, tmp_path):
    """The same database, with another blob store."""
    (tmp_path / "unmounted").mkdir()
    url = f"{backend['blob_url']}-typo" if "blob_url" in backend else None
    settings = backend | {"blob_url": url or (tmp_path / "unmounted").as_uri()}
    yield settings, (store := open_store(settings))
    store.close()


def refusal(call, *arguments):
    with pytest.raises(UnavailableError, match="FOLDWISE_BLOB_URL") as raised:
        call(*arguments)
    return raised.value.detail


def test_nothing_is_read_written_or_forgotten_in_the_wrong_store(store, backend, elsewhere):
    settings, wrong = elsewhere
    wrong.check()  # While nothing is stored any will do, and that must not vouch for it later.
    kept, deleted = (store.put_model("ann", MODEL) for _ in range(2))

    refusal(wrong.check)
    refusal(wrong.load_model, "ann", kept)
    refusal(wrong.put_model, "ann", MODEL)
    wrong.delete_model("ann", deleted)
    refusal(list, wrong.blobs.sweep())

    list(store.blobs.sweep())
    assert (blobs_in(backend), blobs_in(settings)) == ({kept}, set())


def test_a_store_that_is_lost_is_replaced_as_the_error_says(store, elsewhere):
    settings, new = elsewhere
    lost = store.put_model("ann", MODEL)
    [mark] = re.findall(r"store-\w+", refusal(new.check))
    from_url(settings["blob_url"]).put(mark, b"")

    assert new.load_model("ann", new.put_model("ann", MODEL)) == MODEL
    with pytest.raises(LostError, match="gone"):
        new.load_model("ann", lost)


@pytest.mark.parametrize("is_full", [False, True])
def test_a_released_store_is_known_by_its_blobs(released, tmp_path, monkeypatch, is_full):  # noqa: F811
    backend, keys = released
    if is_full:
        monkeypatch.setattr(disk, "room", lambda folder: 0)
    (tmp_path / "blobs" / max(keys)).unlink()
    wrong = open_store(backend | {"blob_url": (tmp_path / "unmounted").as_uri()})
    refusal(wrong.blobs.read, min(keys), "It")

    with pytest.raises(LostError, match="gone"):
        open_store(backend).blobs.read(max(keys), "It")
    refusal(wrong.blobs.read, min(keys), "It")
