"""Schedules and their slots, datasets, notices that data is ready, SLAs and alerts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request
from pydantic import Field

from rayflow.client.local import LocalClient
from rayflow.gateway.auth import Admin, Caller, Reader, gateway_of
from rayflow.gateway.inputs import Paging, RequestBody, RunId
from rayflow.model.errors import ForbiddenError
from rayflow.model.slot import SlotRerun
from rayflow.model.units import format_time
from rayflow.queries import schedule_views
from rayflow.queries.responses import AlertView, BackfillView, DatasetView, ScheduleState, SlaView, SlotView

router = APIRouter(prefix="/api/v1", tags=["Schedules"])

Name = Annotated[str, Path(description="A deployed app's name, or the id of a coordinator or a bundle.")]


class ChangeBody(RequestBody):
    values: str = Field(examples=["endtime=2027-01-01T00:00Z;concurrency=2;pausetime="])


class BackfillBody(RequestBody):
    start: str = Field(description="Without an offset, it is on the schedule's clock.")
    end: str = Field(description="Inclusive. A date stands for all of that day.")
    which: Literal["missing", "failed", "all"] = "missing"
    preview: bool = False
    no_cache: bool = Field(False, description="Run steps even if they have a cached value.")


class SlotsBody(RequestBody):
    numbers: str | None = Field(None, examples=["1,3-4"], min_length=1, max_length=10_000)
    dates: str | None = Field(
        None, examples=["2026-01-01T00:00Z::2026-01-07T00:00Z"], min_length=1, max_length=10_000
    )


class RerunSlotsBody(SlotsBody):
    failed: bool = False
    same_code: bool = Field(False, description="The code and parameters that each slot ran before.")
    refresh: bool = False
    cleanup: bool = False
    coordinators: tuple[str, ...] = ()
    no_cache: bool = Field(False, description="Run steps even if they have a cached value.")


class PathsBody(RequestBody):
    paths: list[str] = Field(min_length=1)


def _state(client: LocalClient, name: str) -> ScheduleState:
    return schedule_views.summary_of(client.store, client.resolve_schedule(name))


@router.get("/schedules")
def list_schedules(client: Reader, paging: Paging) -> list[ScheduleState]:
    """Coordinators and bundles, newest first."""
    return paging.of(client.schedules)


@router.get("/schedules/{name}")
def get_schedule(name: Name, client: Reader) -> ScheduleState:
    """To suspend, resume or kill a schedule, use its id under `/runs`."""
    return _state(client, name)


@router.get("/schedules/{name}/slots")
def list_slots(
    name: Name, client: Reader, paging: Paging, status: str | None = None, oldest_first: bool = False
) -> list[SlotView]:
    schedule_id = client.resolve_schedule(name)
    return paging.of(
        schedule_views.slots, client.store, schedule_id, status=status, newest_first=not oldest_first
    )


@router.get("/schedules/{name}/next-times")
def list_next_times(name: Name, client: Reader, limit: Annotated[int, Query(ge=1, le=1000)] = 5) -> list[str]:
    schedule_id = client.resolve_schedule(name)
    return list(map(format_time, schedule_views.next_times(client.store, schedule_id, limit)))


@router.post("/schedules/{name}/change")
def change_schedule(name: Name, body: ChangeBody, client: Admin) -> ScheduleState:
    client.change_schedule(client.resolve_schedule(name), body.values)
    return _state(client, name)


@router.post("/schedules/{name}/backfill")
def backfill_schedule(name: Name, body: BackfillBody, client: Admin) -> BackfillView:
    schedule_id = client.resolve_schedule(name)
    return client.backfill(
        schedule_id, body.start, body.end, body.which, preview=body.preview, no_cache=body.no_cache
    )


@router.post("/schedules/{name}/slots/rerun")
def rerun_slots(name: Name, body: RerunSlotsBody, client: Admin) -> list[SlotView]:
    """With `failed` and no slots named, reruns the slots that failed, were killed or timed out."""
    return client.rerun_slots(client.resolve_schedule(name), SlotRerun(**body.model_dump()))


@router.post("/schedules/{name}/slots/kill")
def kill_slots(name: Name, body: SlotsBody, client: Admin) -> ScheduleState:
    client.kill_slots(client.resolve_schedule(name), **body.model_dump())
    return _state(client, name)


@router.post("/schedules/{name}/slots/ignore")
def ignore_slots(name: Name, body: SlotsBody, client: Admin) -> ScheduleState:
    client.ignore_slots(client.resolve_schedule(name), **body.model_dump())
    return _state(client, name)


@router.get("/datasets")
def list_datasets(
    client: Reader,
    name: str | None = None,
    periods: Annotated[int, Query(ge=1, le=1000, description="How many of the latest to look at.")] = 30,
) -> list[DatasetView]:
    """Each dataset's producers, consumers, latest instances and holes, upstream first."""
    return client.datasets(name=name, periods=periods)


@router.post("/paths/ready", status_code=202)
def announce_paths(body: PathsBody, caller: Caller, request: Request) -> PathsBody:
    """Has slots that wait for data at or under these paths look now. A trigger-only token may call it."""
    if not (caller.is_admin or caller.app):
        raise ForbiddenError(
            f"this needs an admin or a trigger token, and the role of {caller.name} is {caller.role}"
        )
    gateway_of(request).client.path_ready(body.paths)
    return body


@router.get("/runs/{run_id}/slas")
def list_slas(run_id: RunId, client: Reader, paging: Paging) -> list[SlaView]:
    """The SLAs of a workflow and its actions, or of a coordinator's slots, latest first."""
    return paging.of(schedule_views.slas, client.store, client.resolve(run_id))


@router.get("/runs/{run_id}/alerts")
def list_alerts(run_id: RunId, client: Reader, paging: Paging) -> list[AlertView]:
    """The alerts about a workflow or a coordinator, sent or pending, newest first."""
    return paging.of(schedule_views.alerts, client.store, client.resolve(run_id))
