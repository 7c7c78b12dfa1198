"""Tokens, the record of changes, and retention."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.shapes import Body, Paging
from rayflow.model.units import parse_duration
from rayflow.queries.responses import AuditEntry, CreatedToken, PurgeResult, TokenView
from rayflow.store.tokens import Role

router = APIRouter(prefix="/api/v1", tags=["Administration"])


class NewToken(Body):
    name: str
    role: Role
    app: str | None = Field(None, description="The one app of a token whose role is `trigger`.")


class Purge(Body):
    older_than: str | float = Field(examples=["30d"], description="A duration, or seconds.")
    preview: bool = False


@router.post("/tokens", status_code=201)
def create_token(body: NewToken, service: Admin) -> CreatedToken:
    return service.create_token(body.name, body.role, body.app)


@router.get("/tokens")
def list_tokens(service: Admin, paging: Paging) -> list[TokenView]:
    return paging.of(service.tokens)


@router.delete("/tokens/{name}")
def revoke_token(name: str, service: Admin) -> TokenView:
    """It stops working at once, on every gateway."""
    return service.revoke_token(name)


@router.get("/audit")
def list_changes(
    service: Reader,
    paging: Paging,
    subject: Annotated[
        str | None, Query(description="A run's whole id, an app, a token or a secret.")
    ] = None,
) -> list[AuditEntry]:
    """Who changed what, newest first. Who started a run is that run's `user`."""
    return paging.of(partial(service.audit_log, subject=subject))


@router.post("/purge")
def purge(body: Purge, service: Admin) -> PurgeResult:
    """Removes the runs that ended longer ago than that, with their files, and code that nothing uses."""
    return service.purge(parse_duration(body.older_than), preview=body.preview)
