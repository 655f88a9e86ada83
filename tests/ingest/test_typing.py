"""The typing rule, and columns read as categories."""

from datetime import date, timedelta

import numpy as np
import pytest

from foldwise.data.table import level_key
from foldwise.ingest.spellings import read_word, read_words
from tests.ingest.sending import column_of, contents, from_file, from_json, pointer, refusal

DAY = (date(2024, 1, 31) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ([1, "2.5", " 3 ", "+4", ".5", "1e-05", "007"], "numeric", [1, 2.5, 3, 4, 0.5, 1e-5, 7]),
        ([True, False, "TRUE", "False"], "numeric", [1, 0, 1, 0]),
        ([1, None, "", " ", "NA", "N/A", "NaN", "?", "#N/A"], "numeric", [1] + [None] * 8),
        ([None, "NA"], "numeric", [None, None]),
        (["1,234.5", "12,345", 7], "numeric", [1234.5, 12345, 7]),
        (["1.234,5", "0,25", "1 000"], "numeric", [1234.5, 0.25, 1000]),
        (["$1,200.50", "-$3", "($4.00)", "−5"], "numeric", [1200.5, -3, -4, -5]),
        (["12.3%", "7 %"], "numeric", [0.123, 0.07]),
        (["2024-01-31", "2024-01-31T12:00:00Z", "NA"], "date", [DAY, DAY + 0.5, None]),
        (["2024-01-31T06:00+06:00", "2024/1/31 6:00 PM"], "date", [DAY, DAY + 0.75]),
        (["31/01/2024", "01/02/2024"], "date", [DAY, DAY + 1]),
        (["1/31/24", "2/1/24"], "date", [DAY, DAY + 1]),
        (["01.02.2024", "2024-02", "Feb 2024"], "date", [DAY + 1] * 3),
        (["31 Jan 2024", "January 31st, 2024", "31-JAN-24", "31JAN2024"], "date", [DAY] * 4),
        (["a", "NA", None, "None", "Na"], "categorical", ["a", None, None, "None", "Na"]),
        (["a", "b", 1, "2", "c"], "categorical", ["a", "b", 1, "2", "c"]),
        (["1.2.10", "10-20", "T"], "categorical", ["1.2.10", "10-20", "T"]),
    ],
)
def test_a_column_takes_the_kind_of_its_cells(cells, kind, expected):
    assert contents(column_of(*cells)) == [("c", kind, expected)]


@pytest.mark.parametrize(
    ("cells", "code", "row"),
    [
        ([1, 2, "oops", 4], "stray_text", 2),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "stray_text", 1),
        ([1, 2, "inf"], "not_finite", 2),
        ([1, "1e999"], "not_finite", 1),
        ([1, 10**400], "not_finite", 1),
        ([5, "1,234"], "ambiguous_number", 1),
        (["01/01/2024", "01/02/2024"], "ambiguous_date", 1),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "mixed_spellings", 2),
        ([2.5, "1,5"], "mixed_spellings", 1),
        (["$5", "€5"], "mixed_spellings", 1),
    ],
)
def test_a_fault_is_raised_only_when_the_column_is_used_as_typed(cells, code, row):
    table = column_of(*cells)
    assert not np.isinf(table.values).any()
    for error in refusal(table.numbers, "c"), refusal(table.labels, "c", as_written=False):
        assert (error.code, pointer(error)) == (code, f"/dataset/data/{row}/0")
        assert f"Row {row} " in error.detail
        assert f"'c': '{str(cells[row])[:20]}" in error.detail
    assert len(table.labels("c", as_written=True).levels) == len(cells)
    assert len(table.labels("c", as_written=False, strict=False).levels) == len(cells)


def test_measurements_among_many_unknown_markers_are_not_levels():
    assert refusal(column_of(*range(30), *["-"] * 70).numbers, "c").code == "stray_text"


def test_a_categorical_column_is_not_numbers():
    error = refusal(column_of(None, 3, "high", "low").numbers, "c")
    assert (error.code, pointer(error)) == ("not_numeric", "/dataset/data/2/0")


