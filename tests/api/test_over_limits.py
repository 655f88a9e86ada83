"""At the default limits, with 2 GB of memory, every input past a limit is refused by name."""

import gzip
import io
import json
import shutil
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from tests.api.bodies import refusal, ridge
from tests.server import FOLDWISE, Server

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit, to cap memory"),
]
MIB = 2**20
GZIP = {"content-encoding": "gzip"}


def upload(content):
    return {"files": {"dataset": content}, "data": {"target": "y"}}


def as_json(body):
    return {"content": json.dumps(body).encode()}


def zeros_as_json(rows):
    row = b"[" + b"0," * 99 + b"0]"
    head = b'{"dataset":{"y":[' + b"0," * (rows - 1) + b'1],"X":['
    return head + (row + b",") * (rows - 1) + row + b"]}}"


def zeros_as_csv(rows):
    header = ",".join([*(f"x{n}" for n in range(99)), "y"]).encode()
    return header + (b"\n" + b"0," * 99 + b"0") * rows


def zeros_as_parquet(rows):
    zeros = pa.repeat(pa.scalar(0, pa.int8()), rows)
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(dict.fromkeys("abcdefghiy", zeros)), file)
    return file.getvalue()


def workbook(last_row, last_column):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write(last_row, last_column, 1)
    return file.getvalue()


def padded_workbook():
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(1, 1))) as plain,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as padded,
    ):
        for name in plain.namelist():
            padded.writestr(name, plain.read(name) + b" " * (300 * MIB * ("sheet1" in name)))
    return file.getvalue()


def many_levels():
    table = {"columns": ["id", "y"], "data": [[f"c{n}", n % 7] for n in range(20_000)]}
    return {"dataset": table, "target": "y", "categorical": ["id"]}


def with_model(rows, columns, **model):
    return as_json(ridge(rows, columns, models=[model]))


GRID = list(range(1, 201))
CASES = {
    "declared bytes": ("max_body_bytes", lambda: {"content": b" " * (257 * MIB)}),
    "chunked bytes": ("max_body_bytes", lambda: {"content": iter([b" " * MIB] * 257)}),
    "gzip": (
        "max_body_bytes",
        lambda: {"content": gzip.compress(b" " * 64 * MIB, 1) * 64, "headers": GZIP},
    ),
    "xlsx bytes": ("max_body_bytes", lambda: upload(padded_workbook())),
    "xlsx cells": ("max_cells", lambda: upload(workbook(1_000_000, 16_000))),
    "JSON cells": ("max_cells", lambda: {"content": zeros_as_json(600_000)}),
    "CSV cells": ("max_cells", lambda: upload(zeros_as_csv(600_000))),
    "Parquet cells": ("max_cells", lambda: upload(zeros_as_parquet(6_000_000))),
    "records cells": (
        "max_cells",
        lambda: as_json({"dataset": {"records": [{f"x{n}": 1} for n in range(20_000)]}}),
    ),
    "columns": ("max_columns", lambda: as_json({"dataset": {"X": [[0] * 10**6], "y": [0]}})),
    "depth": ("max_depth", lambda: {"content": b'{"models":' + b"[" * 10**7 + b"]" * 10**7 + b"}"}),
    "levels": ("max_cells", lambda: as_json(many_levels())),
    "basis": (
        "max_cells",
        lambda: with_model(100, 50, family="ridge", basis={"kind": "polynomial", "degrees": [9]}),
    ),
    "candidates": (
        "max_candidates",
        lambda: with_model(30, 3, family="kernel_ridge", lambdas=GRID, sigmas=GRID),
    ),
    "memory": (
        "max_memory_bytes",
        lambda: with_model(40_000, 2, family="kernel_ridge", landmarks=40_000),
    ),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    command = ["prlimit", f"--as={2 * 10**9}", FOLDWISE]
    with Server(tmp_path_factory.mktemp("capped"), command=command) as server:
        yield server


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_before_the_memory_is_taken(capped, case):
    limit, build = CASES[case]
    response = capped.client.post("/v1/selections", **build())
    print(f"{case}: {response.status_code} in {response.elapsed.total_seconds():.2f} s")
    assert response.status_code in (413, 422), response.text
    assert limit in refusal(response, response.status_code)["detail"].lower()
    assert capped.client.post("/v1/selections", json=ridge()).status_code == 200
