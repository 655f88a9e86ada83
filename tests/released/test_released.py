"""What 0.1.0 stored still opens, and what it answered still stands. See make.py."""

import json
import tarfile

import pytest

import foldwise
from tests.jobs import work
from tests.released.make import HERE, KEY, REQUESTS, post
from tests.server import Server

REPLIES, MODELS, STORED = (
    json.loads((HERE / f"{name}.json").read_text()) for name in ("replies", "models", "stored")
)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(HERE / "data.tar.gz") as archive:
        archive.extractall(folder / "data", filter="data")
    with Server(folder, api_keys=KEY, job_retention_seconds=1e10) as server:
        server.client.headers["Authorization"] = f"Bearer {KEY}"
        yield server.client


def differences(old, new, place=""):
    """Keys and notices may be added, and sentences reworded. The rest must hold."""
    key = place.rpartition("/")[2]
    if key == "notices":
        lost = {notice["code"] for notice in old} - {notice["code"] for notice in new}
        yield from (f"{place}: {code} is lost" for code in lost)
    elif key == "summary":
        yield from [] if new else [f"{place} is empty"]
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from (f"{place}/{name} is lost" for name in old.keys() - new.keys())
        for name in old.keys() & new.keys():
            yield from differences(old[name], new[name], f"{place}/{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif new != (pytest.approx(old, rel=1e-7, abs=1e-9) if isinstance(old, float) else old):
        yield f"{place} was {old!r:.80}, and is {new!r:.80}"


def assert_holds(old, new):
    assert sorted(differences(old, new)) == []


def test_the_comparison_allows_additions_and_nothing_else():
    old = {"a": [1.0, None], "summary": "Old.", "notices": [{"code": "x"}]}
    assert_holds(old, old | {"b": 1, "summary": "New.", "notices": [{"code": "y"}, {"code": "x"}]})
    for change in {"a": [1.000001, None]}, {"a": [1.0]}, {"a": [1.0, 0]}, {"notices": []}:
        assert len(list(differences(old, old | change))) == 1
    assert len(list(differences(old, {}))) == 3


@pytest.mark.parametrize("name", REPLIES)
def test_a_request_that_names_its_models_keeps_its_reply(client, name):
    assert_holds(REPLIES[name], post(client, *REQUESTS[name]))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_it_did(client, name):
    model = MODELS[name]
    downloaded = client.get(f"/v1/models/{model['id']}").raise_for_status().json()
    for given in {"model_id": model["id"]}, {"model": model["document"]}, {"model": downloaded}:
        found = post(client, "/v1/predictions", given | model["options"], "new.parquet")
        assert_holds(model["predictions"], found)


def test_models_are_listed(client):
    listed = {model["id"] for model in client.get("/v1/models").json()["items"]}
    saved_by_job = STORED["finished_job"]["result"]["model_id"]
    assert listed == {saved_by_job, *(model["id"] for model in MODELS.values())}


def test_a_dataset_gives_the_answer_that_it_gave(client):
    dataset, selection = STORED["dataset"], STORED["selection"]
    assert_holds(dataset, client.get(f"/v1/datasets/{dataset['id']}").json())
    assert_holds(selection["reply"], work.selection(client, selection["request"]))


@pytest.mark.parametrize("name", ["finished_job", "queued_job"])
def test_a_job_has_its_result_and_its_report(client, name):
    job = STORED[name]
    assert_holds(job["result"], work.result(client, job["id"]))
    report = client.get(f"/v1/jobs/{job['id']}", headers={"Accept": "text/html"})
    assert report.headers["content-type"].startswith("text/html")


def test_the_client_reads_a_finished_job(client):
    job = STORED["finished_job"]
    with foldwise.Client(str(client.base_url), KEY, trust_env=False) as remote:
        found = remote.result(job["id"])
        assert found.summary in " ".join(str(found).split("\n"))
        assert "<svg" in found.report()
    assert_holds(job["result"] | {"model": None}, found.model_dump() | {"model": None})
    predicted = found.predict(HERE / "new.parquet", **MODELS["ridge"]["options"])
    assert_holds(MODELS["ridge"]["predictions"], predicted.model_dump())
