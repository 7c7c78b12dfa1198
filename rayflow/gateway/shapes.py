"""What many routes have in common: paging, and bodies that hold only what can be stored."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, model_validator

T = TypeVar("T")

LARGEST = 2**53
_DEEPEST = 50

RunId = Annotated[str, Path(description="A run's id, or any unique beginning of it.")]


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
