"""Shared by the tests of storage and of jobs."""

import os
import tempfile
from pathlib import Path

import pytest
from obstore.store import from_url

from foldwise.server.settings import Settings
from foldwise.server.storage.store import Store
from foldwise.server.storage.tables import loose_blobs
from tests.jobs.services import S3, Postgres

__all__ = ["backend", "postgres", "s3", "shared_backend", "store"]


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="needs the `postgres` extra")
    with tempfile.TemporaryDirectory() as folder:  # Only pytest's own user may enter its folders.
        service = Postgres(folder)
        yield service
        service.kill()


@pytest.fixture(scope="session")
def s3():
    with tempfile.TemporaryDirectory() as folder:  # Its sockets need a short path.
        service = S3(folder)
        yield service
        service.kill()


@pytest.fixture
def shared_backend(postgres, s3, monkeypatch):
    """The settings that replicas share: an empty database and an empty bucket."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return {"database_url": postgres.new_database(), "blob_url": s3.new_prefix()}


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def backend(request, tmp_path):
    shared = request.getfixturevalue("shared_backend") if request.param == "postgresql" else {}
    return {"data_dir": tmp_path / "data", **shared}


@pytest.fixture
def store(backend):
    store = open_store(backend)
    yield store
    store.close()


def open_store(backend):
    return Store(Settings(**{"database_url": None, "blob_url": None, **backend}, workers=1))


def blobs_in(backend):
    """The name of everything in the blob store, half-written files included, but its mark."""
    if "blob_url" in backend:
        names = {entry["path"] for entry in from_url(backend["blob_url"]).list().collect()}
    else:
        names = {path.name for path in Path(backend["data_dir"]).glob("blobs/*")}
    return {name for name in names if not name.startswith("store-")}


def sweep_much_later(store):
    with store.database.writing() as connection:
        unexpired = loose_blobs.c.remove_after > store.database.now
        connection.execute(loose_blobs.update().where(unexpired).values(remove_after=1))
    list(store.blobs.sweep())
