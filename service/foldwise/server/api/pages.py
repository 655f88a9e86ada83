"""The upload page at /, the explorer at /docs, and how routes say that they also answer in HTML."""

from functools import cache
from typing import Any, get_args

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, JSONResponse

from foldwise.report import page
from foldwise.schemas.selection_request import MetricName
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


@router.get("/docs")
async def explorer() -> HTMLResponse:
    """It needs nothing from the internet."""
    # Relative links, which hold under a gateway's path prefix too.
    return get_swagger_ui_html(
        title="Foldwise API",
        openapi_url="openapi.json",
        swagger_js_url="docs/assets/swagger-ui-bundle.js",
        swagger_css_url="docs/assets/swagger-ui.css",
        swagger_favicon_url="docs/assets/favicon-32x32.png",
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "displayRequestDuration": True,
            "defaultModelsExpandDepth": 0,
            "validatorUrl": None,
        },
    )


@router.post("/columns")
async def list_columns(request: Request) -> JSONResponse:
    """For the page alone, to offer a file's columns in any format without storing it."""
    return JSONResponse(await hand_over(request, "foldwise.server.tasks.modelling:columns"))


@cache
def _upload_page() -> bytes:
    return page.render("upload/page.html", metric_names=get_args(MetricName))