@pytest.mark.parametrize(
    ("dataset", "name", "expected"),
    [
        ({"records": [{"a/b": 1}, {"a/b": 2}, {"a/b": "x"}]}, "a/b", "/dataset/records/2/a~1b"),
        ({"X": [[0, 1], [0, 2], [0, "x"]], "y": [1, 2, 3]}, "x1", "/dataset/X/2/1"),
        ({"X": [[0], [0], [0]], "y": [1, "x", 3]}, "y", "/dataset/y/1"),
    ],
)
def test_a_cell_is_pointed_at_in_its_own_form(dataset, name, expected):
    assert pointer(refusal(from_json(dataset).numbers, name)) == expected


def test_as_written_keeps_markers_zeros_and_case():
    table = from_file(b"code,region\n007,NA\n7,EU\n1.10,eu\n1.1,\nNA,EU\n")
    assert table.labels("code", as_written=True).levels == (1.1, "1.10", "007", 7, "NA")
    assert table.labels("code", as_written=False).levels == (1.1, 7)
    regions = table.labels("region", as_written=True)
    assert regions.levels == ("EU", "eu", "NA")
    assert regions.codes.tolist() == [2, 0, 1, -1, 0]
    assert regions.lookalikes == (("EU", "eu"),)


def test_lookalikes_merge_under_the_usual_spelling():
    labels = column_of("yes ", "Yes", "no", "Yes", "YES").labels("c", as_written=False)
    assert labels.levels == ("no", "Yes")
    assert labels.codes.tolist() == [1, 1, 0, 1, 1]
    assert labels.lookalikes == (("YES", "Yes", "yes "),)


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize(
    "levels",
    [(False, True), (2, 10), (0.5, 1), ("2", "10"), ("0.0", "1.50"), ("false", "true"), ("a", "B")],
)
def test_labels_keep_their_json_type_and_are_sorted(levels, as_written):
    assert repr(column_of(*levels[::-1]).labels("c", as_written=as_written).levels) == repr(levels)


def test_labels_from_text_files_take_their_natural_type():
    table = from_file(b"flag,count,grade\nTRUE,1.0,1\nFALSE,2.0,A\ntrue,2.0,B\n")
    levels = [table.labels(name, as_written=False).levels for name in table.positions]
    assert repr(levels) == repr([(False, True), (1, 2), ("1", "A", "B")])


def test_large_ids_stay_apart():
    ids = (2**53, 2**53 + 1, 2**63 + 1, 2**63 + 2, 10**30 + 1)
    for table in column_of(*ids), from_file("\n".join(map(str, ["c", *ids])).encode()):
        assert table.labels("c", as_written=False).levels == ids
        assert table.numbers("c").tolist() == [float(number) for number in ids]


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize(
    "labels", [(1, 1.0, "1", "1.0", " 1"), (True, "TRUE", "true"), (1e-7, "0.0000001"), (0, -0.0)]
)
def test_a_level_has_one_key_in_every_form(labels, as_written):
    assert len({level_key(label, as_written=as_written) for label in labels}) == 1


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize("cell", ["007", "1.50", "12E3", "1e-05", "TRUE", "5%", "2024-01-31", "-0"])
def test_a_level_matches_when_it_comes_alone(cell, as_written):
    def keys(table):
        levels = table.labels("c", as_written=as_written, strict=False).levels
        return {level_key(level, as_written=as_written) for level in levels}

    training = keys(from_file(f"c\nx\ny\n{cell}\n".encode())) - {"x", "y"}
    assert keys(from_file(f"c\n{cell}\n".encode())) == keys(column_of(cell)) == training


def test_many_words_are_read_as_each_would_be_alone():
    days = [date(1960, 1, 1) + timedelta(37 * step) for step in range(300)]
    odd = [
        "NA",
        "null",
        "True",
        "May 2024",
        "Mon, 5 Feb 2024",
        "id7",
        "nan",
        " 5",
        "é",
        True,
        2**70,
    ]
    words = [*map(str, days), *(f"{day}T01:02:03.456" for day in days), *odd]
    for more in [], ["2023-02-29"]:
        expected = [read_word(word) for word in words + more]
        np.testing.assert_array_equal(read_words(words + more), expected)


def test_a_misspelt_column_gets_a_suggestion():
    error = refusal(from_file(b"Age,AHD\n1,2\n").column, "ahd", "/target")
    assert "Did you mean 'AHD'?" in error.detail
