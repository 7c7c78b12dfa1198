"""Signing in, and the checks on every page and form. A route takes `Viewer` or `Operator`."""

import hmac
import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request, Response

from rayflow.client.local import LocalClient
from rayflow.gateway import auth
from rayflow.gateway.console.pages import form_key, new_router, redirect, render
from rayflow.gateway.inputs import form_of
from rayflow.model.errors import ForbiddenError, InputError, UnauthorizedError
from rayflow.store.tokens import Principal

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_SIGNED_IN_SECONDS = 7 * 86400

router = new_router()


async def _fields(request: Request) -> dict[str, str]:
    """A form's fields. The sign-in form has no CSRF key, so the browser's origin headers are checked too."""
    site, origin, host = map(request.headers.get, ("sec-fetch-site", "origin", "host"))
    is_ours = site == "same-origin" if site else not origin or origin.endswith(f"://{host}")
    if not is_ours:
        raise ForbiddenError("the form was sent from another site")
    fields = dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))
    if any("\0" in text for field in fields.items() for text in field):
        raise InputError("the form holds a NUL character")
    return fields


Fields = Annotated[dict[str, str], Depends(_fields)]


def _authenticate(request: Request, token: str) -> Principal:
    if not (principal := auth.gateway_of(request).principal_of(token)):
        raise UnauthorizedError("That token is unknown, or was revoked." if token else "Sign in first.")
    if not principal.may_read:
        raise UnauthorizedError(f"That token may only trigger {principal.app}. Use a read or an admin token.")
    request.state.principal = principal
    return principal


def _viewer(request: Request) -> LocalClient:
    return auth.gateway_of(request).client.acting_for(_authenticate(request, auth.token_of(request)).name)


def _sender(request: Request, fields: Fields) -> LocalClient:
    principal = _authenticate(request, token := request.cookies.get(auth.COOKIE, ""))
    if not hmac.compare_digest(fields.get("form_key", "").encode(), form_key(token).encode()):
        raise ForbiddenError("the form is not from this sign-in; load the page again")
    return auth.gateway_of(request).client.acting_for(principal.name)


Viewer = Annotated[LocalClient, Depends(_viewer)]
Sender = Annotated[LocalClient, Depends(_sender)]
"""Whoever sent one of the console's own forms, with any role."""


def _operator(request: Request, client: Sender) -> LocalClient:
    if not request.state.principal.is_admin:
        raise ForbiddenError(f"this needs an admin token, and {client.user} may only read")
    return client


Operator = Annotated[LocalClient, Depends(_operator)]


@router.get("/sign-in")
def console_sign_in_page(request: Request) -> Response:
    return render(request, "sign_in.html", onward="/", message="")


@router.post("/sign-in", openapi_extra=form_of("token", "onward"))
def console_sign_in(request: Request, fields: Fields) -> Response:
    token, onward = fields.get("token", "").strip(), fields.get("onward", "")
    onward = onward if _LOCAL_PATH.fullmatch(onward) else "/"
    try:
        _authenticate(request, token)
    except UnauthorizedError as error:
        return render(request, "sign_in.html", 401, onward=onward, message=error)
    response = redirect(onward)
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    # Lax, so that a link in an alert opens its page. No GET changes anything.
    response.set_cookie(
        auth.COOKIE, token, _SIGNED_IN_SECONDS, secure=is_secure, httponly=True, samesite="lax"
    )
    return response


@router.post("/sign-out")
def console_sign_out(_: Sender) -> Response:
    response = redirect("/sign-in")
    response.delete_cookie(auth.COOKIE)
    return response
