"""The OpenAPI document, and Swagger UI for it from this gateway's own copy."""

from importlib.resources import files
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse

from rayflow.gateway.auth import Reader

router = APIRouter(include_in_schema=False)

_SECURITY: dict[str, Any] = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"


@router.get("/openapi.json")
def openapi(request: Request, _: Reader) -> Any:
    document = request.app.openapi()
    components = {**document["components"], "securitySchemes": _SECURITY}
    return {**document, "components": components, "security": [{scheme: []} for scheme in _SECURITY]}


@router.get("/docs")
def docs(_: Reader) -> HTMLResponse:
    page = get_swagger_ui_html(
        openapi_url="openapi.json",
        title="rayflow API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="data:,",
    )
    page.headers["Content-Security-Policy"] = _POLICY
    return page


@router.get("/docs/{name}")
def docs_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"], _: Reader) -> FileResponse:
    return FileResponse(str(files("fastapi_offline") / "static" / name))
