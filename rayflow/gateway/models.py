"""The parts of request bodies that several routers share."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from rayflow.files.mounts import parse_mounts
from rayflow.gateway.shapes import Body
from rayflow.model.package import Package
from rayflow.model.user_times import read_moment
from rayflow.model.values import without_nulls

_SNAPSHOT = "^[0-9a-f]{32}$"


def _check_time(text: str) -> str:
    """It stays text until its schedule is known."""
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
Params = Annotated[dict[str, Any], Field(max_length=10_000)]


class Code(Body):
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

    def package(self) -> Package:
        mounts, fallback = (
            parse_mounts([f"{source}={to}" for source, to in each.items()])
            for each in (self.mounts, self.fallback_mounts)
        )
        return Package(**{**dict(self), "mounts": mounts, "fallback_mounts": fallback})

    def for_one_run(self) -> Package:
        """Only a deployment has earlier values for a null to unset."""
        return replace(self.package(), params=without_nulls(self.params))


class Origin(Body):
    """How a run was asked for on its submitter's host, where a rerun reads its code again."""

    target: str
    params: Params = Field({})
    options: dict[str, Any] = Field({})
