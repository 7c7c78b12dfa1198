"""Named secrets, and the key that they are encrypted with. No answer holds a value."""

from typing import Any, Literal, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from rayflow.gateway.auth import Admin
from rayflow.gateway.shapes import Body, Paging
from rayflow.model.named_secret import NamedSecret

router = APIRouter(prefix="/api/v1/secrets", tags=["Secrets"])

Kind = Literal["value", "variable", "file"]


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


class Secret(BaseModel):
    name: str
    kind: Kind
    user: str = Field(description="Who set it last.")
    updated_at: str


class Rotation(BaseModel):
    file: str | None = Field(description="Where the new key is, unless it is in RAYFLOW_SECRET_KEY.")


@router.get("", response_model=list[Secret])
def list_secrets(service: Admin, paging: Paging) -> Any:
    return paging.of(service.admin.secrets)


@router.post("/rotate-key", response_model=Rotation)
def rotate_key(service: Admin) -> Any:
    """Puts the store's secrets under a new key. Runs go on meanwhile."""
    return service.admin.rotate_key()


@router.put("/{name:path}", response_model=Secret)
def set_secret(name: str, body: NewSecret, service: Admin) -> Any:
    """Makes or replaces it. Attempts that begin from now on get the new value."""
    given: Any = body.model_dump(exclude_none=True).popitem()
    return service.admin.set_secret(NamedSecret(name, *given))


@router.delete("/{name:path}", status_code=204)
def delete_secret(name: str, service: Admin) -> None:
    service.admin.delete_secret(name)
