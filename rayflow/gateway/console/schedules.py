"""The list of schedules, and one schedule's slots."""

from contextlib import suppress

from fastapi import Request, Response

from rayflow.gateway.console.formats import nominal, page_of, url
from rayflow.gateway.console.pages import go_to, new_router, render, say
from rayflow.gateway.console.runs import PAGE, Count
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.shapes import form_of
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.slot import SlotRerun
from rayflow.model.user_times import read_moment
from rayflow.queries import calendar, overview, schedule_views

_SLOTS = 20

router = new_router()


@router.get("/schedules")
def console_schedules(request: Request, service: Viewer, search: str = "", offset: Count = 0) -> Response:
    with service.store.database.read() as connection:
        found = overview.find_schedules(connection, search.strip(), PAGE + 1, offset)
    return render(
        request,
        "schedules.html",
        schedules=found[:PAGE],
        search=search,
        previous=url("schedules", search=search, offset=max(offset - PAGE, 0)) if offset else None,
        next=url("schedules", search=search, offset=offset + PAGE) if len(found) > PAGE else None,
    )


@router.get("/schedules/{name}")
def console_schedule(
    request: Request,
    service: Viewer,
    name: str,
    before: str = "",
    status: str = "",
    slot: Count = 0,
    offset: Count = 0,
) -> Response:
    """`before` moves the grid, and the others choose the slots that are listed."""
    if slot and (status or offset):
        raise InputError("slot names one slot, so it goes with neither status nor offset")
    job_id = service.resolve_schedule(name)
    with service.store.database.read() as connection:
        job = schedule_views.describe(connection, job_id, limit=0)
        clock = job["schedule"]["clock"] if job["schedule"] else "UTC"
        grid = calendar.calendar(connection, job_id, read_moment(before, clock) if before else None)
        slots = schedule_views.slots(
            service.store, job_id, status=status or None, limit=_SLOTS + 1, offset=offset, newest_first=True
        )
        slots = calendar.slot(connection, job_id, slot) if slot else slots
        waiting = calendar.waiting_slots(connection, job_id)
        alerts = schedule_views.alerts(service.store, job_id, limit=8)
    # The next times, the missing paths and a bundle's coordinators have places of their own.
    shown = ("its next time", *(path for each in waiting for path in each["missing"]))
    shown += tuple(f"{each['name']}: " for each in job.get("coordinators", ()))
    versions = []
    with suppress(NotFoundError):  # A schedule outlives its app.
        versions = service.versions(job["app"], limit=5) if job["app"] else []
    here = {"before": before, "status": status}
    return render(
        request,
        "schedule.html",
        job=job,
        grid=grid,
        slots=slots[:_SLOTS],
        waiting=waiting,
        waits=[wait for wait in job["waiting_for"] if not wait.startswith(shown)],
        alerts=alerts,
        versions=versions,
        previous=url("schedules", job_id, **here, offset=max(offset - _SLOTS, 0)) if offset else None,
        next=url("schedules", job_id, **here, offset=offset + _SLOTS) if len(slots) > _SLOTS else None,
    )


@router.post("/schedules/{name}/backfill", openapi_extra=form_of("from", "to", "which", "preview"))
def console_backfill(request: Request, service: Operator, fields: Fields, name: str) -> Response:
    job_id, is_preview = service.resolve_schedule(name), "preview" in fields
    start, end, which = fields.get("from", ""), fields.get("to", ""), fields.get("which", "missing")
    times = service.backfill(job_id, start, end, which, preview=is_preview)
    if not times:
        return say(request, "Backfill", "No slot in that range needs a run.")
    if not is_preview:
        return go_to(page_of(job_id))
    span = f"{nominal(times[0])} to {nominal(times[-1])}" if len(times) > 1 else nominal(times[0])
    return say(
        request, "Backfill", f"This would start {len(times):,} run{'s' * (len(times) > 1)}: {span} UTC."
    )


@router.post("/schedules/{name}/slots/{number}/rerun")
def console_rerun_slot(service: Operator, name: str, number: str) -> Response:
    service.rerun_slots(job_id := service.resolve_schedule(name), SlotRerun(number, failed=True))
    return go_to(page_of(job_id))
