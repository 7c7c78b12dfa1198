"""Runs: starting an upload, reading, and control."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from rayflow.client.http import VALUE_PIECE
from rayflow.gateway.auth import Admin, Reader, gateway_of
from rayflow.gateway.inputs import (
    ActionName,
    CodeBody,
    IdempotencyKey,
    OriginBody,
    Paging,
    Params,
    RequestBody,
    RunId,
    Time,
    of_type,
    read_mounts,
)
from rayflow.model.run import Source
from rayflow.model.status import RunStatus
from rayflow.queries.logs import with_headings
from rayflow.queries.responses import JobStatus, JobView, ListedRun, LogPiece, OriginView
from rayflow.queries.run_filter import RunFilter, read_params, read_since
from rayflow.submission.requests import RerunRequest, Submission

router = APIRouter(prefix="/api/v1/runs", tags=["Runs"])

_BYTES = "application/octet-stream"
_EFFECT_SECONDS = 1.0
"""How long an answer waits to show the command's effect. The command takes effect even if that is later."""


class SubmitBody(RequestBody):
    code: CodeBody
    origin: OriginBody | None = None
    nominal_time: Time | None = None


class RerunBody(RequestBody):
    failed: bool = Field(False, description="Only what failed or never finished.")
    same_code: bool = Field(False, description="Not the version of its app that serves now.")
    no_cache: bool = Field(False, description="Run steps even if they have a cached value.")
    skip: list[str] = Field([], description="Actions that keep their outcome.")
    params: Params = Field({})
    mounts: dict[str, str] = Field({}, description="One that the gateway has for another place is refused.")
    code: CodeBody | None = Field(None, description="New code, for a run that was submitted as an upload.")
    origin: OriginBody | None = None

    @model_validator(mode="after")
    def _check_code(self) -> Self:
        if self.code and self.same_code:
            raise ValueError("give code or same_code, not both")
        if self.origin and not self.code:
            raise ValueError("origin says where code came from, and there is none")
        return self


class LogRequest(RequestBody):
    action: str | None = None
    offsets: dict[str, Annotated[int, Field(ge=0, le=2**40)]] = Field({}, description="By action.")


def _submission(code: CodeBody, origin: OriginBody | None, at: str | None = None) -> Submission:
    source = Source(origin.target, origin.params, origin.options) if origin else None
    return Submission(code.for_one_run(), source, at)


@router.post("", status_code=201, responses={200: {"model": JobView}})
def submit_run(
    body: SubmitBody, client: Admin, request: Request, response: Response, key: IdempotencyKey = None
) -> JobView:
    """Starts an upload without deploying it. A repeat with an `Idempotency-Key` answers 200 with its run."""
    submission = _submission(body.code, body.origin, body.nominal_time)
    view, is_new = gateway_of(request).intake.submit(submission, client.user, key)
    response.status_code = 201 if is_new else 200
    return view


@router.get("")
def list_runs(
    client: Reader,
    paging: Paging,
    status: Annotated[list[RunStatus] | None, Query()] = None,
    any_round: Annotated[bool, Query(description="A status from before a rerun counts too.")] = False,
    name: str | None = None,
    parent_id: Annotated[str | None, Query(description="The workflow or schedule that started it.")] = None,
    since: Annotated[str | None, Query(description="Created since a time, or such as `12h` ago.")] = None,
    until: Annotated[str | None, Query(description="Created before then.")] = None,
    param: Annotated[list[str] | None, Query(description="`NAME=VALUE`.", max_length=50)] = None,
) -> list[ListedRun]:
    """Runs, coordinators and bundles, newest first."""
    wanted = RunFilter(
        status or (),
        name=name,
        parent_id=parent_id,
        since=read_since(since),
        until=read_since(until),
        params=read_params(param or ()),
        any_round=any_round,
    )
    return paging.of(client.runs, wanted)


@router.get("/{run_id}")
def get_run(run_id: RunId, client: Reader) -> JobView:
    return client.describe(client.resolve(run_id))


@router.get("/{run_id}/status")
def get_status(run_id: RunId, client: Reader) -> JobStatus:
    """The cheap way to wait for a run."""
    return JobStatus(id=(run_id := client.resolve(run_id)), status=client.status(run_id))


@router.get("/{run_id}/origin")
def get_origin(run_id: RunId, client: Admin) -> OriginView | None:
    """Where the run's code came from. Null for a deployed app's run, or if it cannot be read again."""
    return client.origin(client.resolve(run_id))


@router.get("/{run_id}/result")
def get_result(run_id: RunId, client: Admin) -> Any:
    """The run's result as it is stored, with no secret hidden."""
    return client.result(client.resolve(run_id))


@router.get("/{run_id}/values", response_class=Response, responses=of_type(_BYTES))
def get_value(
    run_id: RunId,
    client: Admin,
    key: str,
    offset: Annotated[int, Query(ge=0, le=2**40)] = 0,
    size: Annotated[int, Query(ge=0, le=VALUE_PIECE)] = VALUE_PIECE,
) -> Response:
    """A piece of a file of a Python step's value, for `Run.result`. The gateway never opens it."""
    return Response(client.read_value(client.resolve(run_id), key, offset, size), media_type=_BYTES)


@router.get("/{run_id}/logs", response_class=Response, responses=of_type("text/plain"))
def get_logs(run_id: RunId, client: Reader, action: ActionName = None) -> StreamingResponse:
    """The logs so far, as text. Each action has a heading, unless `action` names one."""
    run_id = client.resolve(run_id)
    client.logs(run_id, action, {})  # An error must come before the first byte.
    texts = with_headings(client.all_logs(run_id, action, {}), action)
    return StreamingResponse(texts, media_type="text/plain", headers={"X-Content-Type-Options": "nosniff"})


@router.post("/{run_id}/logs")
def follow_logs(run_id: RunId, body: LogRequest, client: Reader) -> list[LogPiece]:
    """The next megabyte or so of logs. A POST only because `offsets` can be too long for a URL."""
    return client.logs(client.resolve(run_id), body.action, body.offsets)


@router.post("/{run_id}/kill")
def kill_run(run_id: RunId, client: Admin) -> JobView:
    """The kill is durable when this answers. The status follows once all of the run's work has stopped."""
    client.kill(run_id := client.resolve(run_id))
    client.wait(run_id, _EFFECT_SECONDS)
    return client.describe(run_id)


@router.post("/{run_id}/suspend")
def suspend_run(run_id: RunId, client: Admin) -> JobView:
    """No more actions start. Those that are running finish."""
    client.suspend(run_id := client.resolve(run_id))
    client.wait_until_not(run_id, RunStatus.PREP, RunStatus.RUNNING, seconds=_EFFECT_SECONDS)
    return client.describe(run_id)


@router.post("/{run_id}/resume")
def resume_run(run_id: RunId, client: Admin) -> JobView:
    client.resume(run_id := client.resolve(run_id))
    client.wait_until_not(run_id, RunStatus.SUSPENDED, seconds=_EFFECT_SECONDS)
    return client.describe(run_id)


@router.post("/{run_id}/rerun")
def rerun_run(run_id: RunId, client: Admin, body: RerunBody | None = None) -> JobView:
    """Runs it again under the same id. A run of a deployed app takes the version that serves now."""
    run_id, body = client.resolve(run_id), body or RerunBody.model_validate({})
    code = _submission(body.code, body.origin) if body.code else None
    mounts = read_mounts(body.mounts)
    client.reopen(
        run_id,
        RerunRequest(
            body.failed, body.same_code, body.skip, body.params, mounts, code, no_cache=body.no_cache
        ),
    )
    return client.describe(run_id)
