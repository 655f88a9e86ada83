"""Every error as RFC 9457 problem+json."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from foldwise.errors import FoldwiseError, Place
from foldwise.schemas.service import ERRORS, Fault, Problem

MEDIA_TYPE = "application/problem+json"
_MOST_BYTES = 8000
_MOST_PLACES = 20
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def describe(error: FoldwiseError) -> Problem:
    status = next((status for status, kind in ERRORS.items() if isinstance(error, kind)), 500)
    return problem(status, error.code, error.detail, error.places)


def problem(status: int, code: str, detail: str, places: Sequence[Place] = ()) -> Problem:
    """Under 8 KB, whatever the caller put in the names that it quotes."""
    described = Problem(
        type=f"urn:foldwise:problem:{code}",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=_clipped(detail, 1000),
        code=code,
        errors=[
            Fault(pointer=_clipped(place.pointer, 300), detail=_clipped(place.detail, 1000))
            for place in places[:_MOST_PLACES]
        ],
    )
    while described.errors and len(described.model_dump_json().encode()) > _MOST_BYTES:
        described.errors.pop()
    return described


def _clipped(text: str, length: int) -> str:
    text = text[: length + 1].encode(errors="backslashreplace").decode()  # Lone surrogates.
    return text if len(text) <= length else text[:length] + "…"


class ProblemResponse(Response):
    media_type = MEDIA_TYPE

    def __init__(self, described: Problem, headers: Mapping[str, str] | None = None) -> None:
        headers = {**_HEADERS.get(described.status, {}), **(headers or {})}
        super().__init__(described.model_dump_json(), described.status, headers)
        self.code = described.code

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["problem_code"] = self.code  # For the log.
        await super().__call__(scope, receive, send)


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(FoldwiseError)
    async def refused(request: Request, error: FoldwiseError) -> Response:
        return ProblemResponse(describe(error))

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        faults = [
            f"The {fault['loc'][0]} parameter '{fault['loc'][-1]}' is wrong: {fault['msg']}."
            for fault in error.errors()
        ]
        return ProblemResponse(problem(422, "invalid_parameter", " ".join(faults)))

    @app.exception_handler(HTTPException)
    async def not_routed(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        headers = dict(error.headers or {})
        detail = error.detail
        if status == HTTPStatus.NOT_FOUND:
            detail = "There is no such route. They are listed at /docs."
        elif status == HTTPStatus.METHOD_NOT_ALLOWED:
            headers["Allow"] = _allowed_methods(app, request)
            detail = f"This route takes only {headers['Allow']}. See /docs."
        return ProblemResponse(problem(status.value, status.name.lower(), detail), headers)


def _allowed_methods(app: FastAPI, request: Request) -> str:
    """The router names only those of the first route with this path."""
    scope = {key: request.scope[key] for key in ("type", "path", "root_path", "headers")}
    return ", ".join(
        method
        for method in ("GET", "HEAD", "POST", "DELETE")
        if any(route.matches(scope | {"method": method})[0] == Match.FULL for route in app.routes)
    )
