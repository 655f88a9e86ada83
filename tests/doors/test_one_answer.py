"""HTTP, the client, the library and the command give one answer, to the last digit."""

import json

import pandas as pd
import pytest

import foldwise
from foldwise import errors
from tests.doors.examples import CHURN, NEW, QUICK, command, over_http, plain


@pytest.mark.parametrize(("target", "interval"), [("churned", None), ("logins", 0.9)])
def test_every_door_selects_and_predicts_alike(client, remote, tmp_path, target, interval):
    expected = over_http(client, "/v1/selections", CHURN, target=target, include=["model"]).json()
    document, expected["model"], expected["spec"]["include"] = expected["model"], None, []
    predicted = over_http(
        client, "/v1/predictions", CHURN, model=document, interval=interval
    ).json()

    saved = tmp_path / "model.json"
    for door in foldwise, remote:
        found = door.select(CHURN, target=target)
        assert plain(found) == expected
        assert plain(found.predict(CHURN, interval=interval)) == predicted
        found.save(saved)
        kept = json.loads(saved.read_bytes())
        assert kept["created_at"]
        assert kept | {"created_at": None} == document
        assert plain(foldwise.load(saved).predict(CHURN, interval=interval)) == predicted
        saved.unlink()

    printed = command("select", CHURN, "--target", target, "--model", saved, "--json").stdout
    assert json.loads(printed) == expected
    printed = command(
        "predict", saved, CHURN, "--spec", json.dumps({"interval": interval}), "--json"
    )
    assert json.loads(printed.stdout) == predicted


@pytest.mark.parametrize(
    ("file", "spec", "kind"),
    [
        (CHURN, {"target": "churnd"}, errors.UnusableError),
        (CHURN, {"target": "churned", "metrik": "f1"}, errors.UnusableError),
        (CHURN, {"target": "churned", "validation": {"folds": 1}}, errors.UnusableError),
        (NEW.parents[1] / "docs" / "report.png", {"target": "y"}, errors.UnsupportedFormatError),
    ],
)
def test_every_door_refuses_alike(client, remote, file, spec, kind):
    problem = over_http(client, "/v1/selections", file, **spec).json()
    for door in foldwise, remote:
        with pytest.raises(foldwise.FoldwiseError) as caught:
            door.select(file, **spec)
        error = caught.value
        assert (type(error), error.code, error.message) == (
            kind,
            problem["code"],
            problem["detail"],
        )
        assert [vars(place) for place in error.places] == problem["errors"]

    refused = command("select", file, "--spec", json.dumps(spec))
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr == f"foldwise: {problem['detail']} [{problem['code']}]\n"


def test_http_answers_in_the_commands_text_and_csv(client, tmp_path):
    def accepting(media_type, route, file, **spec):
        files = {"dataset": (file.name, file.read_bytes()), "spec": json.dumps(spec)}
        response = client.post(route, files=files, headers={"Accept": media_type})
        assert response.headers["content-type"] == f"{media_type}; charset=utf-8"
        return response.text

    saved, spec = tmp_path / "model.json", {"target": "churned", **QUICK}
    printed = command("select", CHURN, "--spec", json.dumps(spec), "--model", saved).stdout
    assert accepting("text/plain", "/v1/selections", CHURN, **spec) == printed
    model = json.loads(saved.read_bytes())
    printed = command("predict", saved, NEW).stdout
    assert accepting("text/csv", "/v1/predictions", NEW, model=model) == printed


def test_every_door_evaluates_alike(client, remote, tmp_path):
    found = remote.select(CHURN, target="churned", save_model=True, **QUICK)
    expected = over_http(client, "/v1/evaluations", CHURN, model_ids=[found.model_id]).json()
    assert plain(remote.evaluate(found.model_id, CHURN)) == expected

    found.save(saved := tmp_path / "model.json")
    expected["models"][0]["model_id"] = "this"
    assert plain(found.evaluate(CHURN)) == expected
    assert command("evaluate", saved, CHURN).stdout == f"{found.evaluate(CHURN)}\n"
    expected["models"][0]["model_id"] = str(saved)
    assert json.loads(command("evaluate", saved, CHURN, "--json").stdout) == expected

    worse = foldwise.select(CHURN, target="churned", features=["age"], **QUICK)
    assert worse.evaluate(CHURN, against=found).comparisons[0].better == "other"


def test_the_client_predicts_records_as_the_library_does(remote):
    found = remote.select(CHURN, target="churned", save_model=True, **QUICK)
    records = pd.read_csv(NEW).to_dict("records")
    for data in records[:1], records, {"records": records[1:2]}:
        assert plain(remote.predict(found.model_id, data)) == plain(found.predict(data))
