"""POST and PUT: submitting, and all that `action=` can do to a job."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request, Response

from rayflow.client.local import LocalClient
from rayflow.gateway.auth import Admin, Caller, Reader
from rayflow.gateway.errors import AsciiJson
from rayflow.gateway.oozie.protocol import JobRequest, Query, error_code, new_router, not_offered
from rayflow.model.errors import ConflictError, ForbiddenError, InputError
from rayflow.model.ids import JobKind
from rayflow.model.slot import Slot, SlotRerun
from rayflow.model.status import RunStatus
from rayflow.queries import jobs
from rayflow.queries.oozie import search
from rayflow.submission.oozie_jobs import JobConfig, OozieJobs

router = new_router()

_EFFECT_SECONDS = 5.0
"""How long an answer waits for the status to change. Oozie answers only then, and scripts rely on that."""
_APP = ("upload", "mount")
"""rayflow's own parameters, which say where the application path is read from."""
# By action, the statuses that it applies to, and so those that the job has to leave.
_FROM_STATUSES = {
    "kill": (RunStatus.PREP, RunStatus.RUNNING, RunStatus.SUSPENDED, RunStatus.PAUSED),
    "suspend": (RunStatus.PREP, RunStatus.RUNNING),
    "resume": (RunStatus.SUSPENDED,),
}


async def _body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_body)]


@router.post("/{version}/jobs")
def oozie_submit(client: Admin, query: Query, body: RawBody) -> AsciiJson:
    if kind := query.text("jobtype"):
        raise not_offered(f"the submission of a lone {kind!r:.50} job; put the action in a workflow")
    query.only("action", *_APP)
    action = query.choice("action", {name: name for name in ("submit", "start", "dryrun")}, "submit")
    if action == "dryrun":
        return AsciiJson({"id": _jobs(client).dry_run(query.config(body))}, 201)
    job_id = _jobs(client).submit(query.config(body), start=action == "start")
    client.scheduler.wake()
    return AsciiJson({"id": job_id}, 201)


@router.post("/{version}/validate")
def oozie_validate(client: Reader, query: Query, body: RawBody, principal: Caller) -> AsciiJson:
    query.only("file")
    name = query.text("file", "the definition") if body else query.required("file")
    if not (body or principal.is_admin):
        raise ForbiddenError("only an admin token may have the gateway read a path; send the XML itself")
    _jobs(client).validate(name, body)
    return AsciiJson({"validate": "Valid workflow-app"})


@router.put("/{version}/job/{name:path}")
def oozie_change_job(client: Admin, query: Query, name: str, body: RawBody) -> Response:
    (act, parameters), job = query.choice("action", _ACTIONS), JobRequest(client, query, name)
    if job.part is not None:
        raise InputError(f"name the job, {job.id}, and a coordinator's actions by type and scope [E0303]")
    query.only("action", *(_RERUN_PARAMETERS[job.kind] if act is _rerun else parameters))
    statuses = _FROM_STATUSES.get(query.text("action"), ())
    try:
        answer = act(job, query.config(body))
    except ConflictError:
        if not statuses:
            raise
        # Oozie only logs this, and scripts kill the previous job without asking whether it has ended.
        return Response()
    client.scheduler.wake()
    if answer is None:
        client.wait_until_not(job.id, *statuses, seconds=_EFFECT_SECONDS)
    return answer or Response()


@router.put("/{version}/jobs")
def oozie_change_jobs(client: Admin, query: Query) -> AsciiJson:
    """Kills, suspends or resumes the jobs that fit a filter, and lists those that it changed."""
    act, _ = query.choice("action", {name: _ACTIONS[name] for name in _FROM_STATUSES})
    query.only("action", "jobtype", "filter", "offset", "len")
    if not search.narrows(query.required("filter")):
        raise InputError("the filter is empty, and would match every job [E0305]")
    changed = []
    for row in search.find_jobs(client.store, query.kind, query.text("filter"), **query.page_of_jobs)[0]:
        if row.state.status in _FROM_STATUSES[query.text("action")]:
            with suppress(ConflictError):  # It was never started, or has ended this moment.
                act(JobRequest(client, query, row.id), JobConfig({}))
                changed.append(row.id)
    client.scheduler.wake()
    rows = [jobs.row(client.store, job_id) for job_id in changed]
    listing = query.documents.listing(query.kind, rows, len(rows), **query.page_of_jobs)
    return AsciiJson(listing | {"ids": changed})


def _jobs(client: LocalClient) -> OozieJobs:
    return OozieJobs(client.scheduler.resolver, client.user)


def _slots(job: JobRequest, slots: Sequence[Slot]) -> AsciiJson:
    return AsciiJson({"actions": job.query.documents.slots(job.id, slots)})


