"""The OpenAPI document. FastAPI sees no request bodies, since workers read them; this adds them."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from foldwise.api.access import is_open
from foldwise.api.problems import MEDIA_TYPE
from foldwise.schemas.service import Problem

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_ANY_ROUTE = {
    401: "No valid API key.",
    403: "A server without keys was called by another site's page, or by an unknown name.",
    404: "Unknown, or stored under another key.",
    422: "Understood but unusable, or too costly to start.",
    503: "The queue is full, a worker died or storage is down. See `Retry-After`.",
}
_WITH_BODY = {
    400: "Not parseable.",
    408: "The upload stalled.",
    413: "Past a size limit.",
    415: "An unknown format.",
    504: "Past the deadline.",
}
_request_schemas: dict[str, type[BaseModel]] = {}


def takes(request: type[BaseModel], examples: Mapping[str, Json]) -> Json:
    """A route's `openapi_extra`: its body as JSON, with examples by title, or as a file upload."""
    _request_schemas[request.__name__] = request
    as_json = {
        "schema": {"$ref": _REFERENCE.format(model=request.__name__)},
        "examples": {title: {"value": body} for title, body in examples.items()},
    }
    content = {"application/json": as_json, "multipart/form-data": {"schema": _form(request)}}
    return {"requestBody": {"required": True, "content": content}}


def _form(request: type[BaseModel]) -> Json:
    def text(description: str) -> Json:
        return {"type": "string", "description": description, "example": ""}

    def file(description: str) -> Json:
        return {"type": "string", "format": "binary", "description": description}

    keys = request.model_fields
    parts = {"dataset": file("A CSV, TSV, Parquet or xlsx file.")}
    if "target" in keys:
        parts["target"] = text("The column to predict.")
    if "model_id" in keys:
        parts["model_id"] = text("A stored model.")
    if "assessment" in keys:
        parts["test"] = file("A second file with the same columns, to estimate the error on.")
    if len(keys) > 1:
        parts["spec"] = text("The rest of the JSON body.")
    name = request.__name__.removesuffix("Request") + "Form"
    return {"title": name, "type": "object", "required": ["dataset"], "properties": parts}


def document(app: FastAPI) -> Json:
    whole = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    for path, operations in whole["paths"].items():
        for operation in operations.values():
            _add_refusals(path, operation)
    described = [(schema, "validation") for schema in (*_request_schemas.values(), Problem)]
    _, added = models_json_schema(described, ref_template=_REFERENCE)  # type: ignore[arg-type]
    schemas = whole["components"]["schemas"] | added["$defs"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    whole["components"] = {
        "schemas": dict(sorted(schemas.items())),
        "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
    }
    return whole


def _add_refusals(path: str, operation: Json) -> None:
    if is_open(path):
        refusals = {503: "Not ready."} if path == "/health/ready" else {}
    else:
        operation["security"] = [{"apiKey": []}, {}]  # A local server may have no keys.
        refusals = _ANY_ROUTE | (_WITH_BODY if "requestBody" in operation else {})
    content = {MEDIA_TYPE: {"schema": {"$ref": _REFERENCE.format(model=Problem.__name__)}}}
    for status, description in sorted(refusals.items()):
        operation["responses"][str(status)] = {"description": description, "content": content}
