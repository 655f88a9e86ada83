"""Replacing keys, and what several keys may take from each other."""

import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from foldwise.errors import TooLargeError, UnusableError
from foldwise.server.api.keyring import Keyring
from foldwise.server.jobs.records import JobRecords
from foldwise.server.keys import digest
from foldwise.server.settings import Settings
from tests.jobs import test_leases as queue
from tests.jobs.fixtures import open_store
from tests.jobs.work import dataset, endless, quick, reached, read, result, submit
from tests.released.make import HERE, KEY
from tests.server import Server, wait_for
from tests.storage.test_store import table

KINDS = ("datasets", "models", "jobs")


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize("key", ["plain", "dGVzdA==", "id:secret", "ann@example.org", "a b", "#é"])
def test_a_bare_key_is_owned_by_its_digest_whatever_is_in_it(key):
    assert Keyring(Settings(api_keys=f"other, {key}")).owner(key.encode()) == digest(key.encode())


@pytest.mark.parametrize(
    "keys", ["@owner:secret", "secret@owner:", "secret@owner:a b", "secret,secret@owner:ann"]
)
def test_a_malformed_entry_is_refused_without_quoting_it(keys, tmp_path):
    (tmp_path / "keys").write_text(keys)
    with pytest.raises(ValidationError, match="entry") as in_variable:
        Settings(api_keys=keys)
    with pytest.raises(UnusableError, match="API_KEYS_FILE: entry") as in_file:
        Keyring(Settings(api_keys_file=tmp_path / "keys"))
    assert "secret" not in f"{in_variable.value} {in_file.value}"


def test_a_comment_is_no_part_of_any_key(tmp_path):
    (tmp_path / "keys").write_text("# a, b\none # ann, c\nt#o@owner:bob\t# bob\nthree,# d\n")
    keyring = Keyring(Settings(api_keys_file=tmp_path / "keys"))
    owners = [keyring.owner(key) for key in (b"one", b"t#o", b"three")]
    assert owners == [digest(b"one"), "bob", digest(b"three")]
    assert not any(map(keyring.owner, (b"b", b"c", b"# d", b"one # ann")))


def test_only_several_owners_get_a_quota_by_default(tmp_path):
    for keys, is_limited in {
        "": False,
        "a": False,
        "a@owner:x,b@owner:x": False,
        "a,b": True,
    }.items():
        usage = open_store({"data_dir": tmp_path, "api_keys": keys}).quota.usage("x")
        assert (usage.max_stored_bytes is not None) == is_limited


def test_racing_writers_cannot_pass_a_quota(backend):
    store = open_store(backend | {"max_stored_bytes": 100_000})

    def try_to_store(_):
        try:
            return store.put_dataset("ann", table(1900)).id
        except TooLargeError:
            return None

    with ThreadPoolExecutor(8) as threads:
        kept = list(filter(None, threads.map(try_to_store, range(8))))
    assert len(kept) == 3
    assert store.put_dataset("bob", table(1900))
    store.delete_dataset("ann", kept[0])
    assert try_to_store(0)
    store.close()


def test_a_quota_counts_jobs_and_whatever_they_keep_alive(store):
    def held():
        return store.quota.usage("ann").stored_bytes

    stored = store.put_dataset("ann", table(1000))
    job_id = queue.submit(store, stored.id, bytes(5000))
    store.delete_dataset("ann", stored.id)
    assert held() == stored.size_bytes + 5000 + len("{}")
    queue.succeed(store, queue.Leases(store, 60).claim(), bytes(7000))
    assert held() == 7000
    JobRecords(store, 60).delete("ann", job_id)
    assert held() == 0


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A server on what 0.1.0 stored, and its file of keys."""
    folder = tmp_path_factory.mktemp("shared")
    with tarfile.open(HERE / "data.tar.gz") as archive:
        archive.extractall(folder / "data", filter="data")
    (file := folder / "keys").write_text(KEY)
    settings = {"job_retention_seconds": 1e10, "max_stored_bytes": 10**6, "api_keys": "ann,bob,cy"}
    with Server(folder, api_keys_file=file, **settings) as server:
        yield server, file


def test_a_key_is_replaced_and_withdrawn_on_a_running_server(shared):
    server, file = shared

    def seen_by(key):
        replies = [server.client.get(f"/v1/{kind}", headers=bearer(key)) for kind in KINDS]
        return [[item["id"] for item in reply.json().get("items", [])] for reply in replies]

    def status(key):
        return server.client.get("/v1/usage", headers=bearer(key)).status_code

    stored = seen_by(KEY)
    owner = server.client.get("/v1/usage", headers=bearer(KEY)).json()["owner"]
    assert all(stored)

    file.write_text(f"# billing\n{KEY}\nnew@owner:{owner}\n")
    wait_for(lambda: status(KEY) == status("new") == 200)
    assert seen_by("new") == seen_by(KEY) == stored

    file.write_text(f"new@owner:{owner}")
    wait_for(lambda: status(KEY) == 401)
    assert seen_by("new") == stored
    assert {status(guess) for guess in (owner, f"new@owner:{owner}", "#")} == {401}

    file.unlink()
    wait_for(lambda: any("stay as they were" in entry["message"] for entry in server.log()))
    assert status("new") == 200
    file.write_text("")
    wait_for(lambda: status("new") == 401)


def test_one_keys_long_jobs_do_not_hold_up_anothers(shared):
    client = shared[0].client
    client.headers.update(bearer("ann"))
    long = [submit(client, endless()) for _ in range(3)]
    reached(client, long[0], "running")

    client.headers.update(bearer("bob"))
    assert result(client, submit(client, quick(models=[{"family": "ridge"}])))

    client.headers.update(bearer("ann"))
    assert [read(client, job)["status"] for job in long] == ["running", "queued", "queued"]
    for job_id in reversed(long):
        client.delete(f"/v1/jobs/{job_id}").raise_for_status()


def test_a_key_at_its_quota_is_refused_on_every_route_and_keeps_started_work(shared):
    client = shared[0].client
    client.headers.update(bearer("cy"))
    stored = client.post("/v1/datasets", json={"dataset": dataset(24_000)}).json()["id"]
    ridge = {"models": [{"family": "ridge", "lambdas": [1]}], "assessment": {"method": "none"}}
    large = ridge | {"dataset": {"id": stored}, "include": ["predictions"]}
    in_the_way = submit(client, endless() | {"dataset": {"id": stored}})
    started, late = submit(client, large), submit(client, large)
    client.delete(f"/v1/jobs/{in_the_way}").raise_for_status()

    assert result(client, started)
    assert reached(client, late, "failed", "succeeded")["error"]["code"] == "quota_exceeded"
    for path, body in {
        "/v1/datasets": {"dataset": dataset(10)},
        "/v1/jobs": large,
        "/v1/selections": quick(save_model=True, **ridge),
    }.items():
        response = client.post(path, json=body)
        assert (response.status_code, response.json()["code"]) == (413, "quota_exceeded")
    client.delete(f"/v1/jobs/{started}").raise_for_status()
    assert client.post("/v1/datasets", json={"dataset": dataset(10)}).status_code == 201
