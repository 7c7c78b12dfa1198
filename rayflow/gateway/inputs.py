"""What several routes take: path and query parameters, paging, and the common parts of JSON bodies."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Path, Query, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from rayflow.files.mounts import parse_mounts
from rayflow.gateway.errors import RESPONSES
from rayflow.model.package import Package
from rayflow.model.run import MAX_PRIORITY
from rayflow.model.user_times import read_moment
from rayflow.model.values import without_nulls

T = TypeVar("T")

FORM = "application/x-www-form-urlencoded"
LARGEST = 2**53
LONGEST_KEY = 255
_DEEPEST = 50
_SNAPSHOT = "^[0-9a-f]{32}$"
_ERROR = {"$ref": "#/components/schemas/ErrorBody"}

RunId = Annotated[str, Path(description="A run's id, or any unique beginning of it.")]
SubtaskId = Annotated[int, Path(ge=0, le=LARGEST)]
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
    """The `openapi_extra` of a console route whose form has only these fields. A name may end in `*`."""
    properties = {name: {"type": "string"} for name in (*names, "form_key")}
    return {"requestBody": {"content": {FORM: {"schema": {"properties": properties}}}}}


@dataclass
class _Paging:
    request: Request
    response: Response
    limit: Annotated[int, Query(ge=1, le=1000)] = 50
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0

    def of(self, fetch: Callable[..., list[T]], *args: Any, **kwargs: Any) -> list[T]:
        """Calls `fetch` with `limit` and `offset` added. A `Link` header leads to the next page."""
        found = fetch(*args, **kwargs, limit=self.limit + 1, offset=self.offset)
        if len(found) > self.limit:
            query = self.request.url.include_query_params(offset=self.offset + self.limit).query
            self.response.headers["Link"] = f'<?{query}>; rel="next"'
        return found[: self.limit]


Paging = Annotated[_Paging, Depends()]


class RequestBody(BaseModel):
    """A JSON body. A misspelt field is an error, and so is a value that cannot be stored."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _check_values(cls, data: Any) -> Any:
        _check(data, 0)
        return data


def _check(value: Any, depth: int) -> None:
    """Refuses what Python's JSON parser accepts, but a database or a command line cannot hold."""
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


def _check_time(text: str) -> str:
    """A time stays text here: the zone to read it in depends on the schedule."""
    if read_moment(text, "UTC").year >= 9000:
        raise ValueError("write a time like 2026-01-31T02:30Z")
    return text


Time = Annotated[
    str,
    AfterValidator(_check_time),
    Field(
        examples=["2026-01-31T02:30Z"],
        description="Without an offset it is on the schedule's clock, or with no schedule in UTC.",
    ),
]
Priority = Annotated[
    int, Field(ge=-MAX_PRIORITY, le=MAX_PRIORITY, description="Higher goes first. 0 by default.")
]
Params = Annotated[dict[str, Any], Field(max_length=10_000)]


def read_mounts(given: dict[str, str]) -> dict[str, str]:
    return parse_mounts([f"{source}={to}" for source, to in given.items()])


class CodeBody(RequestBody):
    snapshot: str = Field(pattern=_SNAPSHOT, description="From `POST /api/v1/uploads`.")
    target: str = Field(
        ".", max_length=250, description="A TARGET inside the upload, such as `jobs.py:Scan`."
    )
    params: Params = Field({}, description="A null leaves a parameter unset.")
    options: dict[str, Any] = Field({}, description="A processor's, such as `mode` and `subtask_retries`.")
    runtime_env: dict[str, Any] = Field({}, description="Ray's: `pip`, `uv`, `conda`, `env_vars` and so on.")
    mounts: dict[str, str] = Field({}, description="One that the gateway has for another place is refused.")
    fallback_mounts: dict[str, str] = Field({}, description="These give way to the gateway's.")
    properties: dict[str, str] = Field({}, description="In place of a job.properties. They are never kept.")
    uri: str | None = Field(
        None,
        pattern="^[a-z][a-z0-9]*://",
        description="Where the upload's root stood. With it and an XML target, no job.properties is read.",
    )
    workdir: str | None = Field(None, description="Python runs in this folder, on the nodes that have it.")
    graph: str | None = Field(None, pattern=_SNAPSHOT, description="For rayflow's own client.")
    priority: Priority | None = None
    no_cache: bool = Field(False, description="Run steps even if they have a cached value.")

    def package(self) -> Package:
        mounts, fallback = read_mounts(self.mounts), read_mounts(self.fallback_mounts)
        return Package(**{**dict(self), "mounts": mounts, "fallback_mounts": fallback})

    def for_one_run(self) -> Package:
        """The package without null parameters: only a deployment has earlier values for them to unset."""
        return replace(self.package(), params=without_nulls(self.params))


class OriginBody(RequestBody):
    """How a run was asked for on its submitter's host, where a rerun reads its code again."""

    target: str
    params: Params = Field({})
    options: dict[str, Any] = Field({})
