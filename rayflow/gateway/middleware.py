"""What applies to every request: the limits on its URL and body, and its timing for `/metrics`."""

import time
from functools import cache

from fastapi import HTTPException
from prometheus_client import CollectorRegistry, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rayflow.gateway.errors import error_response

_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)
MAX_BODY = 2**20
UPLOADS = "/api/v1/uploads"
"""This route reads its body only for an admin, and has its own limit."""


class RequestLimits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == UPLOADS:
            return await self._app(scope, receive, send)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return await error_response(400, "the URL holds a NUL character")(scope, receive, send)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY:
                raise HTTPException(413, f"the body is over the limit of {MAX_BODY // 2**20} MB")
            return message

        return await self._app(scope, counted, send)


class RequestMetrics:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        seconds = Histogram(
            "rayflow_http_request_seconds",
            "This gateway's requests, up to the first byte of the answer.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._seconds_of = cache(seconds.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                # By the route's name: there is no bound on distinct paths, and a callback's is a secret.
                route = getattr(scope.get("endpoint"), "__name__", "none")
                self._seconds_of(route, message["status"]).observe(time.monotonic() - began)
            await send(message)

        await self._app(scope, receive, timed)
