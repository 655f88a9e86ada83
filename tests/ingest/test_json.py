"""JSON bodies: the three forms, their numbers, and what can be wrong with them."""

import gzip
import json
import mmap
from decimal import Decimal

import numpy as np
import pytest

from foldwise import errors
from foldwise.ingest import json_rows
from foldwise.ingest.request import Body
from foldwise.schemas.evaluations import EvaluationSpec
from tests.ingest.sending import as_json, contents, from_file, from_json, pointer, read, refusal

SMALL = {"X": [[1], [2]], "y": [3, 4]}


def test_the_three_forms_agree():
    expected = [
        ("x0", "numeric", [1.5, None, 3]),
        ("x1", "categorical", ['a"]\\', "é😀", None]),
        ("y", "categorical", ["no", "yes", "no"]),
    ]
    rows = [list(row) for row in zip(*(cells for _, _, cells in expected), strict=True)]
    records = [
        {"x0": 1.5, "x1": 'a"]\\', "y": "no"},
        {"y": "yes", "x1": "é😀"},
        {"x0": 3, "x1": None, "y": "no"},
    ]
    table = {"columns": ["x0", "x1", "y"], "data": rows, "index": [[0, 1], {}, "c"]}
    matrix = {"X": [row[:2] for row in rows], "y": [row[2] for row in rows]}
    for dataset in table, {"records": records}, matrix:
        for layout in {"indent": 2}, {"separators": (",", ":"), "ensure_ascii": False}:
            body = Body(json.dumps({"dataset": dataset}, **layout).encode())
            assert contents(read(body).dataset) == expected
    assert from_json(matrix).default_target == "y"
    assert from_json({"X": [[1]], "y": None}).default_target is None


def test_numbers_are_read_exactly_as_python_reads_them():
    random = np.random.default_rng(0)
    floats = np.concatenate(
        [random.integers(2**63, size=5000).view(np.float64), random.normal(size=5000)]
    )
    floats = floats[np.abs(floats) < 1e308].tolist()
    halfway = [(Decimal(x) + Decimal(np.nextafter(x, 9))) / 2 for x in floats[-2000:]]
    texts = [format(x, style) for x in floats for style in ("", ".18e", ".25e", ".3E")]
    texts += [f"{x:.{digits}f}" for x in floats[-2000:] for digits in (0, 4, 17, 40)]
    texts += [*map(str, halfway), "9007199254740993.0", "5e-324", "1e-999", "0e999", "1e23"]
    expected = [float(text) for text in texts]
    body = as_json(('{"dataset": {"X": [[' + "],[".join(texts) + "]]}}").encode())
    assert read(body).dataset.numbers("x0").tolist() == expected
    assert from_file("\n".join(["x", *texts]).encode()).numbers("x").tolist() == expected


def test_pieces_join_up(monkeypatch):
    records = [{"n": n, f"k{n % 3}": f"[w}}],{n % 7}", "s": str(n)} for n in range(200)] + [{}]
    whole = contents(from_json({"records": records}))
    assert whole[1] == ("k0", "categorical", [record.get("k0") for record in records])
    monkeypatch.setattr(json_rows, "_PIECE_BYTES", 100)
    assert contents(from_json({"records": records})) == whole
    records[150]["k0"] = []
    assert pointer(refusal(from_json, {"records": records})) == "/dataset/records/150/k0"


@pytest.mark.parametrize(
    ("dataset", "code", "place"),
    [
        (b'{"columns": ["a", "b"], "data": [[1, 2], [3]]}', "ragged_row", "/data/1"),
        (b'{"X": [[1], [], [2]]}', "ragged_row", "/X/1"),
        (b'{"X": [[1], [2]], "y": [1]}', "ragged_row", "/y"),
        (b'{"columns": ["a", "a"], "data": [[1, 2]]}', "duplicate_column", "/columns"),
        (b'{"records": [{"a": 1}, {"a": 1, "a": 2}]}', "duplicate_column", "/records/1"),
        (b'{"X": [[1, 2], [3, 1e999]]}', "invalid_cell", "/X/1/1"),
        (b'{"X": [[1], [2]], "y": [1, "\xff"]}', "invalid_cell", "/y/1"),
        (b'{"records": [{"a": 1}, {"b": -1e999}]}', "invalid_cell", "/records/1/b"),
        (b'{"X": [[1, [2]]]}', "invalid_dataset", "/X/0/1"),
        (b'{"X": [[1], 2]}', "invalid_dataset", "/X/1"),
        (b'{"X": [[1]], "y": [[1]]}', "invalid_dataset", "/y/0"),
        (b'{"records": [[1]]}', "invalid_dataset", "/records/0"),
        (b'{"records": {"a": [1]}}', "invalid_dataset", "/records"),
        (b'{"columns": "a", "data": []}', "invalid_dataset", "/columns"),
        (b'{"data": [[1]]}', "invalid_dataset", ""),
        (b"[[1]]", "invalid_dataset", ""),
        (b'{"id": 7}', "invalid_dataset", "/id"),
        (b'{"colums": ["a"], "data": [[1]]}', "unknown_key", "/colums"),
        (b'{"columns": ["a"], "data": []}', "empty_dataset", ""),
        (b'{"records": [{}]}', "empty_dataset", ""),
        (b"null", "invalid_request", ""),
    ],
)
def test_a_faulty_dataset_is_refused_at_its_place(dataset, code, place):
    error = refusal(read, as_json(b'{"dataset": %b}' % dataset))
    assert isinstance(error, errors.UnusableError)
    assert (error.code, pointer(error)) == (code, "/dataset" + place)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (b'{"dataset":\n{"X": [[NaN]]}}', "(byte 20). In place of NaN or Infinity, send null"),
        (b'{"dataset": {"X": [[-Infinity]]}}', "send null"),
        (b'{"dataset": {"X": [["\\ud800"]]}, "target": "y"}', "byte 2"),
        (b'{"dataset": {"X": [["\\udc00"]]}, "target": "y"}', "byte 2"),
        (b'{"dataset": {"X": [[1,]]}}', "trailing comma"),
        (b'{"dataset": {"X": [[1', "Send all of it"),
        (b'{"target": "\xff", "dataset": {}}', "UTF-8"),
        (b"PAR1\x15\x04\xff\xfe", "-F dataset=@"),
        (b"true_label,x\n1,2\n", "-F dataset=@"),
        (b"", "empty"),
    ],
)
def test_bad_json_is_explained(body, advice):
    error = refusal(read, as_json(body))
    assert isinstance(error, errors.UnparseableError)
    assert advice in error.detail


