"""Who is asking, and whether they may. A route takes `Reader` or `Admin`, and gets a client."""

import base64
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request

from rayflow.client.local import LocalClient
from rayflow.gateway.lifecycle import Gateway
from rayflow.model.errors import ForbiddenError, UnauthorizedError
from rayflow.store.tokens import Principal

COOKIE = "rayflow_token"
"""Accepted in place of the header only on a GET, so that another site's form cannot change anything."""


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


def token_of(request: Request) -> str:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    token = ""
    if scheme.lower() == "bearer":
        token = value.strip()
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            token = base64.b64decode(value).decode().partition(":")[2]
    elif not scheme and request.method in ("GET", "HEAD"):
        token = request.cookies.get(COOKIE, "")
    if not token:
        raise UnauthorizedError("a token is needed: send Authorization: Bearer TOKEN, or set RAYFLOW_TOKEN")
    return token


def caller(request: Request) -> Principal:
    if not (principal := gateway_of(request).principal_of(token_of(request))):
        raise UnauthorizedError("the token is unknown, or was revoked")
    return principal


def reader(request: Request) -> LocalClient:
    if not (principal := caller(request)).may_read:
        raise ForbiddenError(f"the token {principal.name} may only trigger {principal.app}")
    return gateway_of(request).client.acting_for(principal.name)


def admin(request: Request) -> LocalClient:
    if not (principal := caller(request)).is_admin:
        raise ForbiddenError(
            f"this needs an admin token, and the role of {principal.name} is {principal.role}"
        )
    return gateway_of(request).client.acting_for(principal.name)


Caller = Annotated[Principal, Depends(caller)]
Reader = Annotated[LocalClient, Depends(reader)]
Admin = Annotated[LocalClient, Depends(admin)]
