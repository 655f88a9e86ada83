import re

import pytest

from foldwise.report.media import HTML, prefers
from foldwise.server.jobs import execution
from tests.report.tables import AS_HTML, AWKWARD, RIDGE, dots, figure, parsed, table, texts
from tests.server import wait_for

BODY = {"dataset": table(target=AWKWARD[0]), "target": AWKWARD[0], "models": RIDGE}


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        (None, False),
        ("*/*", False),
        ("text/html", True),
        ("TEXT/HTML; charset=utf-8", True),
        ("text/html, */*", True),
        ("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", True),
        ("application/json, text/html", False),
        ("application/json;q=0.5, text/html;level=1;q=0.6", True),
        ("text/html;q=0.5, */*", False),
        ("text/html;q=0", False),
        (";;,q=,", False),
    ],
)
def test_html_must_be_asked_for(accept, expected):
    assert prefers(accept, HTML) is expected


@pytest.mark.parametrize("route", ["selections", "learning-curves", "bias-variance"])
def test_a_page_is_self_contained_and_may_run_nothing(client, route):
    reply = client.post(f"/v1/{route}", json=BODY, headers=AS_HTML)
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    assert reply.headers["vary"] == "Accept"
    page = parsed(reply.text)
    for policy in (
        reply.headers["content-security-policy"],
        page.select_one("[http-equiv]")["content"],
    ):
        assert policy.startswith("default-src 'none'")
        assert "script-src" not in policy
    assert not re.search(r"<script|src=|url\(|@import|://", reply.text)
    assert texts(page, "h1 bdi") == AWKWARD[:1]


def test_a_learning_curve_plots_its_points(client):
    points = client.post("/v1/learning-curves", json=BODY).json()["points"]
    page = parsed(client.post("/v1/learning-curves", json=BODY, headers=AS_HTML).text)
    sizes, scores = dots(figure(page, "Learning curve"), ".c1 circle")
    assert sizes == pytest.approx([point["train_size"] for point in points], abs=0.1)
    assert scores == pytest.approx([point["training_score"] for point in points], abs=0.02)
    assert len(page.select("th[scope=row]")) == len(points)


def test_bias_and_variance_mark_the_least_total(client):
    body = BODY | {"models": [{"family": "ridge", "lambdas": [1, 2, 4, 8]}]}
    candidates = client.post("/v1/bias-variance", json=body).json()["candidates"]
    total, strength = min((c["bias_squared"] + c["variance"], c["lambda"]) for c in candidates)
    page = parsed(client.post("/v1/bias-variance", json=body, headers=AS_HTML).text)
    x, y = dots(figure(page, "Bias and variance"), ".ring circle")
    assert [*x, *y] == pytest.approx([strength, total], abs=0.02)


def test_an_error_stays_a_problem_document(client):
    reply = client.post("/v1/selections", json=BODY | {"target": "nothing"}, headers=AS_HTML)
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")


def test_a_report_names_the_model_that_it_saved(client):
    reply = client.post("/v1/selections", json=BODY | {"save_model": True}, headers=AS_HTML)
    model_id = texts(parsed(reply.text), "#record code")[0]
    assert client.delete(f"/v1/models/{model_id}").status_code == 204


def test_a_finished_job_has_the_same_report_for_its_owner_alone(start_server):
    client = start_server(api_keys="first-key-of-many-letters,second-key-of-many-letters").client
    client.headers["Authorization"] = "Bearer first-key-of-many-letters"
    job = client.post("/v1/jobs", json=BODY).headers["location"]
    wait_for(lambda: client.get(job).json()["status"] == "succeeded")
    stored, direct = (
        client.get(job, headers=AS_HTML),
        client.post("/v1/selections", json=BODY, headers=AS_HTML),
    )
    assert stored.text == direct.text
    assert stored.headers["content-security-policy"] == direct.headers["content-security-policy"]
    stranger = AS_HTML | {"Authorization": "Bearer second-key-of-many-letters"}
    assert client.get(job, headers=stranger).status_code == 404


def test_a_job_without_a_result_answers_in_json(client):
    job = client.post(
        "/v1/jobs", json=BODY | {"dataset": table(2000, target=AWKWARD[0]), "models": None}
    )
    client.post(f"{job.headers['location']}/cancel")
    assert client.get(job.headers["location"], headers=AS_HTML).json()["status"] == "cancelled"
    client.delete(job.headers["location"])


def test_a_fault_in_a_jobs_report_is_logged_and_spares_its_result(monkeypatch, caplog):
    monkeypatch.setattr(execution, "report_on", lambda *_: 1 / 0)
    assert execution._report(None) is None
    assert caplog.messages == ["report failed"]


def test_the_upload_page_learns_columns_without_storing_the_file(client):
    before = client.get("/v1/datasets").json()
    reply = client.post("/columns", files={"dataset": "a;b;日本語\n1;0;y\n2;1;n\n3;1;y\n".encode()})
    assert reply.json() == [
        {"name": "a", "kind": "numeric", "two_classes": None},
        {"name": "b", "kind": "numeric", "two_classes": [0, 1]},
        {"name": "日本語", "kind": "categorical", "two_classes": ["n", "y"]},
    ]
    assert client.get("/v1/datasets").json() == before
