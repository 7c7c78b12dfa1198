"""Named secrets, and the key that they are encrypted with. No answer holds a value."""

from typing import Any, Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from rayflow.gateway.auth import Admin
from rayflow.gateway.shapes import Body, Paging
from rayflow.model.named_secret import NamedSecret
from rayflow.queries.responses import KeyRotation, SecretView

router = APIRouter(prefix="/api/v1/secrets", tags=["Secrets"])


class NewSecret(Body):
    """Exactly one of the three."""

    value: str | None = Field(None, repr=False)
    variable: str | None = Field(None, description="An environment variable that each worker has.")
    file: str | None = Field(None, description="The absolute path of a file that each worker has.")

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("give exactly one of value, variable and file")
        return self


@router.get("")
def list_secrets(service: Admin, paging: Paging) -> list[SecretView]:
    return paging.of(service.secrets)


@router.post("/rotate-key")
def rotate_key(service: Admin) -> KeyRotation:
    """Puts the store's secrets under a new key. Runs go on meanwhile."""
    return service.rotate_key()


@router.put("/{name:path}")
def set_secret(name: str, body: NewSecret, service: Admin) -> SecretView:
    """Makes or replaces it. Attempts that begin from now on get the new value."""
    given: Any = body.model_dump(exclude_none=True).popitem()
    return service.set_secret(NamedSecret(name, *given))


@router.delete("/{name:path}", status_code=204)
def delete_secret(name: str, service: Admin) -> None:
    service.delete_secret(name)
