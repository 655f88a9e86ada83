"""Every kind of data that Python can give, through the library and through the client."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import foldwise
from tests.doors.examples import CHURN, QUICK, plain

FORMS = {
    "text": lambda frame: str(CHURN),
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "categories": lambda frame: frame.astype({"contract": "category", "churned": object}),
    "row labels": lambda frame: frame.set_axis(frame.index[::-1] * 3 + 1),
    "polars": lambda frame: pl.read_csv(CHURN),
    "polars categories": lambda frame: pl.read_csv(CHURN).cast({"contract": pl.Categorical}),
    "arrow": lambda frame: pyarrow.csv.read_csv(CHURN),
    "arrow batches": lambda frame: pyarrow.csv.read_csv(CHURN).to_reader(max_chunksize=70),
    "table form": lambda frame: frame.to_dict("split"),
    "records form": lambda frame: {"records": frame.to_dict("records")},
    "list of records": lambda frame: frame.convert_dtypes().to_dict("records"),
}


@pytest.fixture
def frame():
    return pd.read_csv(CHURN)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_files_answer(door, frame, form):
    expected = foldwise.select(CHURN, "churned", **QUICK)
    found = door.select(FORMS[form](frame), "churned", **QUICK)
    assert found == expected
    assert found.predict(FORMS[form](frame)) == expected.predict(CHURN)
    assert frame.equals(pd.read_csv(CHURN))


def test_a_frame_is_not_written_out_to_be_read(frame, monkeypatch):
    for reader in "read_json_dataset", "read_form":
        monkeypatch.delattr(f"foldwise.ingest.request.{reader}")
    monkeypatch.delattr("pyarrow.parquet.ParquetFile")
    assert foldwise.select(frame, "churned", **QUICK).data.rows == len(frame)


def test_arrays_are_the_matrix_form(door):
    x = np.random.default_rng(0).normal(size=(40, 3))
    y, x[0, 0] = x.sum(axis=1) + np.sin(5 * x[:, 1]), np.nan
    expected = foldwise.select({"X": x.tolist(), "y": y.tolist()}, **QUICK)
    found = door.select({"X": x, "y": pd.Series(y)}, **QUICK)
    assert found == expected
    assert found.predict(x) == expected.predict(x.tolist())


def test_a_frame_in_the_matrix_form_keeps_its_names(door, frame):
    found = door.select({"X": frame.drop(columns="churned"), "y": frame["churned"]}, **QUICK)
    expected = foldwise.select(frame, "churned", **QUICK).predict(frame)
    assert found.predict({"X": frame[frame.columns[::-1]]}) == expected


def test_a_named_index_is_read_as_from_parquet(door, frame, tmp_path):
    frame.index = pd.Index(np.random.default_rng(0).permutation(9000)[:400], name="who")
    frame.to_parquet(tmp_path / "frame.parquet")
    expected = foldwise.select(tmp_path / "frame.parquet", "churned", **QUICK)
    assert door.select(frame, "churned", **QUICK) == expected


def test_a_test_set_may_be_a_frame(door, frame):
    options = {"models": QUICK["models"]}
    found = door.select(frame[:300], "churned", test=frame[300:], **options)
    assert (found.estimate.method, np.sum(found.confusion.matrix)) == ("test", 100)
    assert found == door.select(
        frame[:300], "churned", assessment={"dataset": pl.from_pandas(frame[300:])}, **options
    )


def test_options_may_come_from_numpy_pandas_and_an_earlier_result(door, frame):
    models = [{"family": "ridge", "lambdas": np.logspace(0, 2, 3)}]
    found = door.select(
        frame, "churned", models=models, features=frame.columns[:3], seed=np.int64(3)
    )
    assert [candidate.lambda_ for candidate in found.candidates] == [1, 10, 100]
    for spec in dict(found.spec), found.spec.model_dump():
        assert door.select(frame, **spec) == found


def test_unusual_columns_are_read_for_what_they_hold(remote):
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=30)
    x = random.normal(size=(7, 30))
    frame = pd.DataFrame(
        {
            0: x[0].astype(np.float32),
            "mixed": [1, "a", None] * 10,
            "binned": pd.cut(x[1], 3),
            "sparse": pd.arrays.SparseArray(x[2]),
            "money": [Decimal(f"{value:.2f}") for value in x[3]],
            "flag": pd.array([True, False, None] * 10),
            "zoned": days.tz_localize("Europe/Oslo")[random.permutation(30)],
            "period": days.to_period("D")[random.permutation(30)],
            "date": [dt.date(2020, 1, day) for day in random.integers(1, 28, 30)],
            "lists": [[1, 2]] * 30,
            "y": x[4],
        }
    ).set_index(days.rename("day"))
    options = QUICK | {"validation": {"method": "forward", "order_by": "day"}}
    found = foldwise.select(frame, "y", **options)
    kinds = {column["name"]: column["kind"] for column in found.data.columns}
    assert {kinds[name] for name in ("0", "sparse", "money")} == {"numeric"}
    assert {kinds[name] for name in ("mixed", "binned")} == {"categorical"}
    assert {kinds[name] for name in ("zoned", "period", "date", "day")} == {"date"}
    assert any("'lists'" in notice.message for notice in found.notices)
    assert plain(remote.select(frame, "y", **options)) == plain(found)


INFINITE = {"x": [1.5, 2.5, np.inf, 4.5, 3.5, 0.5], "y": [1.5, 2, 3, 4, 5, 6]}


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ("no-such-file.csv", "file_not_found"),
        (CHURN.parent, "unreadable_file"),
        (42, "invalid_dataset"),
        (pd.Series([1, 2]), "invalid_dataset"),
        (pl.LazyFrame({"y": [1]}), "invalid_dataset"),
        ({"X": np.ones((3, 2)), "y": [1, 2]}, "invalid_dataset"),
        ({"records": [{"y": object()}]}, "invalid_dataset"),
        (pd.DataFrame(), "empty_dataset"),
        (pa.table({"x": pa.array([], pa.string()), "y": []}), "empty_dataset"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), "duplicate_column"),
        (pd.DataFrame(INFINITE), "not_finite"),
        (pd.DataFrame(INFINITE).to_dict("split"), "not_finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_cannot_be_read_is_refused(door, data, code):
    with pytest.raises(foldwise.FoldwiseError) as caught:
        door.select(data, "y", **QUICK)
    assert caught.value.code == code


def test_a_dict_of_columns_is_a_frame(door):
    frame = pd.read_csv(CHURN)
    expected = door.select(frame, "churned", **QUICK)
    assert door.select(frame.to_dict("list"), "churned", **QUICK) == expected
