"""The API explorer at /docs, which needs nothing from the internet."""

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles


def add_explorer(app: FastAPI) -> None:
    @app.get("/docs", include_in_schema=False)
    async def explorer() -> HTMLResponse:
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

    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_swagger", "resources")]))