def _start(job: JobRequest, _: JobConfig) -> None:
    job.require("start", JobKind.WORKFLOW, JobKind.BUNDLE)
    row = job.row
    if not (search.awaits_start(row) if job.kind is JobKind.WORKFLOW else row.state.status == RunStatus.PREP):
        raise ConflictError(f"{job.id} is {search.status_of(row)}; only a job in PREP can be started")
    job.client.resume(job.id)


def _suspend(job: JobRequest, _: JobConfig) -> None:
    if search.awaits_start(job.row):  # Its resumption would start it.
        raise ConflictError(f"{job.id} has not been started, so there is nothing to suspend [E0727]")
    job.client.suspend(job.id)


def _resume(job: JobRequest, _: JobConfig) -> None:
    """Unlike rayflow's own resume, this does not start a job that was only submitted."""
    row = job.row
    if row.state.status != RunStatus.PREP or (job.kind is JobKind.WORKFLOW and not search.awaits_start(row)):
        job.client.resume(job.id)


def _kill(job: JobRequest, _: JobConfig) -> AsciiJson | None:
    if not job.query.has_scope:
        job.client.kill(job.id)
        return None
    job.require("a choice of actions", JobKind.COORDINATOR)
    job.client.kill_slots(job.id, **job.query.scope)
    return _slots(job, job.chosen_slots())


def _ignore(job: JobRequest, _: JobConfig) -> AsciiJson:
    job.require("ignore", JobKind.COORDINATOR)
    if not job.query.text("scope"):
        raise not_offered("ignoring a whole coordinator, only some of its actions")
    with error_code("E1024"):
        job.client.ignore_slots(job.id, **job.query.scope)
    return _slots(job, job.chosen_slots())


def _change(job: JobRequest, _: JobConfig) -> None:
    job.require("change", JobKind.COORDINATOR, JobKind.BUNDLE)
    with error_code("E1015"):
        job.client.change_schedule(job.id, job.query.required("value"))


def _rerun(job: JobRequest, given: JobConfig) -> AsciiJson | None:
    if job.kind is JobKind.WORKFLOW:
        if not (row := job.row).state.status.ended:
            raise InputError(
                f"{job.id} is {search.status_of(row)}; only a run that has ended can be rerun [E0805]"
            )
        job.client.reopen(job.id, _jobs(job.client).rerun_request(job.id, given))
        return None
    with error_code("E1018"):
        return _rerun_slots(job, given)


def _rerun_slots(job: JobRequest, given: JobConfig) -> AsciiJson | None:
    query, failed = job.query, job.query.flag("failed")
    # A rerun of only the failed actions keeps the others' outputs, so it must not delete them.
    cleanup = not (query.flag("nocleanup") or failed)
    how = SlotRerun(failed=failed, refresh=query.flag("refresh"), cleanup=cleanup)
    if job.kind is JobKind.COORDINATOR:
        return _slots(job, _jobs(job.client).rerun_slots(job.id, given, replace(how, **query.scope)))
    names = [name.strip() for name in query.text("coord-scope").split(",") if name.strip()]
    how = replace(how, dates=query.text("date-scope") or None, coordinators=names)
    _jobs(job.client).rerun_slots(job.id, given, how)
    return None


def _update(job: JobRequest, given: JobConfig) -> AsciiJson:
    job.require("update", JobKind.COORDINATOR, JobKind.BUNDLE)
    shows_diff = job.query.flag("diff", True)
    diff, warnings = _jobs(job.client).update(job.id, given, dry_run=job.query.flag("dryrun"))
    return AsciiJson({"update": {"diff": (diff if shows_diff else "") + warnings}})


# By `action=`, its function and the other query parameters that it takes.
_ACTIONS: dict[str, tuple[Callable[[JobRequest, JobConfig], AsciiJson | None], tuple[str, ...]]] = {
    "start": (_start, ()),
    "suspend": (_suspend, ()),
    "resume": (_resume, ()),
    "kill": (_kill, ("type", "scope")),
    **dict.fromkeys(("rerun", "coord-rerun", "bundle-rerun"), (_rerun, ())),
    "change": (_change, ("value",)),
    "update": (_update, ("dryrun", "diff", *_APP)),
    "ignore": (_ignore, ("type", "scope")),
}
# A rerun's parameters go by the job's kind, as in Oozie.
_RERUN_PARAMETERS = {
    JobKind.WORKFLOW: _APP,
    JobKind.COORDINATOR: ("type", "scope", "refresh", "nocleanup", "failed", "mount"),
    JobKind.BUNDLE: ("coord-scope", "date-scope", "refresh", "nocleanup", "failed", "mount"),
}
