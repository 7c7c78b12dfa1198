"""What many routes have in common: paging, and bodies that hold only what can be stored."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, model_validator

from rayflow.gateway.errors import RESPONSES

T = TypeVar("T")

FORM = "application/x-www-form-urlencoded"
LARGEST = 2**53
LONGEST_KEY = 255
_DEEPEST = 50
_ERROR = {"$ref": "#/components/schemas/ErrorBody"}

RunId = Annotated[str, Path(description="A run's id, or any unique beginning of it.")]
ActionName = Annotated[str | None, Query(description="Only this action's.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key", min_length=1, max_length=LONGEST_KEY, description="Makes a repeat harmless."
    ),
]


def of_type(media_type: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that does not answer with JSON, except for its errors."""
    errors = {
        status: {"description": each["description"], "content": {"application/json": {"schema": _ERROR}}}
        for status, each in RESPONSES.items()
    }
    return {200: {"content": {media_type: {}}}, **errors}


def form_of(*names: str) -> dict[str, Any]:
    """The `openapi_extra` of a console's route that takes these fields, as shell patterns, and no others."""
    properties = {name: {"type": "string"} for name in (*names, "form_key")}
    return {"requestBody": {"content": {FORM: {"schema": {"properties": properties}}}}}


@dataclass
class _Paging:
    request: Request
    response: Response
    limit: Annotated[int, Query(ge=1, le=1000)] = 50
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0

    def of(self, fetch: Callable[..., list[T]]) -> list[T]:
        """Calls `fetch(limit=, offset=)`. If there is more, a `Link` header leads to it."""
        found = fetch(limit=self.limit + 1, offset=self.offset)
        if len(found) > self.limit:
            query = self.request.url.include_query_params(offset=self.offset + self.limit).query
            self.response.headers["Link"] = f'<?{query}>; rel="next"'
        return found[: self.limit]


Paging = Annotated[_Paging, Depends()]


class Body(BaseModel):
    """A misspelt field is an error, not a default."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _check_values(cls, data: Any) -> Any:
        _check(data, 0)
        return data


def _check(value: Any, depth: int) -> None:
    """Python's JSON reader lets through what neither a database nor a command line can hold."""
    if depth > _DEEPEST:
        raise ValueError(f"values are nested more than {_DEEPEST} deep")
    if isinstance(value, str):
        if "\0" in value or not (value.isascii() or value == value.encode(errors="ignore").decode()):
            raise ValueError("a text holds a NUL, or half of a surrogate pair")
    elif isinstance(value, float):
        json.dumps(value, allow_nan=False)
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth + 1)
