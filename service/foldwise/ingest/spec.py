"""Decode a request's options within the limits, and validate them."""

from typing import Any, TypeVar

import msgspec
from pydantic import BaseModel, ValidationError

from foldwise import memory
from foldwise.errors import (
    TooLargeError,
    UnparseableError,
)
from foldwise.ingest.bounds import count_of, too_deep
from foldwise.ingest.findings import refusal
from foldwise.ingest.json_text import UNREADABLE, Members
from foldwise.limits import Limits

Spec = TypeVar("Spec", bound=BaseModel)

_BRIEF = 2**17  # Bytes of JSON, too few for their values to be worth counting.
_BYTES_A_VALUE = 80  # As Python objects, before and after validation.
_ANY = msgspec.json.Decoder(float_hook=float)  # So that pydantic names the place of 1e999.


def read_spec(members: Members, spec_type: type[Spec], limits: Limits) -> Spec:
    try:
        options = {key: _option(key, text, limits) for key, text in members.items()}
        return spec_type.model_validate(options)
    except ValidationError as error:
        raise refusal(error, spec_type) from None
    except RecursionError:
        raise too_deep(limits, None) from None
    except UNREADABLE:
        detail = "An option is not valid JSON: it must be UTF-8 text, with numbers of usual length."
        raise UnparseableError("invalid_json", detail) from None


def _option(key: str, text: bytes, limits: Limits) -> Any:
    # Only a model holds more than lists of columns or of candidates, and its cells are dearer.
    most, setting = max(
        (limits.max_cells // 4 if key == "model" else 0, "FOLDWISE_MAX_CELLS"),
        (limits.max_columns + 2 * limits.max_candidates, "FOLDWISE_MAX_COLUMNS"),
    )
    values = sum(count_of(mark, text) for mark in b",[{") if len(text) > min(most, _BRIEF) else 0
    if values > most:
        detail = f"'{key}' holds over {most:,} values. Send fewer, or raise {setting}."
        raise TooLargeError("too_many_values", detail, f"/{key}")
    memory.hold(_BYTES_A_VALUE * values + 2 * len(text), f"Send a shorter '{key}'", f"/{key}")
    option = _ANY.decode(text)
    may_be_deep = sum(map(bytes(text).count, (b"[", b"{"))) >= limits.max_depth
    level, depth = [option] * may_be_deep, 1
    while level := [value for value in level if type(value) in (list, dict)]:
        if (depth := depth + 1) > limits.max_depth:
            raise too_deep(limits, f"/{key}")
        level = [item for own in level for item in (own.values() if type(own) is dict else own)]
    return option
