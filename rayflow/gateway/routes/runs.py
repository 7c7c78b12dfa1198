"""Runs: starting an upload, reading, and control."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from rayflow.client.http import VALUE_PIECE
from rayflow.gateway.auth import Admin, Reader, hub_of
from rayflow.gateway.models import Code, Origin, Params, Time
from rayflow.gateway.shapes import ActionName, Body, IdempotencyKey, Paging, RunId, of_type
from rayflow.model.errors import InputError
from rayflow.model.ids import is_schedule
from rayflow.model.run import Source
from rayflow.model.status import RunStatus
from rayflow.queries import jobs
from rayflow.queries.responses import JobStatus, JobView, LogPiece, OriginView, RunSummary
from rayflow.submit import packaging

router = APIRouter(prefix="/api/v1/runs", tags=["Runs"])

_BYTES = "application/octet-stream"
_OBEYED_SECONDS = 1.0
"""How long an answer waits to show the command's effect. The command stands in any case."""


class Submission(Body):
    code: Code
    origin: Origin | None = None
    nominal_time: Time | None = None


class Rerun(Body):
    failed: bool = Field(False, description="Only what failed or never finished.")
    same_code: bool = Field(False, description="Not the version of its app that serves now.")
    skip: list[str] = Field([], description="Actions that keep their outcome.")
    params: Params = Field({})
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


def _source(origin: Origin | None) -> Source | None:
    return Source(origin.target, origin.params, origin.options) if origin else None


@router.post("", status_code=201, responses={200: {"model": JobView}})
def submit_run(
    body: Submission, service: Admin, request: Request, response: Response, key: IdempotencyKey = None
) -> JobView:
    """Starts an upload without deploying it. A repeat with an `Idempotency-Key` answers 200 with its run."""
    intake = hub_of(request).intake
    view, is_new = intake.submit(
        body.code.for_one_run(), _source(body.origin), body.nominal_time, service.user, key
    )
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
    return packaging.origin_of(service.spec(service.resolve(run_id)))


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
    return Response(service.stored(service.resolve(run_id), key, offset, size), media_type=_BYTES)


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
def rerun_run(run_id: RunId, service: Admin, body: Rerun | None = None) -> JobView:
    """Under the same id. A run of a deployed app takes the version that serves now."""
    run_id, body = service.resolve(run_id), body or Rerun.model_validate({})
    if body.code and is_schedule(run_id):
        raise InputError(f"{run_id} is a schedule, which takes new code only by a deployment")
    upload = (body.code.for_one_run(), _source(body.origin)) if body.code else None
    if None in body.params.values():
        source = service.spec(run_id).source
        if upload or body.same_code or not (source and source.app):
            raise InputError("null unsets a trigger's value, and only in a rerun on the version that serves")
    flags: dict[str, Any] = {"failed": body.failed, "same_code": body.same_code, "skip": body.skip}
    service.rerun(run_id, **flags, params=body.params, upload=upload)
    return service.describe(run_id)
