"""The upload page at /, and how the routes that also answer in HTML say so."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, JSONResponse

from foldwise.report import page
from foldwise.server.api.handover import hand_over

# A route's `responses`. As a second content type, it would make generated clients' replies a union.
ALSO_HTML: dict[int | str, dict[str, Any]] = {
    200: {"description": "JSON, or with `Accept: text/html` one self-contained page with plots."}
}

router = APIRouter(include_in_schema=False)


@router.get("/")
def upload_page() -> HTMLResponse:
    policy = f"{page.policy(scripted=True)}; frame-ancestors 'self'"
    return HTMLResponse(_upload_page(), headers={"Content-Security-Policy": policy})


@router.post("/columns")
async def list_columns(request: Request) -> JSONResponse:
    """For the page alone, to offer a file's columns in any format without storing it."""
    return JSONResponse(await hand_over(request, "foldwise.server.tasks.modelling:column_names"))


@cache
def _upload_page() -> bytes:
    return page.render("upload.html")
