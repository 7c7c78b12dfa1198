"""Tokens, the audit log, and retention."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.inputs import Paging, RequestBody
from rayflow.model.units import parse_duration
from rayflow.queries.responses import AuditEntry, CreatedToken, PurgeResult, TokenView
from rayflow.store.tokens import Role

router = APIRouter(prefix="/api/v1", tags=["Administration"])


class NewToken(RequestBody):
    name: str
    role: Role
    app: str | None = Field(None, description="The one app of a token whose role is `trigger`.")


class PurgeBody(RequestBody):
    older_than: str | float = Field(examples=["30d"], description="A duration, or seconds.")
    preview: bool = False


@router.post("/tokens", status_code=201)
def create_token(body: NewToken, client: Admin) -> CreatedToken:
    return client.create_token(body.name, body.role, body.app)


@router.get("/tokens")
def list_tokens(client: Admin, paging: Paging) -> list[TokenView]:
    return paging.of(client.tokens)


@router.delete("/tokens/{name}")
def revoke_token(name: str, client: Admin) -> TokenView:
    """The token stops working at once, on every gateway."""
    return client.revoke_token(name)


@router.get("/audit")
def list_changes(
    client: Reader,
    paging: Paging,
    subject: Annotated[str | None, Query(description="A run's id, an app, a token or a secret.")] = None,
) -> list[AuditEntry]:
    """Who changed what, newest first. Who started a run is that run's `user`."""
    return paging.of(client.audit_log, subject=subject)


@router.post("/purge")
def purge(body: PurgeBody, client: Admin) -> PurgeResult:
    """Removes the runs that ended longer ago than that, with their files, and code that nothing uses."""
    return client.purge(parse_duration(body.older_than), preview=body.preview)
