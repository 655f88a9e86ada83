import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from foldwise.errors import UnavailableError, UnusableError
from foldwise.server.app import create_app
from foldwise.server.settings import Settings
from foldwise.server.storage import migrations, tables
from foldwise.server.storage.quota import LEAST_CHARGE
from foldwise.server.storage.schema import VERSION_TABLE
from tests.jobs.fixtures import blobs_in, open_store
from tests.jobs.test_leases import submit
from tests.storage.test_store import MODEL

SCRIPTS = ScriptDirectory(Path(migrations.__file__).parent)


@contextmanager
def directly(backend):
    backend["data_dir"].mkdir(exist_ok=True)
    url = backend.get("database_url", f"sqlite:///{backend['data_dir']}/foldwise.sqlite")
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def insert(connection, table, **row):
    connection.execute(sa.table(table, *map(sa.column, row)).insert().values(row))


def note_as_alembic_does(connection, *revisions):
    connection.execute(sa.text("CREATE TABLE alembic_version (version_num VARCHAR(32))"))
    for revision in revisions:
        insert(connection, "alembic_version", version_num=revision)


def noted_by_alembic(backend):
    with directly(backend) as connection:
        return set(connection.scalars(sa.text("SELECT version_num FROM alembic_version")))


def test_migrations_build_exactly_the_tables(store):
    assert SCRIPTS.get_heads() == [tables.REVISION]
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_an_early_database_is_recognised_and_its_blobs_are_counted(backend, store, revision):
    dataset_id = "a" * 40
    with directly(backend) as connection:
        with Operations.context(MigrationContext.configure(connection)):
            for script in reversed(list(SCRIPTS.walk_revisions("base", revision))):
                script.module.upgrade()
        note_as_alembic_does(connection, revision, "ae1027a6acf")
        row = {"owner": "ann", "created_at": 1}
        columns = {"column_count": 1, "columns": '[{"name": "a", "kind": "numeric"}]'}
        insert(connection, "datasets", id=dataset_id, size_bytes=9000, rows=7, **row, **columns)
        row |= dict.fromkeys(["progress", "attempt", "worker_deaths", "lapsed_leases"], 0)
        queued = {"status": "queued", "available_at": 1, "dataset_blob": dataset_id}
        done = {"status": "succeeded", "dataset_blob": "long gone", "result_blob": "r"}
        insert(connection, "jobs", id="b" * 40, test_blob="t", **row, **queued)
        done |= {"idempotency_key": "once", "fingerprint": "of the form that was stored then"}
        insert(connection, "jobs", id="c" * 40, **row, **done)

    described = store.describe_dataset("ann", dataset_id)
    assert (described.rows, described.notices) == (7, [])
    assert store.quota.usage("ann").stored_bytes == 9000 + 2 * LEAST_CHARGE
    assert submit(store, key="once") == "c" * 40
    [ours] = noted_by_alembic(backend) - {"ae1027a6acf"}
    assert ours > tables.REVISION  # Which is how 0.1.0 knows to leave it alone.


@pytest.mark.parametrize("theirs", [["ae1027a6acf"], ["0001"], ["1", "2"], []])
def test_another_applications_alembic_table_is_neither_read_nor_changed(backend, store, theirs):
    with directly(backend) as connection:
        note_as_alembic_does(connection, *theirs)
    model_id = store.put_model("ann", MODEL)
    reopened = open_store(backend)
    assert reopened.load_model("ann", model_id) == MODEL
    reopened.close()
    assert noted_by_alembic(backend) == set(theirs)


def test_another_applications_table_of_the_same_name_is_named(backend, store):
    with directly(backend) as connection:
        connection.execute(sa.text("CREATE TABLE jobs (title TEXT)"))
    with pytest.raises(UnavailableError, match="table named jobs"):
        store.check()


def test_stores_that_start_together_migrate_once(backend):
    together = threading.Barrier(8)

    def start(_):
        store = open_store(backend)
        together.wait()
        model_id = store.put_model("ann", MODEL)
        store.close()
        return model_id

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(start, range(8))) == blobs_in(backend)


def test_a_database_from_a_later_version_is_left_alone(store, backend):
    with store.database.writing() as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    later = open_store(backend)
    with pytest.raises(UnavailableError, match="newer Foldwise"):
        later.check()
    later.close()


def test_an_old_sqlite_stops_the_server_from_starting(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(UnusableError, match=r"SQLite 3\.35 or later.* has 3\.34\.1"):
        create_app(Settings(data_dir=tmp_path, database_url=None))
