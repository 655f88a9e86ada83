"""What pydantic found wrong with a request, as one short error that points to each place."""

import math
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from foldwise.data.table import escaped
from foldwise.errors import (
    FoldwiseError,
    Place,
    UnusableError,
    suggestion,
)
from foldwise.ingest.json_text import unknown_key

_MOST_PLACES = 5
_MOST_FINDINGS_TO_LIST = 300_000  # Listing them all, to show a few, takes microseconds each.
_BOUNDS = {
    "less_than": "less than",
    "less_than_equal": "at most",
    "greater_than": "greater than",
    "greater_than_equal": "at least",
}
_SCALARS = {"bool": "true or false", "float": "a number", "int": "a number", "str": "a string"}


def refusal(error: ValidationError, spec_type: type[BaseModel]) -> FoldwiseError:
    if error.error_count() > _MOST_FINDINGS_TO_LIST:
        detail = f"The request has {error.error_count():,} faults. See /docs for its shape."
        return UnusableError("invalid_request", detail, "")
    findings = _without_other_members(error.errors(include_url=False), spec_type)
    # A misspelt key explains a missing one, so it comes first, and the outermost before all.
    findings.sort(key=lambda own: len(own["loc"]) if own["type"] == "extra_forbidden" else math.inf)
    explained = [_explained(finding, spec_type) for finding in findings[: 20 * _MOST_PLACES]]
    places = list(_one_for_each_place(explained))[:_MOST_PLACES]
    code = "unknown_key" if findings[0]["type"] == "extra_forbidden" else "invalid_request"
    first = places[0]
    detail = f"At {first.pointer}: {first.detail}" if first.pointer else first.detail
    return UnusableError(code, detail, places=places)


def _without_other_members(
    findings: list[ErrorDetails], spec_type: type[BaseModel]
) -> list[ErrorDetails]:
    """A member of a union that refuses another member's key is not the one that was meant."""
    unmeant = {
        found["loc"][:-1]
        for found in findings[: 20 * _MOST_PLACES]
        if found["type"] == "extra_forbidden"
        and found["loc"][-1] in _follow(list(found["loc"][:-1]), spec_type)[2]
    }
    meant = [found for found in findings if found["loc"][:-1] not in unmeant]
    return meant if any(found["type"] != "float_type" for found in meant) else findings


def _one_for_each_place(places: list[Place]) -> Iterator[Place]:
    """Each member of a union reports its own fault. Keep the deepest, and join equal ones."""
    details: dict[str, dict[str, None]] = {}
    for place in places:
        if not any(other.pointer.startswith(f"{place.pointer}/") for other in places):
            details.setdefault(place.pointer, {})[place.detail] = None
    for pointer, said in details.items():
        first, *rest = said
        choices = [detail.removeprefix("It should be ") for detail in rest]
        yield Place(pointer, " or ".join([first, *choices]).replace(". or ", " or "))


def _explained(finding: ErrorDetails, spec_type: type[BaseModel]) -> Place:
    *path, last = finding["loc"] or ("",)
    if finding["type"] == "extra_forbidden":
        pointer, _, keys = _follow(path, spec_type)
        if last in keys:
            return Place(f"{pointer}/{last}", f"Send only one of: {', '.join(keys)}.")
        return unknown_key(str(last), keys, pointer).places[0]
    pointer, member, keys = _follow(list(finding["loc"]), spec_type)
    message = finding["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    if finding["type"] == "missing":
        message = f"'{last}' is required"
    elif finding["type"] == "model_type":
        keys = keys[:1] if member is None else ()
        message = "It should be an object" + "".join(f', such as {{"{key}": …}}' for key in keys)
    elif finding["type"] == "bool_type" and member is None:
        message = "It should be true or false, in lower case"
    elif finding["type"] in _BOUNDS:
        message = f"It should be {_BOUNDS[finding['type']]} {min(finding['ctx'].values()):.15g}"
    elif member in _SCALARS and finding["type"].endswith("_type"):
        message = f"It should be {_SCALARS[member]}"
    advice = ""
    if finding["type"] == "literal_error" and isinstance(finding["input"], str):
        advice = suggestion(finding["input"], finding["ctx"]["expected"].split("'")[1::2])
    return Place(pointer, f"{message[0].upper()}{message[1:400]}.{advice}")


def _follow(
    path: list[int | str], spec_type: type[BaseModel]
) -> tuple[str, str | None, tuple[str, ...]]:
    """The pointer for pydantic's path, the union member it ends in, and the keys allowed there."""
    pointer, member, schemas = "", None, [spec_type]
    for step in path:
        fields = [field for schema in schemas if (field := schema.model_fields.get(str(step)))]
        if fields:
            schemas = [schema for field in fields for schema in _schemas_in(field.annotation)]
        if fields or isinstance(step, int):
            pointer, member = f"{pointer}/{escaped(step)}", None
        else:
            member = step
    return pointer, member, tuple(key for schema in schemas for key in schema.model_fields)


def _schemas_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [schema for argument in get_args(annotation) for schema in _schemas_in(argument)]
