"""Schedules and their slots, notices that data is ready, SLAs and alerts."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel, Field

from rayflow.client.local import LocalClient
from rayflow.gateway.auth import Admin, Caller, Reader, hub_of
from rayflow.gateway.shapes import Body, Paging, RunId
from rayflow.model.errors import ForbiddenError
from rayflow.model.sla import AlertKind
from rayflow.model.slot import Cause, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.model.units import format_time
from rayflow.queries import schedule_views

router = APIRouter(prefix="/api/v1", tags=["Schedules"])

Name = Annotated[str, Path(description="A deployed app's name, or the id of a coordinator or a bundle.")]


class Timing(BaseModel):
    frequency: str
    timezone: str
    clock: str = Field(description="The zone in which dates and times without an offset are read.")
    start: str | None
    end: str | None
    concurrency: int | None
    execution: str
    timeout: float | None = Field(description="Seconds that a slot waits for its data.")


class Schedule(BaseModel):
    id: str
    name: str
    status: RunStatus
    app: str | None
    parent_id: str | None = Field(description="Its bundle.")
    user: str
    next_time: str | None
    pause_time: str | None
    schedule: Timing | None = Field(description="Null for a bundle.")
    slots: dict[SlotStatus, int]
    waiting_for: list[str]


class Slot(BaseModel):
    name: str
    number: int
    nominal_time: str
    status: SlotStatus
    run_id: str | None
    cause: Cause
    missing: list[str] = Field(description="The paths that it lacks.")
    count: int = Field(description="More than one for a range of skipped times, up to `last_time`.")
    last_time: str | None
    created_at: str | None
    started_at: str | None
    ended_at: str | None
    error: str | None


class Sla(BaseModel):
    subject: str
    name: str
    nominal_time: str
    should_start: float | None = Field(description="Seconds, as are the next two.")
    should_end: float | None
    max_duration: float | None
    started_at: str | None
    ended_at: str | None
    missed: list[AlertKind]


class Delivery(BaseModel):
    id: int
    kind: AlertKind | Literal["NOTIFICATION"]
    subject: str
    to: str = Field(description="A mail address, or a webhook's host.")
    status: Literal["PENDING", "DELIVERED", "FAILED"]
    attempts: int
    error: str | None
    created_at: str


class Change(Body):
    values: str = Field(examples=["endtime=2027-01-01T00:00Z;concurrency=2;pausetime="])


class Backfill(Body):
    start: str = Field(description="Without an offset, it is on the schedule's clock.")
    end: str = Field(description="Inclusive. A date stands for all of that day.")
    which: Literal["missing", "failed", "all"] = "missing"
    preview: bool = False


class Backfilled(BaseModel):
    id: str
    preview: bool
    times: list[str]


class Chosen(Body):
    numbers: str | None = Field(None, examples=["1,3-4"], min_length=1, max_length=10_000)
    dates: str | None = Field(
        None, examples=["2026-01-01T00:00Z::2026-01-07T00:00Z"], min_length=1, max_length=10_000
    )


class RerunSlots(Chosen):
    failed: bool = False
    same_code: bool = Field(False, description="The code and parameters that each slot ran before.")
    refresh: bool = False
    cleanup: bool = False
    coordinators: tuple[str, ...] = ()


class Paths(Body):
    paths: list[str] = Field(min_length=1)


def _summary(service: LocalClient, name: str) -> Any:
    schedule_id = service.schedules.resolve(name)
    with service.store.database.read() as connection:
        return schedule_views.summary_of(connection, schedule_id)


@router.get("/schedules")
def list_schedules(service: Reader, paging: Paging) -> list[Schedule]:
    """Newest first."""
    return [Schedule(**each) for each in paging.of(service.schedules.listing)]


@router.get("/schedules/{name}")
def get_schedule(name: Name, service: Reader) -> Schedule:
    """To suspend, resume or kill it, use its id under `/runs`."""
    return Schedule(**_summary(service, name))


@router.get("/schedules/{name}/slots")
def list_slots(
    name: Name, service: Reader, paging: Paging, status: str | None = None, oldest_first: bool = False
) -> list[Slot]:
    schedule_id = service.schedules.resolve(name)
    with service.store.database.read() as connection:
        fetch = partial(
            schedule_views.slots, connection, schedule_id, status=status, newest_first=not oldest_first
        )
        return [Slot(**each) for each in paging.of(fetch)]


@router.get("/schedules/{name}/next-times")
def list_next_times(
    name: Name, service: Reader, limit: Annotated[int, Query(ge=1, le=1000)] = 5
) -> list[str]:
    schedule_id = service.schedules.resolve(name)
    with service.store.database.read() as connection:
        return list(map(format_time, schedule_views.next_times(connection, schedule_id, limit)))


@router.post("/schedules/{name}/change")
def change_schedule(name: Name, body: Change, service: Admin) -> Schedule:
    service.schedules.change(service.schedules.resolve(name), body.values)
    return Schedule(**_summary(service, name))


@router.post("/schedules/{name}/backfill")
def backfill_schedule(name: Name, body: Backfill, service: Admin) -> Backfilled:
    schedule_id = service.schedules.resolve(name)
    times = service.schedules.backfill(schedule_id, body.start, body.end, body.which, preview=body.preview)
    return Backfilled(id=schedule_id, preview=body.preview, times=times)


@router.post("/schedules/{name}/slots/rerun")
def rerun_slots(name: Name, body: RerunSlots, service: Admin) -> list[Slot]:
    """With `failed` and no slots named, those that failed, were killed or timed out."""
    return [
        Slot(**each) for each in service.schedules.rerun(service.schedules.resolve(name), **body.model_dump())
    ]


@router.post("/schedules/{name}/slots/kill")
def kill_slots(name: Name, body: Chosen, service: Admin) -> Schedule:
    service.schedules.kill_slots(service.schedules.resolve(name), **body.model_dump())
    return Schedule(**_summary(service, name))


@router.post("/schedules/{name}/slots/ignore")
def ignore_slots(name: Name, body: Chosen, service: Admin) -> Schedule:
    service.schedules.ignore_slots(service.schedules.resolve(name), **body.model_dump())
    return Schedule(**_summary(service, name))


@router.post("/paths/ready", status_code=202)
def announce_paths(body: Paths, caller: Caller, request: Request) -> Paths:
    """Slots that wait for data at or under these look for it now. A trigger-only token may say so too."""
    if not (caller.is_admin or caller.app):
        raise ForbiddenError(
            f"this needs an admin or a trigger token, and the role of {caller.name} is {caller.role}"
        )
    hub_of(request).service.schedules.path_ready(body.paths)
    return body


@router.get("/runs/{run_id}/slas")
def list_slas(run_id: RunId, service: Reader, paging: Paging) -> list[Sla]:
    """Of a workflow and its actions, or of a coordinator's slots, latest first."""
    run_id = service.resolve(run_id)
    with service.store.database.read() as connection:
        return [Sla(**each) for each in paging.of(partial(schedule_views.slas, connection, run_id))]


@router.get("/runs/{run_id}/alerts")
def list_alerts(run_id: RunId, service: Reader, paging: Paging) -> list[Delivery]:
    """What was sent about a workflow or a coordinator, or is still to be. Newest first."""
    run_id = service.resolve(run_id)
    with service.store.database.read() as connection:
        return [Delivery(**each) for each in paging.of(partial(schedule_views.alerts, connection, run_id))]
