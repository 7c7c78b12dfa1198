"""The server itself, and the answer for whatever else Oozie has."""

from importlib import metadata

from fastapi import Request, Response

from rayflow.gateway.auth import Caller, Reader
from rayflow.gateway.errors import Json
from rayflow.gateway.oozie.protocol import Asked, new_router, not_offered

router = new_router()


@router.get("/versions")
def oozie_versions(_: Caller) -> Json:
    return Json([1, 2])


@router.get("/{version}/admin/status")
def oozie_status(_: Reader, query: Asked) -> Json:
    return Json({"systemMode": "NORMAL"})


@router.get("/{version}/admin/build-version")
def oozie_build_version(_: Reader, query: Asked) -> Json:
    version = f"rayflow-{metadata.version('rayflow')}"
    return Json({"buildVersion": version, "buildInfo": {"build.version": version}})


@router.options("/{path:path}")
def oozie_handshake(_: Caller) -> Response:
    """Oozie's Java client asks this first, to learn how to sign in."""
    return Response()


@router.api_route("/{path:path}", methods=["GET", "POST", "PUT", "DELETE"])
def oozie_other(_: Caller, request: Request, path: str) -> Response:
    raise not_offered(f"{request.method} /oozie/{path[:200]}")
