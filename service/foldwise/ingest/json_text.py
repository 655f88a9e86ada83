"""Take a JSON object apart without decoding its values, and say where bad JSON goes wrong."""

import re
from codecs import BOM_UTF8
from functools import cache
from mmap import mmap
from typing import Any

import msgspec
from msgspec import Raw

from foldwise.errors import FoldwiseError, UnparseableError, UnusableError, quoted, suggestion
from foldwise.ingest.bounds import check_depth, count_of
from foldwise.limits import Limits
from foldwise.schemas.selection_request import ModelSpec, ValidationSpec

Buffer = bytes | bytearray | memoryview | mmap
Members = dict[str, Any]  # Each is `Raw`, or the members of a dataset.

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)
DATASET_KEYS = ("columns", "data", "index", "records", "X", "y", "id")
DATASET_FORMS = (
    'A dataset is {"columns": […], "data": [[…], …]}, {"records": [{…}, …]}, '
    '{"X": [[…], …], "y": […]} or {"id": "…"}.'
)
_INNER_KEYS = {"validation": ValidationSpec.model_fields, "models": ModelSpec.model_fields}
_FILE_ADVICE = "To send a file, use multipart: curl -F dataset=@data.csv -F target=…"
_UNKNOWN_KEY = re.compile(r"Object contains unknown field `([^`]{0,100})")
_JSON_START = re.compile(rb"\s*[\[{]")
_BODY = "The body"
_ABSENT = Raw()


def escaped(key: object) -> str:
    """A key as one step of a JSON pointer, cut short if it is absurd."""
    return str(key)[:80].replace("~", "~0").replace("/", "~1")


def split_object(
    text: Buffer | Raw, keys: tuple[str, ...], limits: Limits, pointer: str, what: str = ""
) -> Members:
    """Check all the syntax in one pass, and give the members that are present."""
    view, what = memoryview(text), what or pointer or _BODY
    if bytes(view[:3]) == BOM_UTF8:  # Windows tools write this mark, and RFC 8259 lets us skip it.
        view = view[3:]
    try:
        return _members(_decoder(keys).decode(view))
    except msgspec.ValidationError as error:
        if what == _BODY and not _JSON_START.match(view):
            raise _malformed("", view, pointer, what) from None
        raise _misshapen(str(error), keys, pointer, what) from None
    except UNREADABLE as error:
        raise _malformed(str(error), view, pointer, what) from None
    except RecursionError:
        check_depth(limits.max_depth + 1, limits, pointer or None)
        raise


@cache
def _shape(keys: tuple[str, ...]) -> Any:
    fields = [
        (key, _shape(DATASET_KEYS) | None, None) if key == "dataset" else (key, Raw, _ABSENT)
        for key in keys
    ]
    return msgspec.defstruct("Shape", fields, forbid_unknown_fields=True)


@cache
def _decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(_shape(keys))


def _members(struct: msgspec.Struct) -> Members:
    return {
        key: value if isinstance(value, Raw) else _members(value)
        for key, value in msgspec.structs.asdict(struct).items()
        if value is not _ABSENT and value is not None
    }


def _misshapen(message: str, keys: tuple[str, ...], pointer: str, what: str) -> FoldwiseError:
    if message.endswith("at `$.dataset`"):
        keys, pointer = DATASET_KEYS, f"{pointer}/dataset"
    if unknown := _UNKNOWN_KEY.match(message):
        return unknown_key(unknown[1], keys, pointer)
    if keys == DATASET_KEYS:
        return UnusableError("invalid_dataset", DATASET_FORMS, pointer)
    detail = f"{what} must be a JSON object: {{…}}."
    return UnusableError("invalid_request", detail, pointer)


def unknown_key(key: str, keys: tuple[str, ...], pointer: str) -> FoldwiseError:
    advice = suggestion(key, keys) or f" The keys here are: {', '.join(keys) or 'none'}."
    if keys == DATASET_KEYS:
        advice = f"{suggestion(key, keys)} {DATASET_FORMS}"
    elif key in DATASET_KEYS and not pointer:
        advice = f" {DATASET_FORMS} It goes under the key 'dataset'."
    elif homes := [home for home in keys if key in _INNER_KEYS.get(home, ())]:
        advice = f" It goes inside '{homes[0]}'."
    elif key == "summary" and pointer == "/model":
        advice = ' Send only the reply\'s "model", which "include": ["model"] adds to it.'
    detail = f"Unknown key {quoted(key)}.{advice}"
    return UnusableError("unknown_key", detail, f"{pointer}/{escaped(key)}")


def _malformed(message: str, text: memoryview, pointer: str, what: str) -> FoldwiseError:
    position = re.search(r"\(byte (\d+)\)", message)
    at = int(position[1]) if position else len(text)
    if not text:
        cause = "it is empty. Send a JSON object; /docs has examples."
    elif what == _BODY and not _JSON_START.match(text):
        cause = f"it does not start with '{{'. {_FILE_ADVICE}"
    elif re.match(rb".?(NaN|Infinity)", text[max(at - 1, 0) : at + 10], re.S):
        cause = f"it has NaN or Infinity at {_line(text, at)}. For a missing cell, send null."
    elif position and re.search(rb"\\u[dD][89a-fA-F]", text[max(at - 12, 0) : at]):
        cause = f"it has half a surrogate pair at {_line(text, at)}. Send whole characters."
    elif position:
        reason = message[: position.start()].removeprefix("JSON is malformed: ").strip()
        cause = f"{reason} at {_line(text, at)}. Write it with a JSON library."
    elif "truncated" in message:
        cause = f"it is cut short, or has half a surrogate pair, by {_line(text, at)}."
    else:
        cause = "a key is not UTF-8 text. Encode the JSON as UTF-8."
    detail = f"{what} is not valid JSON: {cause}"
    return UnparseableError("invalid_json", detail, pointer or None)


def _line(text: memoryview, at: int) -> str:
    breaks = count_of(ord("\n"), text[:at])
    return f"line {breaks + 1}, byte {at}"
