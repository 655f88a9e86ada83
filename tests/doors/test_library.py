"""What a result can do, and what the library refuses."""

import json
import pickle

import pytest

import foldwise
from foldwise.report.text import MOST_LINES
from tests.doors.examples import CHURN, NEW, QUICK, over_http, plain
from tests.released.make import HERE
from tests.released.test_released import MODELS, assert_holds
from tests.report.tables import parsed


def test_a_notebook_shows_the_servers_report_in_a_frame(door, client):
    spec = json.dumps({"target": "churned"} | QUICK)
    files = {"dataset": (CHURN.name, CHURN.read_bytes()), "spec": spec}
    page = client.post("/v1/selections", files=files, headers={"Accept": "text/html"}).text
    frame = parsed(door.select(CHURN, "churned", **QUICK)._repr_html_().encode()).iframe
    assert frame["srcdoc"] == page
    assert not frame["sandbox"]


def test_a_result_pickles_with_its_model_and_report(door):
    found = door.select(CHURN, "churned", **QUICK)
    again = pickle.loads(pickle.dumps(found))
    assert (again, again.report(), again.predict(NEW)) == (
        found,
        found.report(),
        found.predict(NEW),
    )


def test_progress_rises_to_one(door):
    shares = []
    door.select(CHURN, "churned", progress=shares.append, **QUICK)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_the_text_fits_a_screen_whatever_the_names_and_notices():
    found = foldwise.select(CHURN, "churned", **QUICK)
    notice = foldwise.fields.notice("some_code", "A name \x1b[2J\nof a column. " * 9)
    crowded = {"notices": [notice] * 50, "finalists": found.finalists * 100, "summary": "x " * 999}
    lines = str(found.model_copy(update=crowded)).split("\n")
    assert len(lines) <= MOST_LINES
    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    assert lines[-1].endswith("more in the JSON and the report: some_code.")
    assert found.summary in " ".join(str(found).split("\n"))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_from_the_first_release_loads(name, tmp_path):
    model, path = MODELS[name], tmp_path / "model.json"
    path.write_text(json.dumps(model["document"]))
    found = foldwise.load(path).predict(HERE / "new.parquet", **model["options"])
    assert_holds(model["predictions"], plain(found))


@pytest.mark.parametrize("text", ["", "null", "[]", "a,b\n1,2\n", '{"format_version": 99}'])
def test_a_file_that_is_no_model_is_named(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(foldwise.FoldwiseError, match=r"^'m\.json' is not a model"):
        foldwise.load("m.json")


def test_a_prediction_is_refused_as_the_server_refuses_it(client):
    found = foldwise.select(CHURN, "churned", include=["model"], **QUICK)
    problem = over_http(client, "/v1/predictions", NEW, model=plain(found.model), interval=0.9)
    with pytest.raises(foldwise.FoldwiseError) as caught:
        found.predict(NEW, interval=0.9)
    assert str(caught.value) == problem.json()["detail"]


@pytest.mark.parametrize(
    ("data", "options", "advice"),
    [(CHURN, {"save_model": True}, r"\.save\("), ({"id": "1"}, {}, r"foldwise\.Client")],
)
def test_what_needs_a_server_says_so(data, options, advice):
    with pytest.raises(foldwise.FoldwiseError, match=advice):
        foldwise.select(data, "churned", **options)


@pytest.mark.parametrize(("value", "code"), [("100", "too_many_cells"), ("x", "invalid_setting")])
def test_a_servers_limits_can_be_set_here_too(monkeypatch, value, code):
    monkeypatch.setenv("FOLDWISE_MAX_CELLS", value)
    with pytest.raises(foldwise.FoldwiseError, match="FOLDWISE_MAX_CELLS") as caught:
        foldwise.select(CHURN, "churned")
    assert caught.value.code == code
