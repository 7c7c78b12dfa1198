"""Schedules and their slots, notices that data is ready, SLAs and alerts."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request
from pydantic import Field

from rayflow.client.local import LocalClient
from rayflow.gateway.auth import Admin, Caller, Reader, gateway_of
from rayflow.gateway.shapes import Body, Paging, RunId
from rayflow.model.errors import ForbiddenError
from rayflow.model.slot import SlotRerun
from rayflow.model.units import format_time
from rayflow.queries import schedule_views
from rayflow.queries.responses import AlertView, BackfillView, ScheduleState, SlaView, SlotView

router = APIRouter(prefix="/api/v1", tags=["Schedules"])

Name = Annotated[str, Path(description="A deployed app's name, or the id of a coordinator or a bundle.")]


class Change(Body):
    values: str = Field(examples=["endtime=2027-01-01T00:00Z;concurrency=2;pausetime="])


class Backfill(Body):
    start: str = Field(description="Without an offset, it is on the schedule's clock.")
    end: str = Field(description="Inclusive. A date stands for all of that day.")
    which: Literal["missing", "failed", "all"] = "missing"
    preview: bool = False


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


def _state(service: LocalClient, name: str) -> ScheduleState:
    return schedule_views.summary_of(service.store, service.resolve_schedule(name))


@router.get("/schedules")
def list_schedules(service: Reader, paging: Paging) -> list[ScheduleState]:
    """Newest first."""
    return paging.of(service.schedules)


@router.get("/schedules/{name}")
def get_schedule(name: Name, service: Reader) -> ScheduleState:
    """To suspend, resume or kill it, use its id under `/runs`."""
    return _state(service, name)


@router.get("/schedules/{name}/slots")
def list_slots(
    name: Name, service: Reader, paging: Paging, status: str | None = None, oldest_first: bool = False
) -> list[SlotView]:
    fetch = partial(schedule_views.slots, service.store, service.resolve_schedule(name))
    return paging.of(partial(fetch, status=status, newest_first=not oldest_first))


@router.get("/schedules/{name}/next-times")
def list_next_times(
    name: Name, service: Reader, limit: Annotated[int, Query(ge=1, le=1000)] = 5
) -> list[str]:
    schedule_id = service.resolve_schedule(name)
    return list(map(format_time, schedule_views.next_times(service.store, schedule_id, limit)))


@router.post("/schedules/{name}/change")
def change_schedule(name: Name, body: Change, service: Admin) -> ScheduleState:
    service.change_schedule(service.resolve_schedule(name), body.values)
    return _state(service, name)


@router.post("/schedules/{name}/backfill")
def backfill_schedule(name: Name, body: Backfill, service: Admin) -> BackfillView:
    schedule_id = service.resolve_schedule(name)
    times = service.backfill(schedule_id, body.start, body.end, body.which, preview=body.preview)
    return BackfillView(id=schedule_id, preview=body.preview, times=times)


@router.post("/schedules/{name}/slots/rerun")
def rerun_slots(name: Name, body: RerunSlots, service: Admin) -> list[SlotView]:
    """With `failed` and no slots named, those that failed, were killed or timed out."""
    return service.rerun_slots(service.resolve_schedule(name), SlotRerun(**body.model_dump()))


@router.post("/schedules/{name}/slots/kill")
def kill_slots(name: Name, body: Chosen, service: Admin) -> ScheduleState:
    service.kill_slots(service.resolve_schedule(name), **body.model_dump())
    return _state(service, name)


@router.post("/schedules/{name}/slots/ignore")
def ignore_slots(name: Name, body: Chosen, service: Admin) -> ScheduleState:
    service.ignore_slots(service.resolve_schedule(name), **body.model_dump())
    return _state(service, name)


@router.post("/paths/ready", status_code=202)
def announce_paths(body: Paths, caller: Caller, request: Request) -> Paths:
    """Slots that wait for data at or under these look for it now. A trigger-only token may say so too."""
    if not (caller.is_admin or caller.app):
        raise ForbiddenError(
            f"this needs an admin or a trigger token, and the role of {caller.name} is {caller.role}"
        )
    gateway_of(request).client.path_ready(body.paths)
    return body


@router.get("/runs/{run_id}/slas")
def list_slas(run_id: RunId, service: Reader, paging: Paging) -> list[SlaView]:
    """Of a workflow and its actions, or of a coordinator's slots, latest first."""
    return paging.of(partial(schedule_views.slas, service.store, service.resolve(run_id)))


@router.get("/runs/{run_id}/alerts")
def list_alerts(run_id: RunId, service: Reader, paging: Paging) -> list[AlertView]:
    """What was sent about a workflow or a coordinator, or is still to be. Newest first."""
    return paging.of(partial(schedule_views.alerts, service.store, service.resolve(run_id)))
