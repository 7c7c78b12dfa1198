"""Runs: starting an upload, reading, and control."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from rayflow.client.http import VALUE_PIECE
from rayflow.files.mounts import parse_mounts
from rayflow.gateway.auth import Admin, Reader, gateway_of
from rayflow.gateway.models import Code, Origin, Params, Time
from rayflow.gateway.shapes import ActionName, Body, IdempotencyKey, Paging, RunId, of_type
from rayflow.model.run import Source
from rayflow.model.status import RunStatus
from rayflow.queries import jobs
from rayflow.queries.responses import JobStatus, JobView, LogPiece, OriginView, RunSummary
from rayflow.submission.requests import RerunRequest, Submission

router = APIRouter(prefix="/api/v1/runs", tags=["Runs"])

_BYTES = "application/octet-stream"
_OBEYED_SECONDS = 1.0
"""How long an answer waits to show the command's effect. The command stands in any case."""


class SubmitBody(Body):
    code: Code
    origin: Origin | None = None
    nominal_time: Time | None = None


class RerunBody(Body):
    failed: bool = Field(False, description="Only what failed or never finished.")
    same_code: bool = Field(False, description="Not the version of its app that serves now.")
    skip: list[str] = Field([], description="Actions that keep their outcome.")
    params: Params = Field({})
    mounts: dict[str, str] = Field({}, description="One that the gateway has for another place is refused.")
    code: Code | None = Field(None, description="New code, for a run that was submitted as an upload.")
    origin: Origin | None = None

    @model_validator(mode="after")
    def _check_code(self) -> Self:
        if self.code and self.same_code:
            raise ValueError("give code or same_code, not both")
        if self.origin and not self.code:
            raise ValueError("origin says where code came from, and there is none")
        return self


class LogRequest(Body):
    action: str | None = None
    offsets: dict[str, Annotated[int, Field(ge=0, le=2**40)]] = Field({}, description="By action.")


def _submission(code: Code, origin: Origin | None, at: str | None = None) -> Submission:
    source = Source(origin.target, origin.params, origin.options) if origin else None
    return Submission(code.for_one_run(), source, at)


@router.post("", status_code=201, responses={200: {"model": JobView}})
def submit_run(
    body: SubmitBody, service: Admin, request: Request, response: Response, key: IdempotencyKey = None
) -> JobView:
    """Starts an upload without deploying it. A repeat with an `Idempotency-Key` answers 200 with its run."""
    submission = _submission(body.code, body.origin, body.nominal_time)
    view, is_new = gateway_of(request).intake.submit(submission, service.user, key)
    response.status_code = 201 if is_new else 200
    return view


@router.get("")
def list_runs(
    service: Reader,
    paging: Paging,
    status: Annotated[list[RunStatus] | None, Query()] = None,
    name: str | None = None,
    parent_id: Annotated[str | None, Query(description="The workflow or schedule that started it.")] = None,
) -> list[RunSummary]:
    """Newest first."""
    return paging.of(
        partial(jobs.listing, service.store, statuses=status or (), name=name, parent_id=parent_id)
    )


@router.get("/{run_id}")
def get_run(run_id: RunId, service: Reader) -> JobView:
    return service.describe(service.resolve(run_id))


@router.get("/{run_id}/status")
def get_status(run_id: RunId, service: Reader) -> JobStatus:
    """The cheap way to wait for a run."""
    return JobStatus(id=(run_id := service.resolve(run_id)), status=service.status(run_id))


@router.get("/{run_id}/origin")
def get_origin(run_id: RunId, service: Admin) -> OriginView | None:
    """Null for a run of a deployed app, and for one whose code cannot be read again."""
    return service.origin(service.resolve(run_id))


@router.get("/{run_id}/result")
def get_result(run_id: RunId, service: Admin) -> Any:
    """As it is stored, with no secret hidden."""
    return service.result(service.resolve(run_id))


@router.get("/{run_id}/values", response_class=Response, responses=of_type(_BYTES))
def get_value(
    run_id: RunId,
    service: Admin,
    key: str,
    offset: Annotated[int, Query(ge=0, le=2**40)] = 0,
    size: Annotated[int, Query(ge=0, le=VALUE_PIECE)] = VALUE_PIECE,
) -> Response:
    """A piece of a file of a Python step's value, for `Run.result`. The gateway never opens it."""
    return Response(service.read_value(service.resolve(run_id), key, offset, size), media_type=_BYTES)


@router.get("/{run_id}/logs", response_class=Response, responses=of_type("text/plain"))
def get_logs(run_id: RunId, service: Reader, action: ActionName = None) -> StreamingResponse:
    """All that its actions have written so far, with a heading for each unless one is named."""
    run_id = service.resolve(run_id)
    service.logs(run_id, action, {})  # An error must come before the first byte.

    def texts() -> Iterator[str]:
        heading = action
        for piece in service.all_logs(run_id, action, {}):
            if piece["action"] != heading:
                yield f"==> {(heading := piece['action'])} <==\n"
            yield piece["text"]

    return StreamingResponse(texts(), media_type="text/plain", headers={"X-Content-Type-Options": "nosniff"})


@router.post("/{run_id}/logs")
def follow_logs(run_id: RunId, body: LogRequest, service: Reader) -> list[LogPiece]:
    """About a megabyte of what follows `offsets`, which can be too many for a URL. It changes nothing."""
    return service.logs(service.resolve(run_id), body.action, body.offsets)


@router.post("/{run_id}/kill")
def kill_run(run_id: RunId, service: Admin) -> JobView:
    """The kill is durable when this answers. The status follows once all of the run's work has stopped."""
    service.kill(run_id := service.resolve(run_id))
    service.wait(run_id, _OBEYED_SECONDS)
    return service.describe(run_id)


@router.post("/{run_id}/suspend")
def suspend_run(run_id: RunId, service: Admin) -> JobView:
    """Nothing more starts. What is running finishes."""
    service.suspend(run_id := service.resolve(run_id))
    service.wait_until_not(run_id, RunStatus.PREP, RunStatus.RUNNING, seconds=_OBEYED_SECONDS)
    return service.describe(run_id)


@router.post("/{run_id}/resume")
def resume_run(run_id: RunId, service: Admin) -> JobView:
    service.resume(run_id := service.resolve(run_id))
    service.wait_until_not(run_id, RunStatus.SUSPENDED, seconds=_OBEYED_SECONDS)
    return service.describe(run_id)


@router.post("/{run_id}/rerun")
def rerun_run(run_id: RunId, service: Admin, body: RerunBody | None = None) -> JobView:
    """Under the same id. A run of a deployed app takes the version that serves now."""
    run_id, body = service.resolve(run_id), body or RerunBody.model_validate({})
    code = _submission(body.code, body.origin) if body.code else None
    mounts = parse_mounts([f"{source}={to}" for source, to in body.mounts.items()])
    service.reopen(run_id, RerunRequest(body.failed, body.same_code, body.skip, body.params, mounts, code))
    return service.describe(run_id)
