"""Jobs, stored things and patience: against a real server, and scripted ones for its bad days."""

import time
from email.utils import formatdate

import httpx
import pytest

import foldwise
from foldwise import errors
from tests.doors.examples import CHURN, NEW, QUICK, over_http, plain


def jobs(client):
    return client.get("/v1/jobs", params={"limit": 1000}).json()["items"]


def test_long_work_goes_as_a_job_with_the_same_answer(server, client, remote):
    count = len(jobs(client))
    direct = remote.select(CHURN, "churned", **QUICK)
    assert len(jobs(client)) == count
    with foldwise.Client(server.url, job_seconds=0, trust_env=False) as hasty:
        found = hasty.select(CHURN, "churned", **QUICK)
    assert len(jobs(client)) == count + 1
    assert (found, found.predict(NEW)) == (direct, direct.predict(NEW))
    assert "<svg" in found.report()


def test_interrupting_a_selection_cancels_its_job(server, client):
    def interrupt(share):
        raise KeyboardInterrupt

    models = [{"family": "kernel_ridge", "sigmas": list(range(1, 300)), "lambdas": [1]}]
    hasty = foldwise.Client(server.url, job_seconds=0, trust_env=False)
    with hasty, pytest.raises(KeyboardInterrupt):
        hasty.select(CHURN, "churned", models=models, progress=interrupt)
    assert jobs(client)[0]["status"] == "cancelled"


@pytest.mark.parametrize("options", [{}, {"include": [], "save_model": True}])
def test_a_job_can_be_collected_later(remote, options):
    found = remote.result(remote.submit(CHURN, "churned", **QUICK, **options))
    assert found.predict(NEW) == foldwise.select(CHURN, "churned", **QUICK).predict(NEW)


def test_a_job_that_kept_no_model_says_so(remote):
    found = remote.result(remote.submit(CHURN, "churned", include=[], **QUICK))
    with pytest.raises(errors.UnusableError, match="save_model"):
        found.predict(NEW)


def test_stored_datasets_and_models_are_used_by_id(client, remote):
    dataset = {"id": over_http(client, "/v1/datasets", CHURN).json()["id"]}
    found = remote.select(dataset, "churned", save_model=True, **QUICK)
    remote.close()
    assert "<svg" in found.report()
    assert client.get("/v1/models").json()["items"][0]["id"] == found.model_id
    expected = found.predict(NEW)
    assert (
        remote.predict(found.model_id, NEW) == remote.load(found.model_id).predict(NEW) == expected
    )
    with pytest.raises(errors.NotFoundError):
        remote.load("../limits")


def test_the_header_for_patience_must_be_a_number(client):
    refused = client.post("/v1/selections", json={}, headers={"Foldwise-Max-Seconds": "soon"})
    assert refused.json()["code"] == "invalid_parameter"


@pytest.fixture(scope="module")
def reply():
    return plain(foldwise.select(CHURN, "churned", include=["model"], **QUICK))


@pytest.fixture
def pauses(monkeypatch):
    """Time passes only by sleeping."""
    taken = []

    class Clock:
        sleep, time, monotonic = taken.append, time.time, lambda: sum(taken)

    monkeypatch.setattr("foldwise.client.time", Clock)
    return taken


def scripted(*answers, **options):
    """A client whose server gives these answers in turn, and the requests that it was sent."""
    requests = []

    def answer(request):
        requests.append(request)
        if isinstance(given := answers[len(requests) - 1], Exception):
            raise given
        return given

    transport = httpx.MockTransport(answer)
    return foldwise.Client("127.0.0.1:1/under", transport=transport, **options), requests


def problem(status, code, **headers):
    return httpx.Response(status, json={"code": code, "detail": "Why."}, headers=headers)


def busy(retry_after):
    return problem(503, "queue_full", **{"Retry-After": retry_after})


def job(status, **fields):
    return httpx.Response(200, json={"id": "7", "status": status, "progress": 0.5, **fields})


def test_retry_after_is_honoured_as_seconds_or_a_date(reply, pauses):
    date = formatdate(time.time() + 20, usegmt=True)
    answers = busy("3"), busy(date), busy("soon"), httpx.Response(200, json=reply)
    client, requests = scripted(*answers, api_key="key")
    assert client.select(CHURN, "churned").summary == reply["summary"]
    assert pauses == [3, pytest.approx(20, abs=10), 1]
    sent = {(each.url.path, each.headers["authorization"]) for each in requests}
    assert sent == {("/under/v1/selections", "Bearer key")}


def test_a_server_that_stays_busy_is_given_up_on(pauses):
    client, _ = scripted(*[busy("4")] * 3, retry_seconds=10)
    with pytest.raises(errors.UnavailableError) as caught:
        client.select(CHURN, "churned")
    assert (caught.value.code, pauses) == ("queue_full", [4, 4])


@pytest.mark.parametrize("late", [problem(504, "deadline_exceeded"), httpx.Response(504)])
def test_work_past_a_deadline_becomes_a_job_that_outlasts_a_restart(reply, pauses, late):
    outage = httpx.ConnectError("refused"), httpx.Response(502)
    done = job("succeeded", result=reply), httpx.Response(200, html="<p>Report")
    client, requests = scripted(late, busy("1"), job("queued"), job("running"), *outage, *done)
    assert client.select(CHURN, "churned").report() == "<p>Report"
    assert requests[1].headers["idempotency-key"] == requests[2].headers["idempotency-key"]


FAILURE = {"status": 422, "code": "job_keeps_crashing", "detail": "Why.", "errors": []}


@pytest.mark.parametrize(
    ("answer", "kind", "code"),
    [
        (problem(401, "unauthorized"), errors.UnauthorizedError, "unauthorized"),
        (problem(500, "internal_error"), errors.FoldwiseError, "internal_error"),
        (job("failed", error=FAILURE), errors.UnusableError, "job_keeps_crashing"),
        (job("cancelled"), errors.UnusableError, "job_cancelled"),
        (httpx.Response(200, html="<p>Sign in"), errors.FoldwiseError, "unexpected_reply"),
        (httpx.Response(404, json={"detail": "No"}), errors.NotFoundError, "unexpected_reply"),
        (httpx.ConnectError("refused"), errors.UnavailableError, "server_unreachable"),
    ],
)
def test_other_failures_are_raised_at_once(pauses, answer, kind, code):
    with pytest.raises(errors.FoldwiseError) as caught:
        scripted(answer)[0].result("7")
    assert (type(caught.value), caught.value.code, pauses) == (kind, code, [])


def test_a_later_servers_new_keys_do_no_harm(reply):
    later = reply | {"novelty": 1, "selected": reply["selected"] | {"novelty": 2}}
    client, _ = scripted(httpx.Response(200, json=later))
    assert plain(client.select(CHURN, "churned", include=["model"])) == reply
