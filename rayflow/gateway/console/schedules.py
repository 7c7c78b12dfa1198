"""The list of schedules, and one schedule's slots."""

from contextlib import suppress

from fastapi import Request, Response

from rayflow.gateway.console.formats import nominal, page_of
from rayflow.gateway.console.pages import PAGE, Count, new_router, paged, redirect, render, show_message
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import form_of
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.slot import SlotRerun
from rayflow.model.user_times import read_moment
from rayflow.queries import calendar, schedule_views

_SLOTS = 20

router = new_router()


@router.get("/schedules")
def console_schedules(request: Request, client: Viewer, search: str = "", offset: Count = 0) -> Response:
    found = schedule_views.find(client.store, search.strip(), PAGE + 1, offset)
    page = paged(found, offset, PAGE, "schedules", search=search)
    return render(request, "schedules.html", search=search, **page)


@router.get("/schedules/{name}")
def console_schedule(
    request: Request,
    client: Viewer,
    name: str,
    before: str = "",
    status: str = "",
    slot: Count = 0,
    offset: Count = 0,
) -> Response:
    """`before` moves the grid, and the others choose the slots that are listed."""
    if slot and (status or offset):
        raise InputError("slot names one slot, so it goes with neither status nor offset")
    store, job_id = client.store, client.resolve_schedule(name)
    job = schedule_views.without_slots(store, job_id)
    clock = job["schedule"]["clock"] if job["schedule"] else "UTC"
    if slot:
        slots = schedule_views.slot_numbered(store, job_id, slot)
    else:
        slots = schedule_views.slots(
            store, job_id, status=status, limit=_SLOTS + 1, offset=offset, newest_first=True
        )
    waiting = calendar.waiting_slots(store, job_id)
    # The next times, the missing paths and a bundle's coordinators have places of their own.
    shown = ("its next time", *(path for each in waiting for path in each["missing"]))
    shown += tuple(f"{each['name']}: " for each in job.get("coordinators", ()))
    versions = []
    with suppress(NotFoundError):  # A schedule outlives its app.
        versions = client.versions(job["app"], limit=5) if job["app"] else []
    return render(
        request,
        "schedule.html",
        job=job,
        grid=calendar.calendar(store, job_id, read_moment(before, clock) if before else None),
        waiting=waiting,
        waits=[wait for wait in job["waiting_for"] if not wait.startswith(shown)],
        alerts=schedule_views.alerts(store, job_id, limit=8),
        versions=versions,
        **paged(slots, offset, _SLOTS, "schedules", job_id, before=before, status=status),
    )


@router.post("/schedules/{name}/backfill", openapi_extra=form_of("from", "to", "which", "preview"))
def console_backfill(request: Request, client: Operator, fields: Fields, name: str) -> Response:
    job_id, is_preview = client.resolve_schedule(name), "preview" in fields
    start, end, which = fields.get("from", ""), fields.get("to", ""), fields.get("which", "missing")
    times = client.backfill(job_id, start, end, which, preview=is_preview)
    if not times:
        return show_message(request, "Backfill", "No slot in that range needs a run.")
    if not is_preview:
        return redirect(page_of(job_id))
    span = f"{nominal(times[0])} to {nominal(times[-1])}" if len(times) > 1 else nominal(times[0])
    count = f"{len(times):,} run{'s' * (len(times) > 1)}"
    return show_message(request, "Backfill", f"This would start {count}: {span} UTC.")


@router.post("/schedules/{name}/slots/{number}/rerun")
def console_rerun_slot(client: Operator, name: str, number: str) -> Response:
    client.rerun_slots(job_id := client.resolve_schedule(name), SlotRerun(number, failed=True))
    return redirect(page_of(job_id))
