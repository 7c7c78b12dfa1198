"""Named secrets, and the key that they are encrypted with. No answer holds a value."""

from typing import Any, Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from rayflow.gateway.auth import Admin
from rayflow.gateway.inputs import Paging, RequestBody
from rayflow.model.named_secret import NamedSecret
from rayflow.queries.responses import KeyRotation, SecretView

router = APIRouter(prefix="/api/v1/secrets", tags=["Secrets"])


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


@router.get("")
def list_secrets(client: Admin, paging: Paging) -> list[SecretView]:
    return paging.of(client.secrets)


@router.post("/rotate-key")
def rotate_key(client: Admin) -> KeyRotation:
    """Encrypts the store's secrets with a new key. Runs go on meanwhile."""
    return client.rotate_key()


@router.put("/{name:path}")
def set_secret(name: str, body: NewSecret, client: Admin) -> SecretView:
    """Makes or replaces a secret. Attempts that begin from now on get the new value."""
    given: Any = body.model_dump(exclude_none=True).popitem()
    return client.set_secret(NamedSecret(name, *given))


@router.delete("/{name:path}", status_code=204)
def delete_secret(name: str, client: Admin) -> None:
    client.delete_secret(name)
