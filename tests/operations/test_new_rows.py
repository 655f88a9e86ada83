"""What a prediction accepts, what it says about odd rows, and how it is written."""

import csv
import io
import json

import numpy as np
import pytest

import foldwise
from foldwise import in_process
from foldwise.errors import UnusableError
from foldwise.report.predictions import predictions_csv, predictions_json
from tests.operations.test_evaluations import frame, records, trained
from tests.support import UNASSESSED, codes, plain, predict, ridge

ROW = {"a": 0.5, "b": None, "income": 5100, "plan": "pro"}


@pytest.fixture(scope="module")
def model():
    return trained(frame(0), **UNASSESSED)["model"]


def without(row, name):
    return {key: cell for key, cell in row.items() if key != name}


def test_a_bare_array_of_records_is_a_dataset(model, tmp_path):
    expected = predict({"model": model, "dataset": {"records": [ROW, ROW]}})
    assert predict({"model": model, "dataset": [ROW, ROW]}) == expected
    (file := tmp_path / "rows.json").write_text(json.dumps([ROW, ROW], indent=1))
    (document := tmp_path / "model.json").write_text(json.dumps(model))
    assert foldwise.load(document).predict(file).values == expected["values"]
    with pytest.raises(UnusableError, match="A dataset is"):
        predict({"model": model, "dataset": [[1, 2]]})


def test_a_few_records_may_omit_a_column_that_had_missing_cells(model):
    expected = predict({"model": model, "dataset": [ROW]})
    assert predict({"model": model, "dataset": [without(ROW, "b")]}) == expected
    assert not expected["notices"]
    misnamed = predict({"model": model, "dataset": [without(ROW, "b") | {"bonus": 1}]})
    assert (misnamed["values"], codes(misnamed)) == (expected["values"], {"column_omitted"})
    for dataset, words in [
        ([without(ROW, "a")], "needs a column 'a'"),
        ([without(ROW, "b") | {"B": 1}], "Did you mean 'B'"),
        ([without(ROW, "b")] * 100, "needs a column 'b'"),
    ]:
        with pytest.raises(UnusableError, match=words):
            predict({"model": model, "dataset": dataset})


def test_a_column_that_arrives_all_null_gets_a_notice():
    table = frame(0)
    table.loc[:20, "plan"] = None
    request = {"model": trained(table, **UNASSESSED)["model"]}
    [notice] = predict(request | {"dataset": [ROW | {"plan": None}] * 5})["notices"]
    assert notice["code"] == "empty_column"
    assert notice["message"].startswith("'b' and 'plan': missing in every row")
    assert codes(predict(request | {"dataset": [ROW | {"a": None, "b": 0}]})) == {"unseen_missing"}


def test_unseen_levels_make_one_notice():
    table = frame(0)
    names = [f"c{at}" for at in range(15)]
    model = trained(table.assign(**dict.fromkeys(names, table.plan)), **UNASSESSED)["model"]
    [notice] = predict({"model": model, "dataset": [ROW | dict.fromkeys(names, "new")]})["notices"]
    assert notice["code"] == "unseen_level"
    assert "and 10 more" in notice["message"]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_many_blocks_hold_what_each_row_gets_alone(classes):
    models = [*ridge(1), {"family": "kernel_ridge", "widths": "learned"}]
    table, new = frame(0, 100, classes), frame(1, 70_000, classes)
    found = foldwise.select(table, "y", models=models, ensemble=True, **UNASSESSED)
    options = {} if classes else {"interval": 0.9}
    predicted = in_process.predict(found._chosen().ready, new, options)
    whole = json.loads(b"".join(predictions_json(predicted)))
    assert whole == plain(found.predict(new, **options))

    lines = list(csv.DictReader(io.StringIO(b"".join(predictions_csv(predicted)).decode())))
    written = [line["prediction"] if classes else float(line["prediction"]) for line in lines]
    assert written == whole["labels" if classes else "values"]
    for row in 0, 40_000, 69_999:
        alone = plain(found.predict(records(new[row : row + 1])["dataset"], **options))
        for key in ("scores", "probabilities") if classes else ("values", "low", "high"):
            np.testing.assert_allclose(whole[key][row], alone[key][0], atol=1e-9)


def test_labels_stay_text_in_a_spreadsheet():
    labels = {"p": "=1+1", "q": 'a;=2,"b"', "r": "-3"}
    table = frame(0, classes=3)
    found = foldwise.select(table.assign(y=table.y.map(labels)), "y", models=ridge(1), **UNASSESSED)
    text = b"".join(predictions_csv(in_process.predict(found._chosen().ready, table, {}))).decode()
    header, *lines = csv.reader(io.StringIO(text))
    assert {line[0] for line in lines} == {"'=1+1", 'a;=2,"b"', "-3"}
    assert {len(line) for line in lines} == {len(header)}
    assert all(name[0].isalpha() for name in header)
