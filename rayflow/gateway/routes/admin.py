"""Tokens, the record of changes, and retention."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.shapes import Body, Paging
from rayflow.model.units import parse_duration
from rayflow.store.tokens import Role

router = APIRouter(prefix="/api/v1", tags=["Administration"])


class NewToken(Body):
    name: str
    role: Role
    app: str | None = Field(None, description="The one app of a token whose role is `trigger`.")


class Token(BaseModel):
    name: str
    role: Role
    app: str | None
    created_by: str
    created_at: str
    revoked_at: str | None


class MadeToken(Token):
    token: str = Field(description="Shown this once.")


class Entry(BaseModel):
    at: str
    user: str
    verb: str
    subject: str = Field(description="A run's id, or the name of an app, a token or a secret.")


class Purge(Body):
    older_than: str | float = Field(examples=["30d"], description="A duration, or seconds.")
    preview: bool = False


class Purged(BaseModel):
    before: str
    preview: bool
    runs: int
    snapshots: int


@router.post("/tokens", status_code=201, response_model=MadeToken)
def create_token(body: NewToken, service: Admin) -> Any:
    return service.admin.create_token(body.name, body.role, body.app)


@router.get("/tokens", response_model=list[Token])
def list_tokens(service: Admin, paging: Paging) -> Any:
    return paging.of(service.admin.tokens)


@router.delete("/tokens/{name}", response_model=Token)
def revoke_token(name: str, service: Admin) -> Any:
    """It stops working at once, on every gateway."""
    return service.admin.revoke_token(name)


@router.get("/audit", response_model=list[Entry])
def list_changes(
    service: Reader,
    paging: Paging,
    subject: Annotated[
        str | None, Query(description="A run's whole id, an app, a token or a secret.")
    ] = None,
) -> Any:
    """Who changed what, newest first. Who started a run is that run's `user`."""
    return paging.of(partial(service.admin.changes, subject=subject))


@router.post("/purge", response_model=Purged)
def purge(body: Purge, service: Admin) -> Any:
    """Removes the runs that ended longer ago than that, with their files, and code that nothing uses."""
    return service.admin.purge(parse_duration(body.older_than), preview=body.preview)
