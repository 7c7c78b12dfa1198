"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from rayflow.gateway import errors
from rayflow.gateway.limits import Limits
from rayflow.gateway.routes import health, schedules
from rayflow.service.hub import Hub

_ROUTERS = [
    health.router,
    schedules.router,
]


def create_app(hub: Hub) -> FastAPI:
    """The hub runs for as long as the application does."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        hub.start()
        try:
            yield
        finally:
            hub.stop()

    app = FastAPI(
        title="rayflow",
        version=version("rayflow"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        default_response_class=errors.Json,
        responses=errors.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.hub = hub
    app.add_middleware(Limits)
    errors.install(app)
    for router in _ROUTERS:
        app.include_router(router)
    return app
