"""The JSON of runs and of uploaded code, which several routers share."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from rayflow.files.mounts import parse_mounts
from rayflow.gateway.shapes import Body
from rayflow.model.package import Package
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import parse_time

_SNAPSHOT = "^[0-9a-f]{32}$"


def _read_time(value: Any) -> datetime:
    if not isinstance(value, str) or not 1000 < (time := parse_time(value)).year < 9000:
        raise ValueError("write a time like 2026-01-31T02:30Z")
    return time


Time = Annotated[
    datetime,
    BeforeValidator(_read_time),
    WithJsonSchema({"type": "string", "examples": ["2026-01-31T02:30Z"]}),
]
Params = Annotated[dict[str, Any], Field(max_length=10_000)]


class View(BaseModel):
    """A later version may add fields."""

    model_config = ConfigDict(extra="allow")


class Tally(View):
    total: int
    succeeded: int
    failed: int
    killed: int
    running: int
    pending: int


class Action(View):
    name: str
    status: ActionStatus
    attempts: int
    data: dict[str, Any]
    error: str | None
    error_code: str | None
    kind: str
    host: str | None
    external_id: str | None
    started_at: str | None
    ended_at: str | None
    subtasks: Tally | None


class Part(View):
    """A coordinator's slot, or a bundle's coordinator."""

    name: str
    status: str
    run_id: str | None


class Status(BaseModel):
    id: str
    status: RunStatus


class RunSummary(View):
    id: str
    name: str
    status: RunStatus
    result: Any
    error: str | None
    waiting_for: list[str]
    subtasks: Tally
    user: str = Field(description="The name of the token that started it, or a local user's.")
    parent_id: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class Run(RunSummary):
    params: dict[str, Any] | None = Field(description="Secrets are hidden. Null in the answer to a trigger.")
    actions: list[Action | Part]


class Code(Body):
    snapshot: str = Field(pattern=_SNAPSHOT, description="From `POST /api/v1/uploads`.")
    target: str = Field(
        ".", max_length=250, description="A TARGET inside the upload, such as `jobs.py:Scan`."
    )
    params: Params = Field({})
    options: dict[str, Any] = Field({}, description="A processor's, such as `mode` and `subtask_retries`.")
    runtime_env: dict[str, Any] = Field({}, description="Ray's: `pip`, `uv`, `conda`, `env_vars` and so on.")
    mounts: dict[str, str] = Field({})
    uri: str | None = Field(
        None,
        pattern="^[a-z][a-z0-9]*://",
        description="Where the upload's root stood. With it and an XML target, no job.properties is read.",
    )
    workdir: str | None = Field(None, description="Python runs in this folder, on the nodes that have it.")
    graph: str | None = Field(None, pattern=_SNAPSHOT, description="For rayflow's own client.")

    def package(self) -> Package:
        mounts = parse_mounts([f"{source}={to}" for source, to in self.mounts.items()])
        given = (self.snapshot, self.target, self.params, self.options, self.uri)
        return Package(*given, mounts, self.workdir, self.runtime_env, self.graph)


class Origin(Body):
    """How a run was asked for on its submitter's host, where a rerun reads its code again."""

    target: str
    params: Params = Field({})
    options: dict[str, Any] = Field({})


class KnownOrigin(BaseModel):
    target: str
    params: dict[str, Any]
    options: dict[str, Any]
    runtime_env: dict[str, Any]
