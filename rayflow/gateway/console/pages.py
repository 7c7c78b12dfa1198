"""What every page shares: its templates, its headers and how it fails."""

import hashlib
import hmac
import inspect
from collections.abc import Sequence
from http import HTTPStatus
from importlib.resources import files
from typing import Annotated, Any

import jinja2
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse

from rayflow.gateway import auth, errors
from rayflow.gateway.console import formats, zones
from rayflow.gateway.console.filters import Faults
from rayflow.model.errors import NotFoundError, UnauthorizedError
from rayflow.model.ids import kind_of
from rayflow.queries import seen
from rayflow.queries.action_status import status_in

PAGE = 50
Count = Annotated[int, Query(ge=0, lt=2**53)]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_SCRIPTS = ("live.js", "forms.js", "view.js")
_TYPES = {"console.css": "text/css", "icon.svg": "image/svg+xml"} | dict.fromkeys(_SCRIPTS, "text/javascript")
_STATIC = {name: (files(__package__) / "static" / name).read_bytes() for name in _TYPES}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    name: each
    for name, each in vars(formats).items()
    if inspect.isfunction(each) and each.__module__ == formats.__name__
}
_templates.filters |= {"kind": kind_of, "run_state": seen.of_run, "slot_state": seen.of_slot}
_templates.globals |= {
    "url": formats.url,
    "scripts": _SCRIPTS,
    "status_in": status_in,
    "static_version": hashlib.sha256(b"".join(_STATIC.values())).hexdigest()[:12],
}


def form_key(token: str) -> str:
    """The CSRF key in each form. Another site cannot work it out, and it does not reveal the token."""
    return hmac.new(token.encode(errors="backslashreplace"), b"console form", "sha256").hexdigest()


def render(
    request: Request,
    template: str,
    status: int = 200,
    /,
    *,
    faults: Faults | None = None,
    own_zone: str | None = None,
    **values: Any,
) -> Response:
    """Times are shown in the viewer's zone, unless the page is of something that has `own_zone`."""
    user = getattr(request.state, "principal", None)
    with zones.showing(shown_zone := own_zone or zones.of_viewer(request)):
        page = _templates.get_template(template).render(
            user=user,
            may_change=bool(user and user.is_admin),
            form_key=form_key(request.cookies.get(auth.COOKIE, "")),
            query=request.query_params,
            faults=faults or {},
            shown_zone=shown_zone,
            own_zone=own_zone,
            **values,
        )
    # A job's output can hold half of a surrogate pair, and UTF-8 cannot.
    return HTMLResponse(page.encode(errors="backslashreplace"), HTTPStatus.BAD_REQUEST if faults else status)


def paged(found: Sequence[Any], offset: int, size: int, *path: object, **query: object) -> dict[str, Any]:
    """A template's `rows`, `previous` and `next`. `found` has a row more than `size` if there are more."""
    return {
        "rows": found[:size],
        "previous": formats.url(*path, **query, offset=max(offset - size, 0)) if offset else None,
        "next": formats.url(*path, **query, offset=offset + size) if len(found) > size else None,
    }


def redirect(url: str) -> Response:
    return RedirectResponse(url, HTTPStatus.SEE_OTHER)


def show_message(request: Request, title: str, message: str, status: int = 200) -> Response:
    """A page with one message. The console's script shows it inside the form that was sent."""
    return render(request, "message.html", status, title=title, message=message)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return show_message(request, "Bad Request", faults, HTTPStatus.BAD_REQUEST)
    if isinstance(error, UnauthorizedError):
        is_expected = request.method == "GET" and auth.COOKIE not in request.cookies
        here = f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}".removesuffix("?")
        onward = here if request.method == "GET" else "/"
        response = render(request, "sign_in.html", 401, onward=onward, message="" if is_expected else error)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    status = HTTPStatus(errors.status_of(error))
    return show_message(request, status.phrase, str(error), status)


async def not_found(request: Request, error: Exception) -> Response:
    """The 404 for a path that has no route: a page for a browser, and JSON for anything else."""
    if "text/html" not in request.headers.get("accept", "") or request.url.path.startswith("/api/"):
        return await errors.answer(request, error)
    response = _failure(request, NotFoundError(f"there is no page {request.url.path!r:.200}"))
    response.headers.update(_HEADERS)
    return response


def new_router() -> APIRouter:
    return APIRouter(route_class=errors.route_class(_failure, _HEADERS), include_in_schema=False)


router = new_router()


@router.get("/static/{name}")
def console_static(name: str, v: str = "") -> Response:
    """The style sheet, a script or the icon. `v` is a hash of them, so no browser uses an old copy."""
    if name not in _STATIC:
        raise NotFoundError(f"there is no file {name!r}")
    return Response(_STATIC[name], media_type=_TYPES[name], headers={"Cache-Control": "max-age=86400"})
