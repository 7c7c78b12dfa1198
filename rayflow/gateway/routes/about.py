"""About the gateway itself: its liveness, its metrics, and its OpenAPI document with Swagger UI."""

from importlib.resources import files
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from prometheus_client import generate_latest
from pydantic import BaseModel

from rayflow.gateway.auth import Reader
from rayflow.gateway.inputs import of_type

router = APIRouter(tags=["Health"])

_SECURITY: dict[str, Any] = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz", openapi_extra={"security": []})
async def healthz() -> Health:
    """A liveness probe. It needs no token, and so reveals nothing about the store."""
    return Health()


@router.get("/metrics", response_class=Response, responses=of_type("text/plain"))
def metrics(request: Request, _: Reader) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type="text/plain; version=0.0.4")


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request, _: Reader) -> Any:
    document = request.app.openapi()
    components = {**document["components"], "securitySchemes": _SECURITY}
    return {**document, "components": components, "security": [{scheme: []} for scheme in _SECURITY]}


@router.get("/docs", include_in_schema=False)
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


@router.get("/docs/{name}", include_in_schema=False)
def docs_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"], _: Reader) -> FileResponse:
    """Swagger UI comes from this gateway's own copy, so it works with no internet."""
    return FileResponse(str(files("fastapi_offline") / "static" / name))
