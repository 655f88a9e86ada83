"""Files as they are really saved, and the forms that carry them."""

import csv
import gzip
import io
import json
import mmap
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise import errors
from foldwise.ingest import csv_rows
from foldwise.ingest.request import Body
from foldwise.ingest.stored_table import dump_table, load_table
from tests.ingest.sending import (
    as_form,
    contents,
    edited_part,
    from_file,
    from_json,
    notices,
    pointer,
    read,
    refusal,
    workbook,
    written,
)
from tests.support import PUBLIC_DATA

CLEAN = "city,size,day\nKöln,1234.5,2024-01-31\nNîmes,0.25,2024-02-01\nKöln,,2024-02-02\n"
EXPECTED = [
    ("city", "categorical", ["Köln", "Nîmes", "Köln"]),
    ("size", "numeric", [1234.5, 0.25, None]),
    ("day", "date", [19753, 19754, 19755]),
]
ROWS = [
    ["city", "size", "day"],
    ["Köln", 1234.5, date(2024, 1, 31)],
    ["Nîmes", 0.25, date(2024, 2, 1)],
    ["Köln", None, date(2024, 2, 2)],
]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("0.25", '"0,25"'),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Sizes, by city\n\n" + CLEAN,
    "padded title": "Sizes,,\nExported,today,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + CLEAN + "\n,,\n\n",
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "trailing commas below the header": CLEAN.replace("\n", ",\n").replace("day,", "day"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "index": FRAME.to_csv(),
    "total": CLEAN + "Total,1234.75,\n",
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    "gzip": gzip.compress(CLEAN.encode()),
    "json": FRAME.astype({"day": str}).to_json(orient="split"),
    "parquet": written(FRAME.to_parquet),
    "parquet with an index": written(FRAME.set_axis([5, 3, 9]).to_parquet),
    "xlsx": workbook(ROWS),
    "xlsx laid out": workbook([], [["Sizes"], [], *([None, *row] for row in ROWS)], [["Notes"]]),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_clean_table(name):
    assert contents(from_file(as_bytes(SAVED[name]))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("clean", set()),
        ("index", {"index_column_dropped"}),
        ("empty rows", {"empty_rows_skipped"}),
        ("total", {"total_row_dropped"}),
        ("quoted decimal commas", {"decimal_comma"}),
        ("xlsx laid out", {"title_rows_skipped", "other_sheets_ignored"}),
    ],
)
def test_choices_are_reported(name, codes):
    assert set(notices(from_file(as_bytes(SAVED[name])))) == codes


