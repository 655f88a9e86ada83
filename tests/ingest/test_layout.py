"""Which lines of a file are its header, its data, empty, or totals."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from tests.ingest.modelling import as_file, linear, predicted, said, selected
from tests.ingest.sending import (
    contents,
    edited_part,
    from_file,
    from_json,
    notices,
    refusal,
    workbook,
    written,
)

FRAME = linear()
CSV = FRAME.to_csv(index=False)
ROWS = [["x", "y"], *FRAME.to_numpy().tolist()]
X, Y = FRAME.sum().round(2)


@pytest.fixture(scope="module")
def clean():
    return selected(FRAME)


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("x\n30\n\n50\n", [30, None, 50]),
        ("x\r\n\r\n30\r\n \r\n\r\n50\r\n\r\n\r\n", [None, 30, None, None, 50]),
        ("x,z\n30,1\n,\n50,1\n,\n", [30, None, 50]),
        ("x;z\n30;1\n\n50;1\n\n", [30, None, 50]),
        ('x,z\n30, "a"\n\n50, "b"', [30, None, 50]),
        ("x\r\r\n30\r\r\n50\r\r\n", [30, 50]),
        ("x,z\n\n30,1\n\n50,1", [30, 50]),
        (workbook([["x", "z"], [30, 1], [], [], [50, 1]]), [30, None, None, 50]),
        (workbook([["x"], [], [30], [50]]), [None, 30, 50]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_row_down_to_the_last_filled_one_has_a_result(clean, content, cells):
    expected = predicted(clean["model"], {"records": [{"x": cell} for cell in cells]})
    assert predicted(clean["model"], content)["values"] == expected["values"]


def test_empty_rows_are_not_fitted_but_keep_their_place():
    weighted = FRAME.assign(w=1 + FRAME.index % 3)
    lines = weighted.to_csv(index=False).splitlines()
    spec = {"weights": "w", "include": ["folds"]}
    whole = selected(weighted, **spec)
    gapped = selected("\n".join([*lines[:4], ",,", "", *lines[4:]]), **spec)
    assert gapped["estimate"] == whole["estimate"]
    assert gapped["folds"] == [*whole["folds"][:3], None, None, *whole["folds"][3:]]
    assert [notice["code"] for notice in gapped["notices"]] == ["empty_rows_skipped"]


def excel_table(function):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write(0, 0, "Read me")
        columns = [{"header": name, "total_function": function} for name in ROWS[0]]
        options = {"data": ROWS[1:], "columns": columns, "total_row": True}
        book.add_worksheet().add_table(0, 0, len(ROWS), 1, options)
    return file.getvalue()


def with_row(frame, row, at=None):
    rows = frame.astype(object).to_numpy().tolist()
    rows.insert(len(rows) if at is None else at, row)
    return pd.DataFrame(rows, columns=frame.columns)


TOTALS = {
    "bare": CSV + f"{X},{Y}\n",
    "rounded": CSV + f"{X:.0f},{Y:.0f}\n",
    "one column": CSV + f",{Y}\n",
    "label among numbers": CSV + f"Summe,{Y}\n",
    "after a gap": CSV + f"\n,\n合計,{Y}\n",
    "beside a mean": CSV + f"{X / 60},{Y}\n",
    "before means": CSV + f"{X},{Y}\n{X / 60},{Y / 60}\n",
    "after means": CSV + f"Mittel,{Y / 60}\nSumme,{Y}\n",
    "thousands": CSV + f'"{X:,}",{Y}\n',
    "first": with_row(FRAME, [X, Y], at=0),
    "parquet": written(with_row(FRAME, [X, Y]).to_parquet),
    "json": {"columns": ROWS[0], "data": [*ROWS[1:], ["Yhteensä", Y]]},
    "xlsx values": workbook([*ROWS, [X, Y]]),
    "xlsx formulas": workbook([*ROWS, [], ["=AVERAGE(A2:A61)", "=SUM($B$2:$B$61)"]]),
    "xlsx table": excel_table("max"),
    "polars": written(pl.DataFrame(FRAME.to_dict("list")).write_excel, column_totals=True),
}


@pytest.mark.parametrize("name", TOTALS)
def test_totals_are_not_data(clean, name):
    reply = selected(TOTALS[name])
    assert reply["estimate"] == clean["estimate"]
    assert reply["data"]["rows_used"] == 60
    assert said(reply, "total_row_dropped")


def test_totals_of_a_long_table_and_of_both_signs():
    long = linear(5000).assign(shop=lambda frame: "s" + (frame.index % 4).astype(str))
    table = from_file(as_file(with_row(long, [*long[["x", "y"]].sum(), "Razem"])))
    assert contents(table) == contents(from_file(as_file(long)))
    for seed in range(10):
        signed = pd.DataFrame(np.random.default_rng(seed).normal(size=(30, 2)).round(2))
        assert from_file(as_file(with_row(signed, signed.sum().round(2).tolist()))).row_count == 30


def test_a_total_of_which_one_row_is_half():
    assert from_file(f"{CSV}1,{Y + 9}\n,{2 * Y + 9}\n".encode()).row_count == 61


def test_json_rows_keep_their_result_even_if_they_are_totals(clean):
    assert len(predicted(clean["model"], TOTALS["json"])["values"]) == 61


def test_data_is_not_taken_for_totals():
    random = np.random.default_rng(0)
    tables = [[[10], [20], [30], [60]], [[2**k, 3**k] for k in range(12)], [[0, 0]] * 9 + [[5, 5]]]
    for rows in 7, 12, 40:
        for _ in range(60):
            draws = random.poisson(0.7, (rows, 3)), random.normal(size=(rows, 3)).round(1)
            tables += [draw.tolist() for draw in draws]
    assert [rows for rows in tables if notices(from_json({"X": rows}))] == []
    running = [[row, f"=SUM($A$2:A{row + 1})"] for row in range(1, 30)]
    assert from_file(workbook([["a", "b"], *running])).row_count == 29


@pytest.mark.parametrize(
    "rows",
    [
        [["", "size", "", "kind"], [1, "a", 1.5, "p"], [2, "b", 2.5, "q"], [3, "c", 3.5, "r"]],
        [["size", "", ""], ["a", 1.5, "p"], ["b", 2.5, "q"], ["c", 3.5, "r"]],
        [["size", "", "", "", "kind"], *[["a", 1, 2, 3, "p"], ["b", 4, 5, 6, "q"]] * 2],
        [["size", "kind", ""], ["a", "p", 1], ["b", "q", 2]],
    ],
)
def test_a_header_that_lacks_names_is_not_a_title(rows):
    text = "\n".join(",".join(map(str, row)) for row in rows)
    for content in text.encode(), workbook(rows):
        assert refusal(from_file, content).code == "unnamed_column"


def test_years_below_a_title_are_names():
    table = from_file(b"Sales,,\ncountry,2019,2020\nFrance,1,2\nSpain,3,4\nItaly,5,6\n")
    assert list(table.positions) == ["country", "2019", "2020"]


@pytest.mark.parametrize(
    ("text", "is_doubted"),
    [
        ("red,small\nblue,large\nred,large\nblue,small\n", True),
        ("red,3,7\nblue,4,1\nred,5,2\n", True),
        ("Ann,1.5,0.25\nBob,4.1,1.5\nCy,5.5,2.25\n", True),
        ("male,age\nmale,30\nfemale,40\nmale,50\n", False),
        ("smoker,region\nsmoker,north\nnever,south\n", False),
        ("country,2019,2020\nFrance,1,2\nSpain,3,4\n", False),
    ],
)
def test_a_missing_header_is_noticed(text, is_doubted):
    assert ("header_like_data" in notices(from_file(text.encode()))) == is_doubted


@pytest.mark.parametrize("first", ["@timestamp", "PAR1", "PAR1_level", "<DATE>"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_first_name_is_not_mistaken_for_a_format(first, separator):
    names = [first, *(f"<column {number}>" for number in range(90))]
    table = from_file(f"{separator.join(names)}\n{separator.join('1' * 91)}".encode())
    assert list(table.positions) == names


@pytest.mark.parametrize(
    "text",
    [
        '<svg xmlns="http://www.w3.org/2000/svg">\n<path d="M0,0"/>\n</svg>',
        '\ufeff<!-- Drawn -->\n<svg>\n<path d="M0,0"/>\n</svg>',
        "<table>\n<tr><td>1</td></tr>\n</table>",
        '<gpx version="1.1">\n<trk/>\n</gpx>',
        "{\\rtf1\\ansi\nword\n}",
    ],
)
def test_markup_is_not_a_table(text):
    assert refusal(from_file, text.encode()).code == "unsupported_file"


def test_a_workbook_whose_zip_headers_disagree_on_the_time():
    content = bytearray(workbook(ROWS))
    content[10] ^= 1
    assert contents(from_file(bytes(content))) == contents(from_file(CSV.encode()))


@pytest.mark.parametrize("saved", [b"", b"<v/>", b"<v></v>", b"<v>0</v>"])
def test_formulas_without_values_are_missing_with_a_notice(saved):
    sheet = workbook([["a", "b"], [1, "=A2*2"], [2, 4], [3, "=A4*2"]])
    table = from_file(edited_part(sheet, b"</f><v>0</v>", b"</f>" + saved))
    assert contents(table)[1] == ("b", "numeric", [None, 4, None])
    assert "2 formulas, such as the one in B2" in notices(table)["formulas_without_values"]


def test_formulas_with_values_are_read():
    sheet = workbook([["a", "b"], [0, "=A2*2"], [3, "=A3*2"]])
    table = from_file(edited_part(sheet, b"A3*2</f><v>0", b"A3*2</f><v>6"))
    assert (table.numbers("b").tolist(), notices(table)) == ([0, 6], {})
