"""Input past a limit is refused before its memory is taken."""

import gzip
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.errors import TooLargeError
from foldwise.ingest.request import Body
from foldwise.ingest.warm_up import warm_up
from tests.ingest.sending import (
    as_form,
    as_json,
    edited_part,
    from_file,
    from_json,
    read,
    refusal,
    workbook,
    written,
)

LIMITS = {"max_body_bytes": 2**20, "max_cells": 100_000, "max_columns": 1000, "max_candidates": 100}


def parquet(column, **options):
    table = pa.table({"a": column})
    return as_form(written(lambda file: pq.write_table(table, file, compression="zstd", **options)))


def edited_workbook(old, new):
    return as_form(edited_part(workbook([["a", "b"], [1, 2]]), old, new))


OVER = {
    "gzip body": ("BODY_BYTES", lambda: Body(gzip.compress(b" " * 30_000_000), None, "gzip")),
    "gzip file": ("BODY_BYTES", lambda: as_form(gzip.compress(b"1" * 30_000_000))),
    "table": ("CELLS", lambda: as_json({"dataset": {"X": [[0] * 500] * 500}})),
    "empty rows": ("CELLS", lambda: as_json({"dataset": {"records": [{}] * 200_000}})),
    "sparse records": (
        "CELLS",
        lambda: as_json({"dataset": {"records": [{str(n % 999): 0} for n in range(50_000)]}}),
    ),
    "wide row": ("COLUMNS", lambda: as_json({"dataset": {"X": [[0] * 1001]}})),
    "names": ("COLUMNS", lambda: as_json({"dataset": {"columns": [""] * 1001, "data": []}})),
    "long option": ("COLUMNS", lambda: as_json({"ignore": [0] * 200_000})),
    "deep option": ("DEPTH", lambda: as_json(b'{"models": %b}' % (b"[" * 40 + b"]" * 40))),
    "bottomless": ("DEPTH", lambda: as_json(b'{"dataset": {"X": ' + b"[" * 500_000)),
    "csv": ("CELLS", lambda: as_form(b"a,b\n" + b"1,2\n" * 200_000)),
    "wide csv": ("COLUMNS", lambda: as_form(b"a," * 400_000)),
    "parquet rows": ("CELLS", lambda: parquet(np.zeros(5_000_000))),
    "parquet text": ("BODY_BYTES", lambda: parquet(["x" * 10**6] * 30, use_dictionary=False)),
    "parquet differences": (
        "BODY_BYTES",
        lambda: parquet(
            ["x" * 10**4] * 1000, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
        ),
    ),
    "xlsx bytes": ("BODY_BYTES", lambda: edited_workbook(b"<sheetData>", b" " * 30_000_000)),
    "xlsx far cell": ("CELLS", lambda: as_form(workbook({(0, 0): "a", (1_000_000, 900): 1}))),
    "xlsx unplaced cells": (
        "CELLS",
        lambda: edited_workbook(b"</sheetData>", b'<row r="999999"><c><v>1</v></c></row>'),
    ),
    "xlsx shared text": ("BODY_BYTES", lambda: as_form(workbook([["x" * 30_000]] * 2000))),
}


@pytest.mark.parametrize("name", OVER)
def test_input_past_a_limit_is_refused_in_little_memory(name):
    setting, make = OVER[name]
    body = make()
    warm_up()
    tracemalloc.start()
    try:
        error = refusal(read, body, **LIMITS)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert isinstance(error, TooLargeError)
    assert f"FOLDWISE_MAX_{setting}" in error.detail
    assert peak < 16 * 2**20


def test_parquet_counts_its_decoded_bytes():
    assert refusal(read, parquet(np.zeros(200_000)), max_body_bytes=2**20).code == "body_too_large"


def test_cells_that_are_only_formatted_do_not_count():
    far = b'<row r="999999"><c r="XFD999999" s="0"/></row></sheetData>'
    assert read(edited_workbook(b"</sheetData>", far), **LIMITS).dataset.row_count == 1


def test_input_at_the_limits_is_read():
    limits = {"max_cells": 6, "max_columns": 2}
    rows = [["a", "b"], [1, 2], [3, 4], [5, 6]]
    for table in [
        from_json({"columns": rows[0], "data": rows[1:]}, **limits),
        from_file(b"a,b\r\n1,2\r\n3,4\r\n5,6\r\n", **limits),
        from_file(workbook(rows), **limits),
    ]:
        assert table.values.tolist() == rows[1:]