@pytest.mark.parametrize(
    ("content", "code", "advice"),
    [
        (b"a,b\n1,2\n\n3\n4,5\n", "ragged_row", "Line 4 has 1 cell,"),
        (b'a,b\r\n"x\r\ny",2\r\n3,4,5\r\n6,7', "ragged_row", "Line 4 has 3 cells"),
        (b"a,b,c\n1,2,3\n1,5,2,\n1,2,3\n", "ragged_row", "Line 3 has 4 cells"),
        (b"a,b\n1,2,3\n4,5,6\n", "ragged_row", "Line 2"),
        (b"x\n1,5\n2,5\n", "ragged_row", "Line 2"),
        (b'a,b\n1,2\n3,"x\n4,y\n', "invalid_file", "quote on line 3"),
        (b'a,b\n1,"x\n2,"y"\n', "invalid_file", "quote on line 2"),
        (b"a,b,a\n1,2,3\n", "duplicate_column", "'a'"),
        (b"a,,c\n1,2,3\n", "unnamed_column", "Column 2"),
        (b"a,b\n", "empty_dataset", "no rows"),
        (b"", "empty_dataset", "empty"),
        (b"heart.csv", "unsupported_file", "dataset=@"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "unsupported_file", "xlsx or CSV"),
        (b"\x00\x01\x02", "unsupported_file", "NUL"),
        (SAVED["parquet"][:-20], "invalid_file", "Parquet"),
        (SAVED["xlsx"][:-200], "invalid_file", "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_explained(content, code, advice):
    error = refusal(from_file, content)
    assert (error.code, pointer(error)) == (code, "/dataset")
    assert advice in error.detail


def test_a_point_that_may_mark_thousands_is_not_guessed():
    assert refusal(from_file(b"a;b\n1.234;1\n987;2\n").numbers, "a").code == "ambiguous_number"
    assert from_file(b"a;b\n1.234;1,5\n987;2\n").numbers("a").tolist() == [1234, 987]
    assert from_file(b"a;b\n1.234;1.5\n987;2\n").numbers("a").tolist() == [1.234, 987]


@pytest.mark.parametrize(("separator", "decimal"), [(",", "2.5"), (";", "2,5"), ("\t", "2.5")])
def test_late_cells_count_like_early_ones(separator, decimal):
    rows = [["a", "b", "c"], *[["1", "2", "3"]] * 29_999, [decimal, "NA", "é"]]
    table = from_file("\n".join(map(separator.join, rows)).encode("cp1252"))
    assert table.numbers("a")[-1] == 2.5
    assert table.labels("b", as_written=False).codes[-1] == -1
    assert "Row 30000 below the header, column 'c'" in refusal(table.numbers, "c").detail


@pytest.mark.parametrize("block_bytes", [2**20, 40])
def test_rows_are_split_as_the_csv_module_writes_them(monkeypatch, block_bytes):
    monkeypatch.setattr(csv_rows, "_BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(csv_rows, "_BLOCK_BYTES_A_COLUMN", 1)
    draw = random.Random(0)
    for _ in range(60):
        separator, alphabet = draw.choice(",;\t"), draw.choice(['xé ,;"\n\r', 'xy ,"'])
        rows = [
            [f"x{''.join(draw.choices(alphabet, k=4))}x", draw.randrange(99), draw.choice("pq")]
            for _ in range(20)
        ]
        file = io.StringIO(newline="")
        csv.writer(file, delimiter=separator).writerows([["a", "b", "c"], *rows, []])
        table = from_file(file.getvalue().encode())
        labels = [table.labels(name, as_written=True) for name in "abc"]
        assert [[own.levels[own.codes[row]] for own in labels] for row in range(20)] == rows
        assert table.row_count == 20


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_late_irregular_row_is_read_or_named_by_its_line(monkeypatch, line_end):
    monkeypatch.setattr(csv_rows, "_BLOCK_BYTES", 40)
    monkeypatch.setattr(csv_rows, "_BLOCK_BYTES_A_COLUMN", 1)
    lines = ["a,b", *(f'{row},"two{line_end}lines"' for row in range(500))]
    table = from_file(line_end.join([*lines, '500, "spaced"', "501,x"]).encode())
    assert table.numbers("a").tolist() == list(range(502))
    assert table.cell(500, "b") == "spaced"
    ragged = line_end.join([*lines, "1,2,3", "4,5"]).encode()
    assert refusal(from_file, ragged).detail.startswith("Line 1002 has 3 cells")


def test_a_cell_may_be_longer_than_the_csv_module_allows():
    assert csv.field_size_limit() == 2**17
    table = from_file(b'a,b\n"%b",1\nx,2\n' % (b"word, " * 2**16))
    assert table.numbers("b").tolist() == [1, 2]


def test_late_codes_stay_as_written():
    late = ["007", "1.10", str(2**63 + 1)]
    table = from_file("\n".join(["c", *["7", "1.1"] * 15_000, *late]).encode())
    assert table.labels("c", as_written=True).levels == (1.1, "1.10", "007", 7, 2**63 + 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["é", "Köln", "£", "°C", "±", "½", "×", "Œuf"])
def test_one_accented_label_in_a_short_file(label, encoding):
    assert contents(from_file(f"c\n{label}".encode(encoding))) == [("c", "categorical", [label])]


def test_a_workbook_with_a_cover_and_numbers_as_text():
    rows = [["count", "size", "error"], ["1.234", "1.234,5", "=1/0"], ["987", "2,5-", 1]]
    sheet = edited_part(workbook([["Read me"]], rows), b"><f>1/0</f><v>0<", b' t="e"><v>#DIV/0!<')
    table = from_file(sheet)
    assert [cells for *_, cells in contents(table)] == [[1234, 987], [1234.5, -2.5], [None, 1]]
    assert set(notices(table)) == {"other_sheets_ignored", "error_cells"}
    assert "Only the sheet 'Sheet2'" in refusal(table.column, "y", "/target").detail


def test_a_lone_missing_cell_keeps_its_row():
    saved = pd.DataFrame({"x": [1, None, 3]}).to_csv(index=False)
    assert contents(from_file(saved.encode())) == [("x", "numeric", [1, None, 3])]


def test_parquet_types():
    columns = {
        "flag": [True, None],
        "small": pa.array([1, None], pa.uint8()),
        "id": [2**60 + 1, 2**60],
        "money": [Decimal("1.50"), None],
        "when": pa.array(
            [datetime(1970, 1, 2, 12, tzinfo=UTC), None], pa.timestamp("ns", "+05:00")
        ),
        "level": pa.array(["b", "a"]).dictionary_encode(),
        "nothing": [None, None],
        "huge": [1.0, float("inf")],
        "nested": [[1], [2]],
    }
    table = from_file(written(lambda file: pq.write_table(pa.table(columns), file, 1)))
    assert repr(table.labels("flag", as_written=False).levels) == "(True,)"
    assert table.labels("id", as_written=False).levels == (2**60, 2**60 + 1)
    assert [table.numbers(name)[0] for name in ("small", "money", "when")] == [1, 1.5, 1.5]
    assert table.labels("level", as_written=False).codes.tolist() == [1, 0]
    assert table.labels("nothing", as_written=False).levels == ()
    assert refusal(table.numbers, "huge").code == "not_finite"
    assert "'nested'" in notices(table)["column_dropped"]


def test_form_fields_are_options():
    fields = {
        "target": "2024",
        "spec": '{"seed": 3}',
        "metric": "mae",
        "standardize": "false",
        "ignore": ["a", "b"],
        "include": '["model"]',
        "validation": '{"folds": 3}',
        "weights": "",
    }
    submission = read(as_form(CLEAN.encode(), test=SAVED["parquet"], **fields))
    assert submission.spec.model_dump(exclude_defaults=True) == {
        "target": "2024",
        "seed": 3,
        "metric": "mae",
        "standardize": False,
        "ignore": ["a", "b"],
        "include": ["model"],
        "validation": {"folds": 3},
    }
    assert contents(submission.test) == EXPECTED
    assert read(as_form(CLEAN.encode(), test=b"")).test is None


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"traget": "a"}, "Did you mean 'target'?"),
        ({"target": "a", "spec": '{"target": "b"}'}, "more than once"),
        ({"target": ["a", "b"]}, "more than once"),
        ({"spec": "{seed: 1}"}, "'spec' is not valid JSON"),
        ({"validation": "{folds: 1}"}, "'validation' is not valid JSON"),
        ({"seed": "x"}, "/seed"),
        ({"test": b"a\n1", "assessment": '{"dataset": {"X": [[1]]}}'}, "two test sets"),
    ],
)
def test_a_faulty_field_is_explained(fields, advice):
    assert advice in refusal(read, as_form(CLEAN.encode(), **fields)).detail


