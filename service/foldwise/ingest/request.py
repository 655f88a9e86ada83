"""From an HTTP body, JSON or multipart, to a validated spec and its tables."""

import mmap
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Generic

import msgspec
from pydantic import BaseModel
from python_multipart.multipart import parse_options_header

from foldwise import memory
from foldwise.data.table import Table
from foldwise.errors import UnsupportedFormatError, UnusableError, quoted
from foldwise.ingest.bounds import check_bytes, table_bytes
from foldwise.ingest.files import gunzip, read_file, shown_name
from foldwise.ingest.form import read_form
from foldwise.ingest.json_dataset import is_null, read_json_dataset
from foldwise.ingest.json_text import DATASET_FORMS, UNREADABLE, Buffer, Members, split_object
from foldwise.ingest.spec import Spec, read_spec
from foldwise.limits import Limits
from foldwise.schemas.selection_request import AssessmentRequest

_JSON_TYPES = {"", "application/json", "application/x-www-form-urlencoded"}  # The last is curl's.
_TEST_POINTER = "/assessment/dataset"


@dataclass(frozen=True)
class Body:
    content: Buffer
    content_type: str | None = None
    content_encoding: str | None = None


@dataclass(frozen=True)
class Submission(Generic[Spec]):
    spec: Spec
    dataset: Table
    test: Table | None


def read_request(
    body: Body, spec_type: type[Spec], limits: Limits, find_dataset: Callable[[str], Table]
) -> Submission[Spec]:
    content = _decoded(body, limits)
    members, size = _members(content, body.content_type, spec_type, limits), len(content)
    del content  # A form's parts are copies.
    if isinstance(body.content, mmap.mmap):
        body.content.madvise(mmap.MADV_DONTNEED)  # Pages come back only if they are read again.
    with memory.borrowing(size):
        return _read_members(members, spec_type, limits, find_dataset)


def read_parts(
    parts: Members, spec_type: type[Spec], limits: Limits, find_dataset: Callable[[str], Table]
) -> Submission[Spec]:
    """A form that was never sent: `spec` as JSON, and its tables as files or in Arrow."""
    tables = dict(parts)
    options = split_object(tables.pop("spec"), _keys(spec_type), limits, "", what="'spec'")
    return _read_members(options | tables, spec_type, limits, find_dataset)


def _read_members(
    members: Members, spec_type: type[Spec], limits: Limits, find_dataset: Callable[[str], Table]
) -> Submission[Spec]:
    """The options are checked first, so that a slip in them costs no reading of data."""
    dataset, test = members.pop("dataset", None), members.pop("test", None)
    file_name = shown_name(bytes(members.pop("file_name", b"")))
    if "assessment" in members and not is_null(members["assessment"]):
        keys = _keys(AssessmentRequest)
        assessment = split_object(members["assessment"], keys, limits, "/assessment")
        if test is not None and "dataset" in assessment:
            detail = "There are two test sets: send 'test' or 'assessment.dataset', not both."
            raise UnusableError("invalid_request", detail, _TEST_POINTER)
        test = assessment.pop("dataset", test)
        members["assessment"] = msgspec.json.encode(assessment)
    spec = read_spec(members, spec_type, limits)
    if dataset is None:
        detail = f"'dataset' is required. {DATASET_FORMS} Or send a file: -F dataset=@data.csv"
        raise UnusableError("invalid_request", detail, "/dataset")

    def table(source: Members | Buffer, pointer: str) -> Table:
        with memory.stage():
            found = read_table(source, pointer)
        memory.hold(table_bytes(found))
        return found

    def read_table(source: Members | Buffer, pointer: str) -> Table:
        encoding = getattr(spec, "encoding", None)
        found = source if isinstance(source, dict) else read_file(source, encoding, limits, pointer)
        if isinstance(found, Table):
            return found
        if found.keys() == {"id"}:
            return replace(find_dataset(_id(found["id"], pointer)), pointer=pointer)
        return read_json_dataset(found, limits, pointer)

    main = table(dataset, "/dataset")
    main = replace(main, file_name=file_name) if file_name else main
    return Submission(spec, main, None if test is None else table(test, _TEST_POINTER))


@cache
def _keys(spec_type: type[BaseModel]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(["dataset", *spec_type.model_fields]))


def _members(
    content: Buffer, content_type: str | None, spec_type: type[BaseModel], limits: Limits
) -> Members:
    media_type = (content_type or "").partition(";")[0].strip().lower()
    if media_type in _JSON_TYPES or media_type.endswith("+json"):
        memory.need(len(content))
        return split_object(content, _keys(spec_type), limits, "")
    if media_type == "multipart/form-data":
        boundary = parse_options_header(content_type)[1].get(b"boundary", b"")
        memory.need(2 * len(content))
        return read_form(content, boundary, spec_type, limits)
    detail = (
        f"The content type {quoted(media_type)} is not read. Send application/json, "
        "or a file as multipart/form-data: curl -F dataset=@data.csv -F target=…"
    )
    raise UnsupportedFormatError("unsupported_media_type", detail)


def _decoded(body: Body, limits: Limits) -> Buffer:
    check_bytes(len(body.content), "The body", limits, None)
    encoding = (body.content_encoding or "identity").strip().lower()
    if encoding in ("gzip", "x-gzip"):
        return gunzip(body.content, limits, None)
    if encoding != "identity":
        detail = f"The content encoding {quoted(encoding)} is not read. Use gzip, or none."
        raise UnsupportedFormatError("unsupported_encoding", detail)
    return body.content


def _id(text: msgspec.Raw, pointer: str) -> str:
    try:
        return msgspec.json.decode(text, type=str)
    except UNREADABLE:
        detail = "'id' must be the string that POST /v1/datasets returned."
        raise UnusableError("invalid_dataset", detail, f"{pointer}/id") from None
