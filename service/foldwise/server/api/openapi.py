"""The OpenAPI document. FastAPI sees no request bodies, since workers read them; this adds them."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from foldwise.schemas.service import Problem
from foldwise.server.api.access import is_open
from foldwise.server.api.problems import MEDIA_TYPE

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_ANY_ROUTE = {
    401: "No valid API key.",
    403: "A server without keys was called by another site's page, or by an unknown name.",
    404: "Unknown, or stored under another key.",
    422: "Understood but unusable, or too costly to start.",
    500: "A stored item is damaged or gone, or Foldwise is at fault.",
    503: "The queue is full, a worker died or storage is down. See `Retry-After`.",
}
_WITH_BODY = {
    400: "Not parseable.",
    408: "The upload stalled.",
    413: "Past a size limit, or the key's quota.",
    415: "An unknown format.",
    504: "Past the deadline.",
}
_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Marks this request in the log, and comes back in the reply.",
    "schema": {"type": "string"},
}
# Kept aside until the document is made, since FastAPI would drop the nulls from examples.
_bodies: list[tuple[type[BaseModel], Mapping[str, Json]]] = []


def takes(request: type[BaseModel], examples: Mapping[str, Json]) -> Json:
    """A route's `openapi_extra`: its body as JSON, with examples by title, or as a file upload."""
    _bodies.append((request, examples))
    return {"x-body": len(_bodies) - 1}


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
            if "x-body" in operation:
                operation["requestBody"] = _request_body(*_bodies[operation.pop("x-body")])
                operation.setdefault("parameters", []).append(_REQUEST_ID)
            _add_refusals(path, operation)
    whole["components"] = {
        "schemas": _all_schemas(whole["components"]["schemas"]),
        "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
    }
    return whole


def _all_schemas(of_responses: Json) -> Json:
    requests = [request for request, _ in _bodies]
    unseen: list[type[BaseModel]] = [Problem, *requests]
    _, of_unseen = models_json_schema(
        [(schema, "validation") for schema in unseen], ref_template=_REFERENCE
    )
    forms = {_form_name(request): _form(request) for request in requests}
    schemas = of_responses | of_unseen["$defs"] | forms
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            _describe_default(field)
    return {name: schemas[name] for name in sorted(schemas) if not name.endswith("ValidationError")}


def _describe_default(field: Json) -> None:
    """In words only, because TypeScript generators make a field with a `default` compulsory."""
    if (default := field.pop("default", None)) not in (None, []):
        words = f"{field.get('description', '')} Default: `{json.dumps(default)}`."
        field["description"] = words.lstrip()


def _request_body(request: type[BaseModel], examples: Mapping[str, Json]) -> Json:
    titled = {title: {"value": body} for title, body in examples.items()}
    content = {
        "application/json": {**_of_schema(request.__name__), "examples": titled},
        "multipart/form-data": _of_schema(_form_name(request)),
    }
    return {"required": True, "content": content}


def _form_name(request: type[BaseModel]) -> str:
    return request.__name__.removesuffix("Request") + "Form"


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
    if "model_ids" in keys:
        parts["model_ids"] = text("A stored model. Repeat the field to compare several.")
    if "assessment" in keys:
        parts["test"] = file("A second file with the same columns, to estimate the error on.")
    parts["encoding"] = text("Of a CSV or TSV file, if it is not UTF-8.")
    if len(keys) > 2:
        parts["spec"] = text("The rest of the JSON body.")
    return {"type": "object", "required": ["dataset"], "properties": parts}


def _add_refusals(path: str, operation: Json) -> None:
    if is_open(path):
        refusals = {503: "Not ready."} if path == "/health/ready" else {}
    else:
        operation["security"] = [{"apiKey": []}, {}]  # A local server may have no keys.
        refusals = _ANY_ROUTE | (_WITH_BODY if "requestBody" in operation else {})
    content = {MEDIA_TYPE: _of_schema(Problem.__name__)}
    for status, description in sorted(refusals.items()):
        operation["responses"][str(status)] = {"description": description, "content": content}


def _of_schema(name: str) -> Json:
    return {"schema": {"$ref": _REFERENCE.format(model=name)}}
