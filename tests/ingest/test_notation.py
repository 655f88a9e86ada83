"""Units, durations, decimal marks and encodings: in a table, and from a model to new rows."""

import io
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from foldwise.ingest.spellings import read_word, read_words
from foldwise.ingest.stored_table import dump_table, load_table
from tests.ingest.modelling import as_file, linear, predicted, selected
from tests.ingest.sending import (
    as_form,
    column_of,
    contents,
    from_file,
    notices,
    read,
    refusal,
    written,
)

FRAME = linear()
UNITS = ["{} kr", "kr. {}", "USD {}", "{}EUR", "R$ {}", "₩{}", "{} zł", "{} mm", "{}kg", "{} °C"]
UNITS += ["{} m²", "{} km/h", "{} µg/L", "{} sq ft", "${}/hr", "{} years", "{}°"]


def spelled_as(pattern, frame=FRAME):
    return frame.assign(x=frame["x"].map(pattern.format))


def values(model, *cells):
    return predicted(model, {"records": [{"x": cell} for cell in cells]})["values"]


def parquet(columns, **options):
    return written(lambda file: pq.write_table(pa.table(columns), file, **options))


@pytest.mark.parametrize("pattern", UNITS)
def test_a_unit_does_not_change_the_result(pattern):
    clean, reply = selected(FRAME), selected(spelled_as(pattern))
    assert reply["estimate"] == clean["estimate"]
    expected = values(clean["model"], 40, -5)
    assert values(reply["model"], pattern.format(40), pattern.format(-5)) == expected
    assert values(reply["model"], 40, -5) == expected


def test_many_amounts_are_read_as_each_would_be_alone():
    words = [own.format(n) for own in [*UNITS, "PT{}S", "P{}DT1H", "Plan {}"] for n in range(30)]
    expected = [list(read_word(word)[:1]) for word in [*words, "Inf"]]
    assert read_words([*words, "Inf"])[:, :1].tolist() == expected


def test_plurals_and_case_are_one_unit():
    assert column_of("1 year", "2 years", "3 Years").numbers("c").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "cells",
    [
        ["Plan 1", "Plan 2", "Q3"],
        ["1st", "2nd", "3rd"],
        ["1. Single", "2. Married"],
        ["1 day", "1 week", "2 weeks", "1 month"] * 5,
        ["< 1 year", "1 year", "2 years", "3 years", "10+ years"] * 5,
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABCDEF"],
        [f"{day} {month}" for day in range(1, 20) for month in ("May", "June")],
        ["inf", "sup"],
    ],
)
def test_labels_with_numbers_in_them_stay_labels(cells):
    assert contents(column_of(*cells)) == [("c", "categorical", cells)]


@pytest.mark.parametrize(
    ("usual", "odd", "code", "named"),
    [
        ("{} kr", "41 USD", "mixed_spellings", ["'kr'", "'41 USD'"]),
        ("{} mm", "4 cm", "mixed_spellings", ["'mm'", "'4 cm'"]),
        ("{}k", "950", "mixed_spellings", ["'k'", "'950'"]),
        ("{}%", "38.5", "mixed_spellings", ["'%'", "'38.5'"]),
        ("{}", "41.2%", "mixed_spellings", ["'41.2%'"]),
        ("{}", "4O", "stray_text", ["'4O'"]),
        ("{} mm", "broken", "stray_text", ["'broken'"]),
        ("{}", "-Infinity", "not_finite", ["'-Infinity'"]),
    ],
)
def test_an_odd_cell_is_named(usual, odd, code, named):
    frame = spelled_as(usual)
    frame.loc[7, "x"] = odd
    error = refusal(selected, frame)
    assert error.code == code
    assert all(part in error.detail for part in ["Row 8 ", "'x'", "'ignore'", *named])


def test_zero_and_a_currency_need_no_sign():
    assert column_of("5%", 0, "7%").numbers("c").tolist() == [0.05, 0, 0.07]
    assert column_of("5 kr", 6, "7 kr").numbers("c").tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("trained", "cell", "named"),
    [
        ("${}", "¥40", ["'$'", "'¥'"]),
        ("{} mm", "4 cm", ["'mm'", "'cm'"]),
        ("{}%", 38.5, ["'%'", "'38.5'"]),
        ("{}", "38.5%", ["'%'", "bare numbers"]),
        ("{}", "5k", ["'k'", "bare numbers"]),
    ],
)
def test_another_unit_than_the_models_is_refused(trained, cell, named):
    error = refusal(values, selected(spelled_as(trained))["model"], cell)
    assert error.code == "wrong_unit"
    assert all(part in error.detail for part in named)


def test_text_where_the_model_needs_numbers():
    error = refusal(values, selected(spelled_as("{} mm"))["model"], "4 mm", "long", "short")
    assert (error.code, error.detail.split(" is ")[0][-6:]) == ("not_numeric", "'long'")


def test_shares_and_percentages_are_interchangeable():
    for frame in spelled_as("{}%"), FRAME.assign(x=FRAME["x"] / 100):
        model = selected(frame)["model"]
        assert values(model, "40%") == values(model, 0.4)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_test_set_is_held_to_the_training_units(column):
    train, test = (FRAME.assign(**{column: sign + FRAME[column].astype(str)}) for sign in "$€")
    assert refusal(selected, train, test).code == "wrong_unit"


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y"])
def test_a_model_remembers_its_date_order(order):
    days = pd.date_range("2024-01-01", periods=60)
    frame = FRAME.assign(x=days.strftime(order))
    model = selected(frame)["model"]
    assert values(model, date(2024, 2, 5).strftime(order)) == values(model, "2024-02-05")
    march = pd.date_range("2024-03-01", periods=10)
    alike, iso = (selected(frame, FRAME[:10].assign(x=x)) for x in (march.strftime(order), march))
    assert alike["estimate"] == iso["estimate"]