@pytest.mark.parametrize(
    ("options", "place", "advice"),
    [
        ({"validation": {"fold": 10}}, "/validation/fold", "Did you mean 'folds'?"),
        ({"traget": "y"}, "/traget", "Did you mean 'target'?"),
        ({"assessment": {"metod": "none"}}, "/assessment/metod", "Did you mean 'method'?"),
        ({"models": [{"famly": "lad"}]}, "/models/0/famly", "Did you mean 'family'?"),
        ({"models": [{"family": "rige"}]}, "/models/0/family", "Did you mean 'ridge'?"),
        ({"models": [{"family": "lad", "lambdas": [1, -1]}]}, "/models/0/lambdas/1", "0"),
        (
            {"models": [{"family": "lad", "sigmas": [1]}]},
            "/models/0",
            "set 'family' to kernel_ridge",
        ),
        ({"models": [{}]}, "/models/0/family", "'family' is required"),
        ({"threshold": {"min_recal": 0.9}}, "/threshold/min_recal", "Did you mean 'min_recall'?"),
        ({"threshold": {"min_recall": 2}}, "/threshold/min_recall", "at most 1"),
        ({"threshold": {"probability": 20}}, "/threshold/probability", "It should be less than 1"),
        ({"threshold": {"costs": {"false_positive": 1}}}, "/threshold/costs/false_negative", "req"),
        (
            {"threshold": {"probability": 0.5, "min_recall": 1}},
            "/threshold/probability",
            "only one",
        ),
        ({"threshold": "high"}, "/threshold", "a number or an object"),
        ({"positive_label": []}, "/positive_label", "true or false or a number or a string"),
        ({"assessment": "none"}, "/assessment", "must be a JSON object"),
        ({"X": [[1]]}, "/X", "under the key 'dataset'"),
    ],
)
def test_a_faulty_option_is_named(options, place, advice):
    error = refusal(read, as_json({"dataset": SMALL, **options}))
    assert isinstance(error, errors.UnusableError)
    assert pointer(error) == place
    assert advice in error.detail


def test_an_infinite_option_is_named():
    body = as_json(b'{"models": [{"family": "ridge", "lambdas": [1, 1e999]}]}')
    assert pointer(refusal(read, body)) == "/models/0/lambdas/1"


def test_a_missing_option_is_named():
    assert "'scores'" in refusal(read, as_json({"dataset": SMALL}), EvaluationSpec).detail


@pytest.mark.parametrize(
    "options",
    [
        {"datset": {"X": [["secret"]] * 50_000}},
        {"ignore": [["secret"]] * 20_000},
        {"metric": "secret" * 50_000},
        {"日" * 50_000: 1},
        {"validation": {"😀" * 500 + str(n): "secret" for n in range(100)}},
    ],
)
def test_errors_are_short_and_do_not_echo(options):
    error = refusal(read, as_json({"dataset": SMALL, **options}))
    said = repr([error.detail, error.places])
    assert len(said.encode()) < 6000
    assert "secret" not in said


def test_a_test_set_and_stored_tables():
    kept = from_json(SMALL)
    request = {"dataset": SMALL, "assessment": {"method": "test", "dataset": {"id": "k"}}}
    submission = read(as_json(request), stored={"k": kept})
    assert submission.spec.assessment.method == "test"
    assert submission.test.values is kept.values
    assert submission.test.pointer == "/assessment/dataset"
    request["assessment"]["dataset"] = {"X": [[1], []]}
    assert pointer(refusal(read, as_json(request))) == "/assessment/dataset/X/1"


def test_content_types_and_encodings():
    text = json.dumps({"dataset": SMALL}).encode()
    mapped = mmap.mmap(-1, len(text))
    mapped.write(text)
    for body in [
        Body(text, "application/x-www-form-urlencoded"),
        Body(b"\xef\xbb\xbf" + text, "Application/JSON; charset=utf-8"),
        Body(gzip.compress(text[:9]) + gzip.compress(text[9:]), None, "gzip"),
        Body(mapped),
    ]:
        assert read(body).dataset.values.tolist() == [[1, 3], [2, 4]]
    for body in Body(text, "text/csv"), Body(text, None, "br"):
        assert isinstance(refusal(read, body), errors.UnsupportedFormatError)
    assert refusal(read, Body(gzip.compress(text)[:-5], None, "gzip")).code == "invalid_gzip"
