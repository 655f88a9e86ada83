"""A report and its text say what they were made from, through every door."""

import pytest

import foldwise
from tests.report.tables import AS_HTML, RIDGE, parsed, table, texts, write_csv
from tests.server import wait_for

OPTIONS = {"target": "y", "ignore": ["b"], "models": RIDGE}


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "<i>säles & co.csv", table())


def posted(client, route, name, file, headers=None):
    files, fields = {"dataset": (name, file.read_bytes())}, {"target": "y", "ignore": "b"}
    return client.post(route, files=files, data=fields | {"effort": "quick"}, headers=headers)


def test_python_names_the_file_and_the_columns_left_out(file, server):
    with foldwise.Client(server.url, trust_env=False) as client:
        for found in foldwise.select(file, **OPTIONS), client.select(file, **OPTIONS):
            assert found.data.left_out == ["b"]
            said = " ".join(str(found).split())
            assert (
                f"'y' from 2 features, learned on 60 rows of '{file.name}'. Left out: 'b'." in said
            )
            assert texts(parsed(found.report()), "header p bdi") == [file.name, "b"]


@pytest.mark.parametrize(("sent", "shown"), [("/home/ann/q1.csv", ["q1.csv"]), ("blob", [])])
def test_an_upload_is_named_without_its_folders(client, file, sent, shown):
    page = parsed(posted(client, "/v1/selections", sent, file, AS_HTML).text)
    assert texts(page, "header p bdi") == [*shown, "b"]


def test_a_job_keeps_the_name_and_a_retry_may_change_it(client, file):
    once = {"Idempotency-Key": "named-twice"}
    job = posted(client, "/v1/jobs", "first.csv", file, once).headers["location"]
    assert posted(client, "/v1/jobs", "second.csv", file, once).headers["location"] == job
    wait_for(lambda: client.get(job).json()["status"] == "succeeded")
    assert texts(parsed(client.get(job, headers=AS_HTML).text), "header p bdi")[0] == "first.csv"


def test_a_column_with_another_job_is_not_left_out():
    data = [[2000 + at // 12, 1 + at % 12, f"n{at}", 1, at % 12 + at / 7] for at in range(72)]
    dataset = {"columns": ["year", "month", "note", "w", "y"], "data": data}
    assert foldwise.select(dataset, "y", weights="w", effort="quick").data.left_out == ["note"]
