"""Counts and times the requests, for `/metrics`."""

import time

from prometheus_client import CollectorRegistry, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Tallies:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "rayflow_http_request_seconds",
            "This gateway's requests, up to the first byte of the answer.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def noted(message: Message) -> None:
            if message["type"] == "http.response.start":
                # By name: paths are without number, and a callback's is a secret.
                route = getattr(scope.get("endpoint"), "__name__", "none")
                self._seconds.labels(route, message["status"]).observe(time.monotonic() - began)
            await send(message)

        await self._app(scope, receive, noted)