def test_a_refusal_of_new_rows_advises_only_what_the_route_takes():
    model = selected(FRAME.assign(x=pd.date_range("2024-01-01", periods=60)))["model"]
    error = refusal(values, model, "05/02/2024")
    assert error.code == "ambiguous_date"
    assert error.detail.endswith("Write dates as 2024-01-31.")


@pytest.mark.parametrize(
    ("mark", "new", "number"),
    [
        (",", "x;z\n1.234;a", 1234),
        (",", "x;z\n1,234;a", 1.234),
        (",", 'x,z\n"1,234",a', 1.234),
        (",", "x\n1.230", 1230),
        (",", {"records": [{"x": "1.234"}]}, 1234),
        (",", {"records": [{"x": "1,234"}]}, 1.234),
        (",", {"records": [{"x": 1.234}]}, 1.234),
        (",", "x,z\n1.234,a", 1.234),
        (",", "x\n1.25", 1.25),
        (".", "x;z\n1.234;a", 1.234),
        (".", {"records": [{"x": "1,234"}]}, 1234),
        (".", "x;z\n1.234;1,5", 1234),
    ],
)
def test_a_model_remembers_its_decimal_mark(mark, new, number):
    frame = FRAME.assign(x=FRAME["x"] * 50 + 0.25)
    model = selected(frame.to_csv(index=False, sep=";", decimal=mark))["model"]
    assert predicted(model, new)["values"] == values(model, number)


def test_whole_numbers_teach_no_decimal_mark():
    model = selected(FRAME.assign(x=FRAME["x"].astype(int)))["model"]
    assert refusal(values, model, "1,234").code == "ambiguous_number"


WAITS = [timedelta(minutes=90), timedelta(hours=25, seconds=1), None, timedelta(0)]


def waits_in_excel():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write(0, 0, "x")
        sheet.write_column(1, 0, [wait and wait / timedelta(1) for wait in WAITS[:3]], style)
        sheet.write(4, 0, 0, style)
    return file.getvalue()


DURATIONS = {
    **{own: parquet({"x": pa.array(WAITS, pa.duration(own))}) for own in ("s", "ms", "us", "ns")},
    "xlsx": waits_in_excel(),
    "pandas csv": as_file(pd.DataFrame({"x": WAITS})),
    "pandas json": pd.DataFrame({"x": WAITS}).to_json(orient="split", date_format="iso").encode(),
    "clock": b"x\n1:30:00\n25:00:01\nNA\n0:00:00",
}


@pytest.mark.parametrize("name", DURATIONS)
def test_durations_are_seconds(name):
    table = load_table(dump_table(from_file(DURATIONS[name])))
    assert contents(table) == [("x", "numeric", [5400, 90001, None, 0])]
    waits = FRAME.assign(x=pd.to_timedelta(FRAME["x"], unit="h").astype("timedelta64[ns]"))
    model = selected(written(waits.to_parquet))["model"]
    assert predicted(model, DURATIONS[name])["values"] == values(model, 5400, 90001, None, 0)


def test_a_first_version_model_still_counts_a_durations_own_units():
    model = selected(FRAME.assign(x=FRAME["x"] * 1e12))["model"] | {"format_version": 1}
    keys = "name", "kind", "low", "high", "had_missing"
    model["numeric"] = [{key: own[key] for key in keys} for own in model["numeric"]]
    assert predicted(model, DURATIONS["ns"])["values"] == values(model, 5400e9, 90001e9, None, 0)
    assert values(model, "$40") == values(model, 40)


def test_far_dates_and_small_decimals_in_parquet():
    moments = [datetime(9999, 12, 31), datetime(1500, 1, 1)]
    columns = {
        "when": moments,
        "short": pa.array([Decimal("1.50"), None], pa.decimal32(5, 2)),
        "long": pa.array([Decimal("-2.125"), None], pa.decimal64(12, 3)),
    }
    table = from_file(parquet(columns, use_deprecated_int96_timestamps=True))
    days = [(moment - datetime(1970, 1, 1)).days for moment in moments]
    assert [cells for *_, cells in contents(table)] == [days, [1.5, None], [-2.125, None]]


def cities(content, **fields):
    table = read(as_form(content, **fields)).dataset
    return contents(table)[0][2], notices(table).get("encoding_in_doubt")


@pytest.mark.parametrize(
    ("city", "encoding"), [("Łomża", "cp1250"), ("Москва", "koi8-r"), ("東京", "shift_jis")]
)
def test_another_code_page_is_shown_and_can_be_named(city, encoding):
    content = f"city,n\nRome,1\n{city},2\n".encode(encoding)
    (_, misread), message = cities(content)
    assert repr(misread) in message
    assert cities(content, encoding=encoding) == (["Rome", city], None)


def test_a_stray_byte_in_utf8():
    content = "\ufeffcity,n\nZürich,1\n".encode() + b"Caf\xe9,2\n"
    assert "'ZÃ¼rich'" in cities(content[3:])[1]
    found, message = cities(content, encoding="utf-8")
    assert found == ["Zürich", "Caf\ufffd"]
    assert "'Caf\ufffd'" in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_needs_no_notice(encoding):
    assert cities("city\nZürich\n".encode(encoding)) == (["Zürich"], None)


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "punycode", "idna", "a\0"])
def test_an_unknown_encoding_is_refused(encoding):
    assert "At /encoding" in refusal(cities, b"a\n1", encoding=encoding).detail
