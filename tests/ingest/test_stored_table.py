"""The stored form of a table."""

import struct

import numpy as np
import pytest

from foldwise.ingest.stored_table import dump_table, load_table
from tests.ingest.sending import contents, from_file, from_json, pointer, refusal


def test_a_stored_table_keeps_everything_and_copies_nothing():
    table = from_file(b",code,city,x,n\n0,007,NA,1.10,1\n1,8,Rome,oops,2\n2,8,rome,1.1,3\n")
    stored = dump_table(table)
    loaded = load_table(stored)
    assert (loaded.columns, loaded.notices) == (table.columns, table.notices)
    for name in table.positions:
        ours, theirs = (own.labels(name, as_written=True) for own in (loaded, table))
        assert (ours.levels, ours.codes.tolist()) == (theirs.levels, theirs.codes.tolist())
    assert np.shares_memory(loaded.values, np.frombuffer(stored, np.uint8))
    assert loaded.values.flags.c_contiguous
    assert loaded.values.flags.aligned
    assert dump_table(loaded) == stored


def test_a_stored_matrix_keeps_its_target_but_points_at_no_cell():
    loaded = load_table(dump_table(from_json({"X": [[1], [2], ["x"]], "y": [2**70, 1, True]})))
    assert loaded.default_target == "y"
    assert loaded.labels("y", as_written=False).levels == (1, 2**70)
    assert pointer(refusal(loaded.numbers, "x0")) == "/dataset"


def test_version_1_opens():
    header = (
        b'{"rows":2,"columns":[["n","numeric",false,null],["w","categorical",true,'
        b'{"code":"not_numeric","row":0,"problem":"holds text."}]],"words":["a"],'
        b'"form":"table","default_target":null,"notices":[]}'
    ).ljust(232)
    arrays = struct.pack("<4d2i", 1.5, np.nan, 2, np.nan, 1, 0)
    table = load_table(b"FWTABLE\0" + struct.pack("<2Q", 1, len(header)) + header + arrays)
    assert contents(table) == [("n", "numeric", [1.5, 2]), ("w", "categorical", ["a", None])]


def test_damaged_or_later_bytes_are_refused():
    stored = dump_table(from_file(b"a,b\n1,x\n"))
    for length in range(len(stored)):
        with pytest.raises(ValueError, match="stored table"):
            load_table(stored[:length])
    with pytest.raises(ValueError, match="version 3"):
        load_table(stored[:8] + b"\3" + stored[9:])
