"""Columns that are not what they seem: ids, blanks, codes for missing, labels and groups."""

import numpy as np
import pandas as pd
import pytest

import foldwise
from tests.ingest.modelling import features, linear, predicted, said, selected
from tests.ingest.sending import refusal, written
from tests.support import codes, ridge

FRAME = linear()
COUNT = np.arange(1, 61)
WITH_GAPS = 1000 + np.random.default_rng(0).integers(1, 400, 60).cumsum()
NOISE = FRAME.assign(y=np.random.default_rng(1).normal(size=60).round(2))
SORTED = NOISE.sort_values("y", ignore_index=True)


@pytest.mark.parametrize("name", ["id", "PassengerId", "order_no", "#", "Lfd", "X"])
@pytest.mark.parametrize("numbers", [COUNT, WITH_GAPS])
@pytest.mark.parametrize("frame", [SORTED, SORTED[::-1]])
def test_the_numbering_of_a_sorted_file_is_left_out(frame, numbers, name):
    reply = selected(frame.assign(**{name: numbers}))
    assert reply["estimate"] == selected(frame)["estimate"]
    assert repr(name) in said(reply, "column_dropped")


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_the_numbering_of_a_file_sorted_by_class_is_left_out(labels):
    frame = FRAME.assign(flower=COUNT, y=np.repeat(list(labels), 60 // len(labels)))
    assert features(selected(frame)) == ["x"]


def test_ids_and_an_index_are_left_out_in_any_order():
    ids = np.random.default_rng(0).permutation(WITH_GAPS)
    assert features(selected(FRAME.assign(customer_id=ids))) == ["x"]
    indexed = FRAME.set_axis(pd.Index(ids, name="ticket"))
    assert features(selected(written(indexed.to_parquet))) == ["x"]
    assert foldwise.select(indexed, "y", models=ridge(1)).data.columns == [
        {"name": "x", "kind": "numeric"}
    ]


def test_an_id_that_the_request_names_is_used():
    frame = SORTED.assign(id=COUNT)
    assert features(selected(frame, features=["id", "x"])) == ["x", "id"]
    assert "id" in features(selected(frame, validation={"method": "forward", "order_by": "id"}))
    assert "'features'" in refusal(selected, frame[["id", "y"]]).detail


@pytest.mark.parametrize(
    ("name", "values", "target"),
    [
        ("dose", COUNT, COUNT > 30),
        ("week_no", COUNT, 0.1 * COUNT + NOISE["y"]),
        ("strength", COUNT, 0.1 * COUNT + NOISE["y"]),
        ("strength", COUNT, 10 * COUNT + NOISE["y"]),
        ("strength", COUNT, np.sqrt(COUNT)),
        ("income", WITH_GAPS, 0.2 * WITH_GAPS),
        ("income", WITH_GAPS, WITH_GAPS > 6000),
        ("cost_per_patient", WITH_GAPS[::-1], NOISE["y"]),
    ],
)
def test_an_ordered_quantity_stays(name, values, target):
    assert name in features(selected(FRAME.assign(**{name: values, "y": target})))


@pytest.mark.parametrize("spec", [{}, {"categorical": ["note"]}])
def test_an_empty_column_is_left_out_and_not_demanded(spec):
    reply = selected(FRAME.assign(note=None), **spec)
    assert "'note'" in said(reply, "column_dropped")
    with_text, without = (predicted(reply["model"], new) for new in ("x,note\n40,late", "x\n40"))
    assert with_text == without


def coded(code, column="x", frame=FRAME):
    return frame.astype(object).assign(
        **{column: frame[column].astype(object).mask(COUNT < 6, code)}
    )


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("code", [-999, -9999, -99.9])
def test_a_negative_code_among_positive_numbers_is_missing(code, column):
    reply, blank = selected(coded(code, column)), selected(coded(None, column))
    assert reply["estimate"] == blank["estimate"]
    assert f"'{column}' holds {code} in 5 rows" in said(reply, "sentinel_as_missing")
    new = f"x\n{code if column == 'x' else 'NA'}"
    assert predicted(reply["model"], new) == predicted(blank["model"], "x\nNA")
    kept = selected(coded(code, column), missing={column: []})
    assert kept["estimate"] != blank["estimate"]
    assert "sentinel_as_missing" not in codes(kept)


@pytest.mark.parametrize(("code", "shift"), [(999, 0), (99999, 0), (-1, 0), (-999, -45)])
def test_a_likely_code_is_named(code, shift):
    reply = selected(coded(code, frame=FRAME.assign(x=FRAME["x"] + shift)))
    assert f'"missing": {{"x": [{code}]}}' in said(reply, "sentinel_suspected")


@pytest.mark.parametrize("x", [COUNT + 39, COUNT * 5 + 699, COUNT // 2 - 1, COUNT % 3 - 1])
def test_a_value_that_belongs_is_no_code(x):
    assert not {"sentinel_suspected", "sentinel_as_missing"} & codes(selected(FRAME.assign(x=x)))


@pytest.mark.parametrize(
    ("code", "missing"), [(0, {"x": [0]}), ("999.0", ["999"]), ("-", ["-"]), ("None", ["none"])]
)
def test_declared_values_are_missing_in_training_and_after(code, missing):
    reply, blank = selected(coded(code), missing=missing), selected(coded(None))
    assert reply["estimate"] == blank["estimate"]
    assert predicted(reply["model"], f"x\n{code}") == predicted(blank["model"], "x\nNA")
    tested = selected(coded(code), coded(code, frame=linear(seed=1)), missing=missing)
    assert (
        tested["estimate"] == selected(coded(None), coded(None, frame=linear(seed=1)))["estimate"]
    )


def test_a_declared_level_is_missing_and_a_declared_word_is_no_level():
    frame = FRAME.assign(
        kind=np.resize(["a", "b", "unknown"], 60), n=np.resize([1, "x", "x", 2, "x"], 60)
    )
    model = selected(frame, missing=["unknown", "x"])["model"]
    assert [column["name"] for column in model["numeric"]] == ["x", "n"]
    assert model["categorical"][0]["levels"] == ["a", "b", None]
    assert predicted(model, "x,n,kind\n40,x,unknown") == predicted(model, "x,n,kind\n40,,")
    assert refusal(selected, frame, missing={"knd": [1]}).code == "unknown_column"


def test_false_and_zero_are_one_class():
    is_high = (FRAME["y"] > 13).astype(int)
    mixed = FRAME.assign(y=np.where(COUNT % 2, is_high, is_high.map({0: "False", 1: "TRUE"})))
    clean = FRAME.assign(y=is_high)
    assert selected(mixed)["confusion"] == selected(clean)["confusion"]
    as_words = FRAME.assign(y=is_high > 0)
    tested = selected(as_words, clean, positive_label=0)
    assert (
        tested["confusion"]["matrix"]
        == selected(clean, clean, positive_label=0)["confusion"]["matrix"]
    )


@pytest.mark.parametrize(
    ("labels", "are_similar"),
    [
        (["low", ">50K", ">50K."], True),
        (["part-time", "part time", "none"], True),
        (["café", "cafe", "tea"], True),
        (["yes", "Y", "no"], True),
        (["A+", "A-", "A"], False),
        (["C", "C++", "C#"], False),
        (["<5", ">5", "1-2", "12+"], False),
    ],
)
def test_labels_that_look_alike_are_named(labels, are_similar):
    for column in "x", "y":
        reply = selected(FRAME.assign(**{column: np.resize(labels, 60)}))
        assert ("similar_labels" in codes(reply)) == are_similar


def repeated_measures(name, ids, effect=1.0):
    random = np.random.default_rng(0)
    frame = linear(180)
    return frame.assign(
        **{name: np.repeat(ids, 10)}, y=frame["y"] + effect * np.repeat(random.normal(size=18), 10)
    )


@pytest.mark.parametrize(
    "frame",
    [
        repeated_measures("Subject", 300 + np.arange(18)).sample(frac=1, random_state=0),
        repeated_measures("patient_id", [f"P{n}" for n in range(18)]),
        repeated_measures("Proband", 7 * np.arange(18), effect=5),
    ],
)
def test_a_likely_group_column_is_named(frame):
    name = frame.columns[-1]
    assert f'"group_by": "{name}"' in said(selected(frame), "groups_suspected")
    assert "groups_suspected" not in codes(selected(frame, validation={"group_by": name}))


def test_a_quantity_or_groups_that_do_not_differ_are_not_named():
    steps = repeated_measures("setting", np.arange(18), effect=0)
    for frame in (
        steps.assign(y=steps["y"] + steps["setting"]),
        steps.rename(columns={"setting": "id"}),
    ):
        assert "groups_suspected" not in codes(selected(frame))


def test_the_row_that_holds_most_of_the_error_is_named():
    wild = FRAME.assign(y=FRAME["y"] + 12 * (FRAME.index == 17))
    assert said(selected(wild), "row_dominates_error").startswith("Row 17 (counting from 0) holds")
    tested = selected(linear(seed=1), wild)
    assert said(tested, "row_dominates_error").startswith("Row 17 of the test set")
    for frame in *(linear(seed=seed) for seed in range(5)), FRAME.assign(y=2 * FRAME["x"]):
        assert "row_dominates_error" not in codes(selected(frame, models=ridge(0)))
