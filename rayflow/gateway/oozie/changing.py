"""POST and PUT: submitting, and all that `action=` can do to a job."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from rayflow.gateway.auth import Admin, Caller, Reader, gateway_of
from rayflow.gateway.errors import Json
from rayflow.gateway.oozie import search
from rayflow.gateway.oozie.protocol import Asked, Query, coded, job_of, new_router, not_offered
from rayflow.gateway.oozie.reading import Job, documents, list_of, matching
from rayflow.gateway.oozie.submissions import Given, Submissions
from rayflow.model.errors import ConflictError, ForbiddenError, InputError
from rayflow.model.slot import Slot, SlotRerun
from rayflow.model.status import RunStatus
from rayflow.store import runs

router = new_router()

_OBEYED_SECONDS = 5.0
"""Oozie answers once the status has changed, and scripts rely on that. The command stands in any case."""
_APP = ("upload", "mount")
"""rayflow's own parameters, which say where the application path is read from."""
_UNSETTLED = {
    "kill": (RunStatus.PREP, RunStatus.RUNNING, RunStatus.SUSPENDED, RunStatus.PAUSED),
    "suspend": (RunStatus.PREP, RunStatus.RUNNING),
    "resume": (RunStatus.SUSPENDED,),
}


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


@router.post("/{version}/jobs")
def oozie_submit(service: Admin, query: Asked, body: Body) -> Json:
    if kind := query.text("jobtype"):
        raise not_offered(f"the submission of a lone {kind!r:.50} job; put the action in a workflow")
    query.only("action", *_APP)
    action = query.choice("action", {name: name for name in ("submit", "start", "dryrun")}, "submit")
    if action == "dryrun":
        return Json({"id": Submissions(service).dry_run(query.given(body))}, 201)
    job_id = Submissions(service).submit(query.given(body), start=action == "start")
    _wake(query)
    return Json({"id": job_id}, 201)


@router.post("/{version}/validate")
def oozie_validate(service: Reader, query: Asked, body: Body, principal: Caller) -> Json:
    query.only("file")
    name = query.text("file", "the definition") if body else query.required("file")
    if not (body or principal.is_admin):
        raise ForbiddenError("only an admin token may have the gateway read a path; send the XML itself")
    Submissions(service).validate(name, body)
    return Json({"validate": "Valid workflow-app"})


@router.put("/{version}/job/{name:path}")
def oozie_change_job(service: Admin, query: Asked, name: str, body: Body) -> Response:
    act, job = query.choice("action", _ACTIONS), Job(service, query, *job_of(service, name))
    if job.part is not None:
        raise InputError(f"name the job, {job.id}, and a coordinator's actions by type and scope [E0303]")
    query.only("action", *_parameters(job))
    unsettled = _UNSETTLED.get(query.text("action"), ())
    try:
        answer = act(job, query.given(body))
    except ConflictError:
        if not unsettled:
            raise
        # Oozie only logs this, and scripts kill the previous job without asking whether it has ended.
        return Response()
    _wake(query)
    if answer is None:
        service.wait_until_not(job.id, *unsettled, seconds=_OBEYED_SECONDS)
    return answer or Response()


def _parameters(job: Job) -> tuple[str, ...]:
    """Those that its action takes. Oozie goes by the job's kind, whichever of the three reruns is named."""
    how = ("refresh", "nocleanup", "failed", "mount")
    reruns = {"W": _APP, "C": ("type", "scope", *how), "B": ("coord-scope", "date-scope", *how)}
    others = {
        "kill": ("type", "scope"),
        "ignore": ("type", "scope"),
        "change": ("value",),
        "update": ("dryrun", "diff", *_APP),
    }
    action = job.query.text("action")
    return reruns[job.id[-1]] if _ACTIONS[action] is _rerun else others.get(action, ())


@router.put("/{version}/jobs")
def oozie_change_jobs(service: Admin, query: Asked) -> Json:
    """Answers with the jobs that it changed."""
    act = query.choice("action", {name: _ACTIONS[name] for name in _UNSETTLED})
    query.only("action", "jobtype", "filter", "offset", "len")
    if not search.narrows(query.required("filter")):
        raise InputError("the filter is empty, and would match every job [E0305]")
    changed = []
    for row in matching(service, query)[0]:
        if row.state.status in _UNSETTLED[query.text("action")]:
            with suppress(ConflictError):  # It was never started, or has ended this moment.
                act(Job(service, query, row.id, None), Given({}))
                changed.append(row.id)
    _wake(query)
    with service.store.database.read() as connection:
        rows = [runs.get(connection, job_id) for job_id in changed]
    return Json(list_of(service, query, rows, len(rows)) | {"ids": changed})


