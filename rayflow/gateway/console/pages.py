"""What every page shares: its templates, its headers and how it fails."""

import hashlib
import hmac
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from importlib.resources import files
from typing import Any

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from rayflow.gateway import auth, errors
from rayflow.gateway.console import formats
from rayflow.model.errors import NotFoundError, RayflowError, UnauthorizedError

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_STATIC = {name: (files(__package__) / "static" / name).read_bytes() for name in _TYPES}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= formats.FILTERS
_templates.globals |= {
    "url": formats.url,
    "static_version": hashlib.sha256(b"".join(_STATIC.values())).hexdigest()[:12],
}


def form_key(token: str) -> str:
    """Another site cannot work it out, and it does not give the token away."""
    return hmac.new(token.encode(errors="backslashreplace"), b"console form", "sha256").hexdigest()


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    user = getattr(request.state, "principal", None)
    page = _templates.get_template(template).render(
        user=user,
        may_change=bool(user and user.is_admin),
        form_key=form_key(request.cookies.get(auth.COOKIE, "")),
        query=request.query_params,
        **values,
    )
    # A job's output can hold half of a surrogate pair, and UTF-8 cannot.
    return HTMLResponse(page.encode(errors="backslashreplace"), status)


def go_to(url: str) -> Response:
    return RedirectResponse(url, HTTPStatus.SEE_OTHER)


def say(request: Request, title: str, message: str, status: int = 200) -> Response:
    """The script shows the message inside the form that was sent."""
    return render(request, "message.html", status, title=title, message=message)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return say(request, "Bad Request", faults, HTTPStatus.BAD_REQUEST)
    if isinstance(error, UnauthorizedError):
        is_expected = request.method == "GET" and auth.COOKIE not in request.cookies
        here = f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}".removesuffix("?")
        onward = here if request.method == "GET" else "/"
        response = render(request, "sign_in.html", 401, onward=onward, message="" if is_expected else error)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    status = HTTPStatus(errors.status_of(error))
    return say(request, status.phrase, str(error), status)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                response = await answer(request)
            except (RayflowError, OSError, RequestValidationError) as error:
                response = _failure(request, error)
            return _guarded(response)

        return handle


def _guarded(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def not_found(request: Request, error: Exception) -> Response:
    """For an address that no route has. A browser gets a page."""
    if "text/html" not in request.headers.get("accept", "") or request.url.path.startswith("/api/"):
        return await errors.answer(request, error)
    return _guarded(_failure(request, NotFoundError(f"there is no page {request.url.path!r:.200}")))


def new_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)


router = new_router()


@router.get("/static/{name}")
def console_static(name: str, v: str = "") -> Response:
    """`v` changes with the files, so that a browser's cache holds none that is out of date."""
    if name not in _STATIC:
        raise NotFoundError(f"there is no file {name!r}")
    return Response(_STATIC[name], media_type=_TYPES[name], headers={"Cache-Control": "max-age=86400"})
