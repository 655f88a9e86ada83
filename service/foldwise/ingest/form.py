"""A multipart form, as the members of the JSON body that it stands for."""

import math
from contextlib import suppress
from typing import Any, get_args, get_origin

import msgspec
from pydantic import BaseModel
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError

from foldwise.errors import TooLargeError, UnparseableError, UnusableError
from foldwise.ingest.json_text import Buffer, Members, split_object, unknown_key
from foldwise.limits import Limits

_MOST_FIELDS = 1000
_BLOCK_BYTES = 2**20


def read_form(
    content: Buffer, boundary: bytes, spec_type: type[BaseModel], limits: Limits
) -> Members:
    """`dataset` and `test` stay files. Any option may be a field of its own, or in `spec`."""
    options = spec_type.model_fields
    files = ("dataset", "test") if "assessment" in options else ("dataset",)
    fields: dict[str, list[Buffer]] = {}
    file_name = b""
    for name, value, own_file_name in _parts(content, boundary):
        if name not in (*files, "spec", *options):
            raise unknown_key(name, (*files, "spec", *options), "")
        if value or name == "dataset":  # A browser sends its blank inputs too.
            fields.setdefault(name, []).append(value)
        if name == "dataset":
            file_name = own_file_name

    members: Members = {}
    for name, values in sorted(fields.items(), key=lambda field: field[0] != "spec"):
        types = _types_in(options[name].annotation) if name in options else set()
        if name in members or (len(values) > 1 and list not in types):
            detail = f"'{name}' is given more than once. Send it once, as a field or in 'spec'."
            raise UnusableError("invalid_request", detail, f"/{name}")
        if name == "spec":
            members = split_object(values[0], ("dataset", *options), limits, "", what="'spec'")
        else:
            members[name] = values[0] if name in files else _as_json(name, values, types)
    return members | {"file_name": file_name}


def _types_in(annotation: Any) -> set[Any]:
    if get_origin(annotation) in (list, dict):
        return {get_origin(annotation)}
    return {annotation}.union(*map(_types_in, get_args(annotation)))


def _as_json(name: str, values: list[Buffer], types: set[Any]) -> Buffer:
    """A field is text if its option takes text, and otherwise JSON if it reads as that."""
    try:
        texts = [str(value, "utf-8-sig").strip() for value in values]
    except UnicodeDecodeError:
        detail = f"The field '{name}' is not UTF-8 text. Encode it as UTF-8."
        raise UnparseableError("invalid_form", detail, f"/{name}") from None
    openers = ("[", "{") if dict in types else "["
    if str not in types and len(texts) == 1 and (list not in types or texts[0].startswith(openers)):
        with suppress(msgspec.DecodeError, RecursionError):
            return memoryview(msgspec.json.decode(texts[0], type=msgspec.Raw))
        if texts[0].startswith(("{", "[")):
            detail = f"The field '{name}' is not valid JSON. Check its quotes and brackets."
            raise UnparseableError("invalid_json", detail, f"/{name}")
    return msgspec.json.encode(texts if list in types else texts[0])


def _parts(content: Buffer, boundary: bytes) -> list[tuple[str, bytes, bytes]]:
    """Each one's name, value and file name."""
    parts: list[tuple[str, bytes, bytes]] = []
    endings: list[bool] = []

    def add(part: Any) -> None:
        if len(parts) == _MOST_FIELDS:
            detail = f"The form has over {_MOST_FIELDS} fields. Put the options in 'spec'."
            raise TooLargeError("too_many_values", detail)
        value = part.file_object.getvalue() if hasattr(part, "file_object") else part.value
        name = (part.field_name or b"").decode(errors="replace")
        parts.append((name, value or b"", getattr(part, "file_name", None) or b""))

    with suppress(FormParserError):
        parser = FormParser(
            "multipart/form-data",
            on_field=add,
            on_file=add,
            on_end=lambda: endings.append(True),
            boundary=boundary,
            config={"MAX_MEMORY_FILE_SIZE": math.inf},
        )
        for start in range(0, len(content), _BLOCK_BYTES):
            parser.write(bytes(content[start : start + _BLOCK_BYTES]))
    if not endings:
        detail = (
            "The multipart body is cut short, or does not match the boundary in its Content-Type. "
            "Let your HTTP client set that header."
        )
        raise UnparseableError("invalid_form", detail)
    return parts