def _wake(query: Query) -> None:
    gateway_of(query.request).scheduler.wake()


def _slots(job: Job, slots: Sequence[Slot]) -> Json:
    with documents(job.service, job.query) as write:
        return Json({"actions": write.slots(job.id, slots)})


def _start(job: Job, _: Given) -> None:
    job.require("start", "-W", "-B")
    row = job.row
    if not (search.awaits_start(row) if job.id.endswith("-W") else row.state.status == RunStatus.PREP):
        raise ConflictError(f"{job.id} is {search.status_of(row)}; only a job in PREP can be started")
    job.service.resume(job.id)


def _suspend(job: Job, _: Given) -> None:
    if search.awaits_start(job.row):  # Its resumption would start it.
        raise ConflictError(f"{job.id} has not been started, so there is nothing to suspend [E0727]")
    job.service.suspend(job.id)


def _resume(job: Job, _: Given) -> None:
    """It does not start a job that was only submitted, as rayflow's own resume does."""
    row = job.row
    if row.state.status != RunStatus.PREP or (job.id.endswith("-W") and not search.awaits_start(row)):
        job.service.resume(job.id)


def _kill(job: Job, _: Given) -> Json | None:
    if not job.query.has_scope:
        job.service.kill(job.id)
        return None
    job.require("a choice of actions", "-C")
    job.service.kill_slots(job.id, **job.query.scope)
    return _slots(job, job.slots_in_scope)


def _ignore(job: Job, _: Given) -> Json:
    job.require("ignore", "-C")
    if not job.query.text("scope"):
        raise not_offered("ignoring a whole coordinator, only some of its actions")
    with coded("E1024"):
        job.service.ignore_slots(job.id, **job.query.scope)
    return _slots(job, job.slots_in_scope)


def _change(job: Job, _: Given) -> None:
    job.require("change", "-C", "-B")
    with coded("E1015"):
        job.service.change_schedule(job.id, job.query.required("value"))


def _rerun(job: Job, given: Given) -> Json | None:
    if job.id.endswith("-W"):
        if not (row := job.row).state.status.ended:
            raise InputError(
                f"{job.id} is {search.status_of(row)}; only a run that has ended can be rerun [E0805]"
            )
        Submissions(job.service).rerun(job.id, given)
        return None
    with coded("E1018"):
        return _rerun_slots(job, given)


def _rerun_slots(job: Job, given: Given) -> Json | None:
    query, submissions = job.query, Submissions(job.service)
    # What a rerun of only the failed actions keeps, it must not delete.
    failed = query.flag("failed")
    how: dict[str, Any] = {
        "failed": failed,
        "refresh": query.flag("refresh"),
        "cleanup": not (query.flag("nocleanup") or failed),
    }
    if job.id.endswith("-C"):
        return _slots(job, submissions.rerun_slots(job.id, given, SlotRerun(**query.scope, **how)))
    names = [name.strip() for name in query.text("coord-scope").split(",") if name.strip()]
    submissions.rerun_slots(
        job.id, given, SlotRerun(dates=query.text("date-scope") or None, coordinators=names, **how)
    )
    return None


def _update(job: Job, given: Given) -> Json:
    job.require("update", "-C", "-B")
    shows_diff = job.query.flag("diff", True)
    diff, warnings = Submissions(job.service).update(job.id, given, dry_run=job.query.flag("dryrun"))
    return Json({"update": {"diff": (diff if shows_diff else "") + warnings}})


_ACTIONS: dict[str, Callable[[Job, Given], Json | None]] = {
    "start": _start,
    "suspend": _suspend,
    "resume": _resume,
    "kill": _kill,
    "rerun": _rerun,
    "coord-rerun": _rerun,
    "bundle-rerun": _rerun,
    "change": _change,
    "update": _update,
    "ignore": _ignore,
}
