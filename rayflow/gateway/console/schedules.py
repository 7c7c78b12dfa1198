"""The list of schedules, and one schedule's slots."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Request, Response

from rayflow.gateway.console.filters import Faults
from rayflow.gateway.console.formats import page_of
from rayflow.gateway.console.pages import PAGE, new_router, paged, redirect, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import LARGEST, form_of
from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.model.slot import SlotRerun
from rayflow.model.units import parse_time
from rayflow.model.user_times import read_end, read_moment
from rayflow.queries import app_views, calendar, schedule_views, seen, slot_lists
from rayflow.queries.responses import ScheduleView
from rayflow.queries.slot_lists import SlotFilter
from rayflow.store.store import Store

_SLOTS = 20

router = new_router()


@router.get("/schedules")
def console_schedules(request: Request, client: Viewer, search: str = "", offset: str = "") -> Response:
    skip = (faults := Faults()).number("offset", offset) or 0
    found = schedule_views.find(client.store, search.strip(), PAGE + 1, skip)
    page = paged(found, skip, PAGE, "schedules", search=search)
    return render(request, "schedules.html", faults=faults, search=search, **page)


@router.get("/schedules/{name}")
def console_schedule(
    request: Request,
    client: Viewer,
    name: str,
    before: str = "",
    status: str = "",
    start: Annotated[str, Query(alias="from")] = "",
    to: str = "",
    slot: str = "",
    offset: str = "",
) -> Response:
    """`before` moves the grid, and the others choose the slots that are listed."""
    store, job_id = client.store, client.resolve_schedule(name)
    job = schedule_views.without_slots(store, job_id)
    if not job["schedule"]:
        return render(request, "bundle.html", **_head(store, job, []))
    clock, faults, wanted, grid_end = job["schedule"]["clock"], Faults(), SlotFilter(), None
    with faults.of("before"):
        grid_end = read_moment(before, clock) if before else None
    with faults.of("status"):
        wanted = replace(wanted, status=slot_lists.read_status(status) if status else None)
    with faults.of("from"):
        wanted = replace(wanted, start=read_moment(start, clock) if start else None)
    with faults.of("to"):
        wanted = replace(wanted, end=read_end(to, clock) if to else None)
        if wanted.start and wanted.end and wanted.end < wanted.start:
            raise InputError("this is before the start")
    number, skip = faults.number("slot", slot), faults.number("offset", offset) or 0
    if number is not None and (status or start or to or skip):
        faults["slot"] = "slot names one slot, so it goes with no other filter, and no offset"
    if faults:
        slots = []
    elif number is None:
        slots = slot_lists.find(store, job_id, wanted, _SLOTS + 1, skip)
    else:
        slots = schedule_views.slot_numbered(store, job_id, number)
    lacking = slot_lists.lacking_data(store, job_id)
    given = {"before": before, "status": status, "from": start, "to": to}
    return render(
        request,
        "schedule.html",
        faults=faults,
        own_zone=clock,
        grid=calendar.calendar(store, job_id, grid_end),
        lacking=lacking,
        unstarted=slot_lists.unstarted(store, job_id),
        given=given,
        **_head(store, job, [path for each in lacking for path in each["missing"]]),
        **paged(slots, skip, _SLOTS, "schedules", job_id, **given),
    )


def _head(store: Store, job: ScheduleView, missing: list[str]) -> dict[str, Any]:
    """What the pages of a coordinator and of a bundle share."""
    # The next times, the missing paths and a bundle's coordinators have places of their own.
    shown = ("its next time", *missing, *(f"{each['name']}: " for each in job.get("coordinators", ())))
    versions = []
    with suppress(NotFoundError):  # A schedule outlives its app.
        versions = app_views.latest_versions(store, job["app"], 5) if job["app"] else []
    wrong, wrong_state = slot_lists.went_wrong(store, job["id"])
    return {
        "job": job,
        "waits": [wait for wait in job["waiting_for"] if not wait.startswith(shown)],
        "versions": versions,
        "alerts": schedule_views.alerts(store, job["id"], limit=8),
        "wrong": wrong,
        "wrong_state": wrong_state,
    }


@router.post("/schedules/{name}/backfill", openapi_extra=form_of("from", "to", "which", "preview", "seen"))
def console_backfill(request: Request, client: Operator, fields: Fields, name: str) -> Response:
    """Previews a backfill or, if `seen` is that of its preview, starts it."""
    job_id = client.resolve_schedule(name)
    job = schedule_views.without_slots(client.store, job_id)
    start, end, which = fields.get("from", ""), fields.get("to", ""), fields.get("which", "missing")
    plan = client.backfill(job_id, start, end, which, preview=True)
    state = seen.state(plan, job["rerun_code"])
    if "preview" not in fields:
        seen.check(fields.get("seen"), state, "what this backfill would start")
    if "preview" in fields or not plan["times"]:
        clock = job["schedule"] and job["schedule"]["clock"]
        return render(request, "backfill_preview.html", own_zone=clock, job=job, plan=plan, seen=state)
    client.backfill(job_id, start, end, which, preview=False, expected=list(map(parse_time, plan["times"])))
    return redirect(page_of(job_id))


@router.post("/schedules/{name}/slots/{number}/{verb}", openapi_extra=form_of("seen"))
def console_slot(
    client: Operator,
    fields: Fields,
    name: str,
    number: Annotated[int, Path(ge=0, le=LARGEST)],
    verb: Literal["rerun", "kill"],
) -> Response:
    job_id = client.resolve_schedule(name)
    guard = partial(slot_lists.check_slot, job_id, number, fields.get("seen"))
    if verb == "rerun":
        client.rerun_slots(job_id, SlotRerun(str(number), failed=True), guard=guard)
    else:
        client.kill_slots(job_id, numbers=str(number), dates=None, guard=guard)
    return redirect(page_of(job_id))


@router.post("/schedules/{name}/kill-waiting", openapi_extra=form_of("numbers"))
def console_kill_waiting(client: Operator, fields: Fields, name: str) -> Response:
    """Kills those of the slots that the dialog named which have still not started."""
    job_id = client.resolve_schedule(name)
    named = set(fields.get("numbers", "").split(","))
    numbers = [each for each in slot_lists.unstarted(client.store, job_id) if str(each) in named]
    if not numbers:
        raise ConflictError("Nothing was done: none of those slots waits any more.")
    guard = partial(slot_lists.check_unstarted, job_id, numbers)
    client.kill_slots(job_id, numbers=",".join(map(str, numbers)), dates=None, guard=guard)
    return redirect(page_of(job_id))
