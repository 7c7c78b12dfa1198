"""Liveness and metrics."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz", openapi_extra={"security": []})
async def healthz() -> Health:
    """Answers as long as the process serves. It needs no token, and so says nothing more."""
    return Health()
