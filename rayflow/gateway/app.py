"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector

from rayflow.gateway import console, errors, oozie, routes
from rayflow.gateway.cached_triggers import CachedTriggers
from rayflow.gateway.inputs import form_of
from rayflow.gateway.lifecycle import Gateway
from rayflow.gateway.middleware import RequestLimits, RequestMetrics
from rayflow.gateway.strict_routes import strict


def create_app(gateway: Gateway) -> FastAPI:
    """The application starts the gateway's background work, and stops it on shutdown."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gateway.start()
        try:
            yield
        finally:
            gateway.stop()

    app = FastAPI(
        title="rayflow",
        version=version("rayflow"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        default_response_class=errors.AsciiJson,
        responses=errors.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway = gateway
    app.state.metrics = registry = CollectorRegistry()
    registry.register(gateway)
    ProcessCollector(registry=registry)
    app.add_middleware(CachedTriggers)
    app.add_middleware(RequestLimits)
    app.add_middleware(RequestMetrics, registry=registry)
    for kind in errors.HANDLED:
        app.add_exception_handler(kind, errors.answer)
    app.add_exception_handler(404, console.pages.not_found)
    for router in routes.ROUTERS:
        app.include_router(strict(router))
    for router in oozie.ROUTERS:  # Oozie's API has its own rules for what is unknown.
        app.include_router(router)
    for router in console.ROUTERS:
        app.include_router(strict(router, form_of()))
    return app
