"""Takes a trigger whose token and app are known already, with no thread, query or routing of its own.

The caches may be out of date, so a trigger that they would refuse goes on to the route.
"""

import re
from contextlib import suppress

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rayflow.gateway import errors
from rayflow.gateway.auth import gateway_of, token_of
from rayflow.gateway.futures import result_of
from rayflow.gateway.routes.triggers import read_trigger, response_for, trigger_app
from rayflow.model.errors import InputError, RayflowError
from rayflow.store.tokens import digest_of
from rayflow.submission.intake import StaleVersionError

_PATH = re.compile(r"/api/v1/apps/([^/]+)/runs")


class CachedTriggers:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_plain_post = scope["type"] == "http" and scope["method"] == "POST" and not scope["query_string"]
        if not (is_plain_post and (path := _PATH.fullmatch(scope["path"]))):
            return await self._app(scope, receive, send)
        request, read = Request(scope), list[Message]()

        async def receive_again() -> Message:
            return read.pop(0) if read else await receive()

        try:
            response = await _take(path[1], request, receive, read)
        except (RayflowError, OSError, HTTPException) as error:  # A second try could start a second run.
            response = await errors.answer(request, error)
        if response is None:
            return await self._app(scope, receive_again, send)
        scope["endpoint"] = trigger_app  # For the metrics.
        return await response(scope, receive, send)


async def _take(app: str, request: Request, receive: Receive, read: list[Message]) -> Response | None:
    """None if it has started nothing. Adds the messages that it receives to `read`."""
    intake = gateway_of(request).intake
    with suppress(InputError, RequestValidationError, StaleVersionError):
        if not (principal := intake.callers.get(digest_of(token_of(request)))):
            return None
        while not read or read[-1].get("more_body"):
            read.append(await receive())
        if read[-1]["type"] == "http.disconnect":
            return None
        key, body = request.headers.get("idempotency-key"), b"".join(each.get("body", b"") for each in read)
        if answer := intake.trigger_from_cache(read_trigger(app, principal, key, body)):
            return response_for(await result_of(answer))
    return None
