"""Damaged bodies give a sound table or a short refusal, never another exception.

For a longer run, set FUZZ_ROUNDS.
"""

import contextlib
import io
import json
import os
import random
import zipfile

import numpy as np
import pytest

from foldwise.errors import FoldwiseError
from foldwise.ingest.request import Body
from foldwise.ingest.stored_table import dump_table, load_table
from tests.ingest.sending import as_form, read
from tests.ingest.test_files import SAVED, as_bytes

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
SPLINTERS = [
    *(bytes([byte]) for byte in b'[]{}",:;\t\r\n\\ -+.eE019\0\xff%$/'),
    *b'null true [] {} "" 1e999 NaN \\ud800 \\u0000 NA 31/12/99 2024-01-01T 1,234 Total'.split(),
    b"9" * 30,
    b"9" * 5000,
    "é٣\u2028".encode(),
]
ROWS = [[1.5, "a", True], [None, "2024-01-31", "007"], [-3e-5, "b", 2**64]]
OPTIONS = {"models": [{"family": "lad", "lambdas": [1]}], "threshold": {"min_recall": 0.5}}
REQUESTS = [
    {"dataset": {"columns": ["a", "b", "c"], "data": ROWS}},
    {"dataset": {"records": [dict(zip("abc", row, strict=True)) for row in ROWS]}},
    {"dataset": {"X": ROWS, "y": [1, "x", None]}},
    {"dataset": {"X": [[1]]}, "assessment": {"dataset": {"X": [[2]]}}, **OPTIONS},
]


def damaged(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 5])):
        at = draw.randrange(len(content) + 1)
        copied = content[draw.randrange(len(content) + 1) :][: draw.randrange(12)]
        new = draw.choice([draw.choice(SPLINTERS), copied, draw.randbytes(1), b""])
        content[at : at + draw.choice([0, 1, 3, len(new)])] = new
    return bytes(content)


def damaged_sheet(draw):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(SAVED["xlsx"])) as source, zipfile.ZipFile(file, "w") as copy:
        victim = draw.choice([name for name in source.namelist() if name.startswith("xl/")])
        for name in source.namelist():
            part = source.read(name)
            copy.writestr(name, damaged(part, draw) if name == victim else part)
    return as_form(file.getvalue())


def damaged_form(draw):
    body = as_form(b"a,b\n1,2\n", target="a", spec='{"seed": 1}', ignore=["b"], ensemble="true")
    boundary = body.content_type.partition("=")[2].encode()
    content = body.content.replace(boundary, b"cut")
    return Body(damaged(content, draw), "multipart/form-data; boundary=cut")


BODIES = {
    "json": lambda draw: Body(damaged(json.dumps(draw.choice(REQUESTS)).encode(), draw)),
    "file": lambda draw: as_form(damaged(as_bytes(draw.choice(list(SAVED.values()))), draw)),
    "splinters": lambda draw: as_form(b"".join(draw.choices(SPLINTERS, k=draw.randrange(20)))),
    "parquet": lambda draw: as_form(damaged(SAVED["parquet"], draw)),
    "sheet": damaged_sheet,
    "form": damaged_form,
}


@pytest.mark.parametrize("name", BODIES)
def test_damage_never_escapes(name):
    for seed in range(ROUNDS):
        body = BODIES[name](random.Random(seed))
        try:
            check(body)
        except BaseException as failure:
            failure.add_note(f"Seed {seed}: {body.content[:600]!r}")
            raise


def check(body):
    try:
        table = read(body).dataset
    except FoldwiseError as error:
        said = repr([error.detail, error.places])
    else:
        said = repr(table.notices)
        assert table.values.flags.c_contiguous
        assert not np.isinf(table.values).any()
        table = load_table(dump_table(table))
        for name in table.positions:
            with contextlib.suppress(FoldwiseError):
                table.labels(name, as_written=False)
            labels = table.labels(name, as_written=True)
            assert labels.codes.max() == len(labels.levels) - 1
            json.dumps(labels.levels, allow_nan=False, ensure_ascii=False).encode()
    assert len(said.encode()) < 6000
