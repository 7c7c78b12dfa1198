"""Oozie's status and version routes, and the refusal of all routes that rayflow does not offer."""

from importlib import metadata

from fastapi import Request, Response

from rayflow.gateway.auth import Caller, Reader
from rayflow.gateway.console.formats import url
from rayflow.gateway.console.pages import redirect
from rayflow.gateway.errors import AsciiJson
from rayflow.gateway.oozie.protocol import Query, new_router, not_offered

router = new_router()


@router.get("")
@router.get("/")
def oozie_console(job: str = "") -> Response:
    """Redirects from the address of Oozie's console. Bookmarks and apps' mails link to `?job=ID`."""
    return redirect(url("runs", job.partition("@")[0]) if job else "/")


@router.get("/versions")
def oozie_versions(_: Caller) -> AsciiJson:
    return AsciiJson([1, 2])


@router.get("/{version}/admin/status")
def oozie_status(_: Reader, query: Query) -> AsciiJson:
    query.only()
    return AsciiJson({"systemMode": "NORMAL"})


@router.get("/{version}/admin/build-version")
def oozie_build_version(_: Reader, query: Query) -> AsciiJson:
    query.only()
    version = f"rayflow-{metadata.version('rayflow')}"
    return AsciiJson({"buildVersion": version, "buildInfo": {"build.version": version}})


@router.options("/{path:path}")
def oozie_handshake(_: Caller) -> Response:
    """Oozie's Java client asks this first, to learn how to sign in."""
    return Response()


@router.api_route("/{path:path}", methods=["GET", "POST", "PUT", "DELETE"])
def oozie_other(_: Caller, request: Request, path: str) -> Response:
    raise not_offered(f"{request.method} /oozie/{path[:200]}")
