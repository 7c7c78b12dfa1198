"""Liveness and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from pydantic import BaseModel

from rayflow.gateway.auth import Reader
from rayflow.gateway.inputs import of_type

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz", openapi_extra={"security": []})
async def healthz() -> Health:
    """A liveness probe. It needs no token, and so reveals nothing about the store."""
    return Health()


@router.get("/metrics", response_class=Response, responses=of_type("text/plain"))
def metrics(request: Request, _: Reader) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type="text/plain; version=0.0.4")
