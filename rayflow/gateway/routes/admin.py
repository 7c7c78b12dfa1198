"""Tokens, named secrets, the audit log and retention. No answer holds a secret's value."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Query
from pydantic import Field, model_validator

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.inputs import Paging, RequestBody
from rayflow.model.named_secret import NamedSecret
from rayflow.model.units import parse_duration
from rayflow.queries.responses import (
    AuditEntry,
    CreatedToken,
    KeyRotation,
    PurgeResult,
    SecretView,
    TokenView,
)
from rayflow.store.tokens import Role

router = APIRouter(prefix="/api/v1", tags=["Administration"])


class NewToken(RequestBody):
    name: str
    role: Role
    app: str | None = Field(None, description="The one app of a token whose role is `trigger`.")


class NewSecret(RequestBody):
    """Give exactly one of `value`, `variable` and `file`."""

    value: str | None = Field(None, repr=False)
    variable: str | None = Field(None, description="An environment variable that each worker has.")
    file: str | None = Field(None, description="The absolute path of a file that each worker has.")

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("give exactly one of value, variable and file")
        return self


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


@router.get("/secrets")
def list_secrets(client: Admin, paging: Paging) -> list[SecretView]:
    return paging.of(client.secrets)


@router.post("/secrets/rotate-key")
def rotate_key(client: Admin) -> KeyRotation:
    """Encrypts the store's secrets with a new key. Runs go on meanwhile."""
    return client.rotate_key()


@router.put("/secrets/{name:path}")
def set_secret(name: str, body: NewSecret, client: Admin) -> SecretView:
    """Makes or replaces a secret. Attempts that begin from now on get the new value."""
    given: Any = body.model_dump(exclude_none=True).popitem()
    return client.set_secret(NamedSecret(name, *given))


@router.delete("/secrets/{name:path}", status_code=204)
def delete_secret(name: str, client: Admin) -> None:
    client.delete_secret(name)


@router.get("/audit")
def list_changes(
    client: Reader,
    paging: Paging,
    subject: Annotated[str | None, Query(description="A run's id, an app, a token or a secret.")] = None,
) -> list[AuditEntry]:
    """Who changed what, newest first. A run's own `user` says who started it."""
    return paging.of(client.audit_log, subject=subject)


@router.post("/purge")
def purge(body: PurgeBody, client: Admin) -> PurgeResult:
    """Removes the runs that ended longer ago than that, with their files, and code that nothing uses."""
    return client.purge(parse_duration(body.older_than), preview=body.preview)
