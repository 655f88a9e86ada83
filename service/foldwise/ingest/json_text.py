"""Take a JSON object apart without decoding its values."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from functools import cache
from mmap import mmap
from typing import Any

import msgspec
from msgspec import Raw

from foldwise.data.table import escaped
from foldwise.errors import FoldwiseError, UnparseableError, UnusableError, quoted, suggestion
from foldwise.ingest.bounds import too_deep
from foldwise.limits import Limits
from foldwise.schemas.models import ModelSpec
from foldwise.schemas.selection_request import ValidationSpec

Buffer = bytes | bytearray | memoryview | mmap
Members = dict[str, Any]  # Each is `Raw`, or the members of a dataset.

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)
DATASET_KEYS = ("columns", "data", "index", "records", "X", "y", "id")
DATASET_FORMS = (
    'A dataset is {"columns": […], "data": [[…], …]}, {"records": [{…}, …]} or just [{…}, …], '
    '{"X": [[…], …], "y": […]} or {"id": "…"}.'
)
_INNER_KEYS = {"validation": ValidationSpec.model_fields, "models": ModelSpec.model_fields}
_FILE_ADVICE = "To send a file, use multipart: curl -F dataset=@data.csv -F target=…"
_ADVICE = "Send all of it, in UTF-8, as a JSON library writes it"
_BODY = "The body"
_ABSENT = Raw()
_RECORDS = re.compile(rb"\s*\[\s*[{\]]")


class _Key(str):
    """A type of our own, for which msgspec calls a hook."""


def split_object(
    text: Buffer | Raw, keys: tuple[str, ...], limits: Limits, pointer: str, what: str = ""
) -> Members:
    """Check all the syntax in one pass, and give the members that are present."""
    view, what = memoryview(text), what or pointer or _BODY
    if bytes(view[:3]) == BOM_UTF8:  # Windows tools write this mark, and RFC 8259 lets us skip it.
        view = view[3:]
    if what == _BODY and not re.match(rb"\s*[\[{]", view):
        cause = f"it does not start with '{{'. {_FILE_ADVICE}" if view else "it is empty."
        raise UnparseableError("invalid_json", f"{what} is not valid JSON: {cause}")
    try:
        try:
            return _split(view, keys)
        except msgspec.ValidationError:
            raise _misshapen(view, keys, pointer, what) from None
    except UNREADABLE as error:
        has_nan = re.search(rb"[\[,:]\s*-?(NaN|Infinity)\s*[,\]}]", view)
        advice = "In place of NaN or Infinity, send null" if has_nan else _ADVICE
        detail = f"{what} is not valid JSON. {error}. {advice}."
        raise UnparseableError("invalid_json", detail, pointer or None) from None
    except RecursionError:
        raise too_deep(limits, pointer or None) from None


def _split(text: memoryview, keys: tuple[str, ...]) -> Members:
    """A dataset that is a bare array of records stands for {"records": …}."""
    if keys == DATASET_KEYS and _RECORDS.match(text):
        return {"records": msgspec.json.decode(text, type=Raw)}
    try:
        return _members(msgspec.json.decode(text, type=_shape(keys)))
    except msgspec.ValidationError:
        members = _members(msgspec.json.decode(text, type=_shape(keys, opens_dataset=False)))
        if not _RECORDS.match(members.get("dataset", b"")):
            raise
        return members | {"dataset": {"records": members["dataset"]}}


@cache
def _shape(keys: tuple[str, ...], *, opens_dataset: bool = True) -> Any:
    """A dataset is split in the same pass as the body: another would add a quarter to the time."""
    fields = [
        (key, _shape(DATASET_KEYS) | None, None)
        if key == "dataset" and opens_dataset
        else (key, Raw, _ABSENT)
        for key in keys
    ]
    return msgspec.defstruct("Shape", fields, forbid_unknown_fields=True)


def _members(struct: msgspec.Struct) -> Members:
    return {
        key: value if isinstance(value, Raw) else _members(value)
        for key, value in msgspec.structs.asdict(struct).items()
        if value is not _ABSENT and value is not None
    }


def _misshapen(text: memoryview, keys: tuple[str, ...], pointer: str, what: str) -> FoldwiseError:
    def known(_: type, key: str) -> _Key:  # Stops at the first of what may be millions.
        if key not in keys:
            raise unknown_key(key, keys, pointer)
        return _Key(key)

    with suppress(msgspec.ValidationError, KeyError):
        dataset = msgspec.json.decode(text, type=dict[_Key, Raw], dec_hook=known)[_Key("dataset")]
        return _misshapen(memoryview(dataset), DATASET_KEYS, f"{pointer}/dataset", what)
    if keys == DATASET_KEYS:
        return UnusableError("invalid_dataset", DATASET_FORMS, pointer)
    detail = f"{what} must be a JSON object: {{…}}."
    return UnusableError("invalid_request", detail, pointer)


def unknown_key(key: str, keys: tuple[str, ...], pointer: str) -> FoldwiseError:
    advice = suggestion(key, keys) or f" The keys here are: {', '.join(keys) or 'none'}."
    if keys == DATASET_KEYS:
        advice = f"{suggestion(key, keys) or ' One record goes in an array.'} {DATASET_FORMS}"
    elif key in DATASET_KEYS and not pointer:
        advice = f" {DATASET_FORMS} It goes under the key 'dataset'."
    elif homes := [home for home in keys if key in _INNER_KEYS.get(home, ())]:
        advice = f" It goes inside '{homes[0]}'."
    elif key == "summary" and pointer == "/model":
        advice = ' Send only the reply\'s "model", which "include": ["model"] adds to it.'
    detail = f"Unknown key {quoted(key)}.{advice}"
    return UnusableError("unknown_key", detail, f"{pointer}/{escaped(key)}")
