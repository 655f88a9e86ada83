"""Failovers, poolers and options, on real servers."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from foldwise.errors import UnavailableError
from tests.jobs.fixtures import open_store
from tests.jobs.services import HOST, PgBouncer, Postgres
from tests.jobs.work import dataset, quick, result, submit
from tests.server import wait_for
from tests.storage.test_store import MODEL

pytestmark = pytest.mark.slow

IDLE_TIMEOUT = sa.text("SHOW idle_in_transaction_session_timeout")


@pytest.fixture
def bouncer(postgres, request):
    with tempfile.TemporaryDirectory() as folder:
        service = PgBouncer(folder, postgres, **request.param)
        yield service
        service.kill()


@pytest.mark.parametrize(
    "bouncer", [{}, {"pool_mode": "transaction", "default_pool_size": 2}], indirect=True
)
def test_a_server_works_through_pgbouncer(bouncer, shared_backend, start_server):
    backend = shared_backend | {"database_url": bouncer.in_front_of(shared_backend["database_url"])}
    client, store = start_server(**backend).client, open_store(backend)

    def store_and_delete(_):  # Often enough that a driver would prepare its statements.
        place = client.post("/v1/datasets", json={"dataset": dataset(9)}).headers["location"]
        return client.get(place).status_code, client.delete(place).status_code

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(store_and_delete, range(60))) == {(200, 204)}
    assert result(client, submit(client, quick(save_model=True)))["model_id"]
    with store.database.writing() as connection:
        assert connection.scalar(IDLE_TIMEOUT) == "10s"
    store.close()


@pytest.mark.parametrize("bouncer", [{"pool_mode": "transaction"}], indirect=True)
def test_a_frozen_server_is_noticed_behind_a_pooler_that_answers(bouncer, postgres, tmp_path):
    url = bouncer.in_front_of(postgres.new_database())
    store = open_store({"data_dir": tmp_path, "database_url": url})
    store.check()
    with postgres.frozen():
        with pytest.raises(UnavailableError):
            store.check()
        time.sleep(1)
        assert store.hung() == ("database",)
    wait_for(lambda: not store.hung())
    store.check()
    store.close()


def test_a_url_keeps_its_own_options_and_the_idle_timeout(postgres, tmp_path):
    url = postgres.new_database()
    public = open_store({"data_dir": tmp_path, "database_url": url})
    with public.database.writing() as connection:
        connection.execute(sa.text("CREATE SCHEMA apart"))
    apart = open_store(
        {"data_dir": tmp_path, "database_url": f"{url}?options=-csearch_path%3Dapart"}
    )

    apart.put_model("ann", MODEL)
    assert [len(store.list_models("ann", 9).items) for store in (public, apart)] == [0, 1]
    with apart.database.writing() as connection:
        assert connection.scalar(IDLE_TIMEOUT) == "10s"
    public.close()
    apart.close()


def test_a_demoted_server_gives_503_until_it_is_promoted(postgres, shared_backend, start_server):
    client, body = start_server(**shared_backend).client, {"dataset": dataset(9)}
    place = client.post("/v1/datasets", json=body).headers["location"]

    with postgres.demoted():
        for response in (
            client.get("/health/ready"),
            client.post("/v1/datasets", json=body),
            client.post("/v1/jobs", json=quick()),
            client.delete(place),
        ):
            assert (response.status_code, response.json()["code"]) == (503, "database_unavailable")
            assert "read-only" in response.json()["detail"]
        assert client.get(place).status_code == 200

    assert client.get("/health/ready").status_code == 200
    assert client.delete(place).status_code == 204
    assert result(client, submit(client, quick()))


def test_connections_that_stay_read_only_do_not_outlast_the_failover(postgres, tmp_path):
    url = postgres.new_database()
    store = open_store({"data_dir": tmp_path, "database_url": url})
    store.check()
    store.close()
    setting = f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only"

    postgres.execute(f"{setting} = on")
    with pytest.raises(UnavailableError, match="read-only"):
        store.put_model("ann", MODEL)
    assert store.list_models("ann", 1).items == []  # This leaves such a connection in the pool.
    postgres.execute(f"{setting} = off")
    assert store.put_model("ann", MODEL)
    store.close()


def test_of_several_hosts_the_writable_one_is_used(postgres, tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        standby = Postgres(folder)
        try:
            hosts = "&".join(f"host={HOST}:{server.port}" for server in (standby, postgres))
            name = postgres.new_database().rpartition("/")[2]
            standby.execute(f"CREATE DATABASE {name}")
            with standby.demoted():
                url = f"postgresql://foldwise@/{name}?{hosts}"
                store = open_store({"data_dir": tmp_path, "database_url": url})
                assert store.put_model("ann", MODEL)
                store.close()
        finally:
            standby.kill()