def test_a_form_is_read_from_a_mapped_file_and_never_in_part():
    body = as_form(CLEAN.encode(), target="size")
    mapped = mmap.mmap(-1, len(body.content))
    mapped.write(body.content)
    assert contents(read(Body(mapped, body.content_type)).dataset) == EXPECTED
    for broken in Body(body.content[:-50], body.content_type), Body(b"x", "multipart/form-data"):
        assert isinstance(refusal(read, broken), errors.UnparseableError)


@pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="the public data is not in ../shared/data")
@pytest.mark.parametrize("path", sorted(PUBLIC_DATA.glob("*.csv")), ids=lambda path: path.stem)
def test_public_data_gives_one_table_in_every_form(path):
    separator = ";" if ";" in path.read_text()[:100] else ","
    frame = pl.read_csv(
        path, separator=separator, null_values="NA", infer_schema_length=None, try_parse_dates=True
    )
    rows = json.loads(json.dumps(frame.rows(), default=str))
    table = from_file(path.read_bytes())
    assert table.values.shape == frame.shape
    others = [
        from_file(written(frame.write_parquet)),
        from_file(workbook([frame.columns, *frame.rows()])),
        from_json({"columns": frame.columns, "data": rows}),
        from_json({"records": [dict(zip(frame.columns, row, strict=True)) for row in rows]}),
        load_table(dump_table(table)),
    ]
    expected = contents(table)
    for other in others:
        assert contents(other) == expected
