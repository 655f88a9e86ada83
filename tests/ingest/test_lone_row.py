"""The short way to read one row gives what the usual reader does, or gives way to it."""

import json

import numpy as np
import pandas as pd
import pytest

from foldwise.ingest.lone_row import RowReader, read_lone_row
from foldwise.model.document import ModelDocument
from foldwise.model.ready import ReadyModel
from foldwise.planning.new_rows import new_features
from foldwise.schemas.predictions import PredictionSpec
from tests.operations.test_evaluations import frame, trained
from tests.support import UNASSESSED, read

USUAL = {"a": 0.5, "b": None, "income": 5100, "plan": "pro", "flag": True, "code": 2}
USUAL |= {"born": "1990-05-17", "fee": 12.5, "share": None}
CELLS = [None, 0, -1, 1, 2, 2.0, 2.5, 1e9, 1e300, 2**60, 10**400, True, False, "", "NA", "Na", "1"]
CELLS += ["2", "02", "1,5", "$3", "x", " PRO", "true", "2001-02-03T04:05:06+02:00", "01/02/2003"]
CELLS += ["13/02/2003", "Jan-20", "1991 Q3", "?"]


def awkward_frame(classes=0):
    random = np.random.default_rng(0)
    born = pd.Timestamp("1970-01-01") + pd.to_timedelta(random.integers(9000, size=120), "D")
    return frame(0, 120, classes).assign(
        flag=lambda own: own.a > 0,
        code=[2, "Na", "x", None, "true", "y", "z", "w"] * 15,
        born=born.astype(str),
        fee=[f"${own}" for own in random.integers(50, size=120)],
        share=[f"{own}%" if own else None for own in random.integers(20, size=120)],
    )


def awkward_rows(seed, count):
    random = np.random.default_rng(seed)
    for _ in range(count):
        row = dict(USUAL)
        for name in random.choice([*USUAL, "extra", "B"], random.integers(3)).tolist():
            row[name] = CELLS[random.integers(len(CELLS))]
            if random.random() < 0.2:
                del row[name]
        yield row


@pytest.mark.parametrize(
    "spec", [{}, {"missing": {"a": [-1], "fee": [0]}}, {"categorical": ["code", "flag"]}]
)
def test_it_gives_the_usual_features_or_none(spec):
    document = trained(awkward_frame(), **spec, **UNASSESSED)["model"]
    model, taken = ReadyModel(ModelDocument.model_validate(document)), 0
    reader = RowReader(model.document)
    for row in awkward_rows(len(spec), 1500):
        request = {"model_id": "m", "dataset": [row]}
        lone = read_lone_row(json.dumps(request).encode())
        if lone and (ours := reader.features(lone.row, is_record=True)):
            table = read(request, PredictionSpec).dataset
            _, usual, notices = new_features(model, table, np.arange(1))
            np.testing.assert_array_equal(ours.values, usual.values[:, usual.numeric], str(row))
            np.testing.assert_array_equal(ours.codes, usual.codes, str(row))
            assert not [*table.notices, *notices], row
            taken += 1
    assert 500 < taken < 1400


@pytest.mark.parametrize(
    ("dataset", "row"),
    [
        ('{"X": [[1, "a:b"]]}', {"x0": 1, "x1": "a:b"}),
        ('{"columns": ["a"], "data": [[1]], "index": [7]}', {"a": 1}),
        ('[{"a": 1, "a": 2}]', None),
        ('{"columns": ["a", "a"], "data": [[1, 2]]}', None),
        ('{"columns": ["a"], "data": [[1, 2]]}', None),
        ('{"X": [[1]], "records": [{"a": 1}]}', None),
        ('[{"a": 1, "a": 2, "b": "\\u003a"}]', None),
        ('[{"a": [1]}]', None),
        ('[{"a": 1}, {"a": 2}]', None),
        ("[{}]", None),
        ('[{"a": 1}], "intervall": 0.9', None),
    ],
)
def test_only_a_sound_request_for_one_row_is_taken(dataset, row):
    lone = read_lone_row(f'{{"model_id": "m", "dataset": {dataset}}}'.encode())
    assert (lone and lone.row) == row
