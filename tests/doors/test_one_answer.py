"""HTTP, the client, the library and the command give one answer, to the last digit."""

import json

import pytest

import foldwise
from foldwise import errors
from tests.doors.examples import CHURN, NEW, command, over_http, plain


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
        assert json.loads(saved.read_bytes()) == document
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
