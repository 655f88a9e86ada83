"""Past a count, words stay in Arrow. That must change nothing but the memory."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from foldwise import memory
from foldwise.errors import UnusableError
from foldwise.ingest import words
from foldwise.ingest.rereading import with_missing
from foldwise.ingest.stored_table import dump_table, load_table
from tests.ingest.sending import contents, from_file, from_json


def mixed(rows):
    random = np.random.default_rng(0)
    drawn = random.integers(rows // 3, size=rows)
    return pd.DataFrame(
        {
            "name": [f"Zürich {n}" if n % 9 else f"zürich {n + 1}" for n in drawn],
            "code": [f"{n}" if n % 3 == 0 else f"Zürich {n}" for n in drawn],
            "day": (pd.Timestamp("2001-01-01") + pd.to_timedelta(drawn, "D")).astype(str),
            "price": [f"${n}.50" for n in drawn],
            "long": drawn + 2**60,
            "flag": drawn % 2 == 0,
        }
    )


def read_as(form, frame):
    if form == "json":
        return from_json({"records": frame.to_dict("records")})
    file = io.BytesIO()
    getattr(frame, f"to_{form}")(file, index=False)
    return from_file(file.getvalue())


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
def test_words_in_bulk_read_as_few_words_do(form, monkeypatch):
    monkeypatch.setattr("foldwise.ingest.csv_rows._CELLS_AT_ONCE", 500)
    monkeypatch.setattr("foldwise.ingest.json_rows._PIECE_BYTES", 5000)
    monkeypatch.setattr("foldwise.ingest.arrow._AT_ONCE", 100)
    few = read_as(form, frame := mixed(901))
    monkeypatch.setattr(words, "_FEW", 40)
    bulk = read_as(form, frame)
    stored = dump_table(bulk)

    assert len(bulk.words.bulk) > 500
    assert not len(few.words.bulk)
    assert sorted(map(repr, bulk.words)) == sorted(map(repr, few.words))
    missing = {"name": [frame["name"][0]], "price": [frame["price"][1]]}
    for table in bulk, load_table(stored):
        assert contents(table) == contents(few)
        assert contents(with_missing(table, missing)) == contents(with_missing(few, missing))
    assert dump_table(load_table(stored)) == stored
    with pytest.raises(ValueError, match="cut short"):
        load_table(stored[:-3])


def test_distinct_ids_do_not_become_python_objects():
    file = b"id,y\n" + b"".join(b"id%d,1\n" % n for n in range(10**7, 10**7 + 600_000))
    stored = dump_table(from_file(file))
    tracemalloc.start()
    table = load_table(stored)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert table.cell(599_999, "id") == "id10599999"
    assert peak < 2**20


@pytest.mark.parametrize("form", ["csv", "parquet", "json", "excel"])
def test_every_reader_asks_before_it_takes_memory(form):
    frame = mixed(3000)
    with memory.accounting(2**19), pytest.raises(UnusableError, match="MAX_MEMORY_BYTES"):
        read_as(form, frame)
    with memory.accounting(2**26):
        assert read_as(form, frame).row_count == 3000
