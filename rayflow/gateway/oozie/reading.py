"""GET: lists of jobs, and all that `show=` can ask of one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Response
from fastapi.responses import StreamingResponse

from rayflow.client.local import LocalClient
from rayflow.gateway.auth import Reader
from rayflow.gateway.errors import Json
from rayflow.gateway.oozie import search, xml_documents
from rayflow.gateway.oozie.documents import LISTS, Documents
from rayflow.gateway.oozie.protocol import Asked, Query, job_of, new_router, not_offered
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.slot import Slot
from rayflow.queries import jobs, run_detail
from rayflow.schedules.slot_operations import choose_slots
from rayflow.store import run_secrets, runs, schedules

router = new_router()

_T = TypeVar("_T")

_SLOTS = 1000
_MOST_SLOTS = 100_000


@dataclass(frozen=True, slots=True)
class Job:
    """The job that a request is about."""

    service: LocalClient
    query: Query
    id: str
    part: str | None
    """What follows the `@`."""

    @property
    def row(self) -> runs.RunRow:
        with self.service.store.database.read() as connection:
            return runs.get(connection, self.id)

    @property
    def slot(self) -> Slot:
        part, found = self.part or "", []
        if part.isascii() and part.isdigit() and len(part) < 16:
            with self.service.store.database.read() as connection:
                found = schedules.find_slots(connection, self.id, numbers=(int(part), int(part)))
        if not found:
            raise NotFoundError(f"{self.id} has no action {part!r:.200} [E0605]")
        return found[0]

    @property
    def slots_in_scope(self) -> list[Slot]:
        scope = self.query.scope
        with self.service.store.database.read() as connection:
            return choose_slots(connection, self.id, **scope)

    def require(self, what: str, *suffixes: str) -> None:
        if not self.id.endswith(suffixes):
            kinds = " or a ".join(map(xml_documents.kind_of, suffixes))
            raise InputError(
                f"{what} is for a {kinds}, and {self.id} is a {xml_documents.kind_of(self.id)} [E0303]"
            )


@contextmanager
def documents(service: LocalClient, query: Query) -> Iterator[Documents]:
    console = service.settings.public_url or str(query.request.base_url)
    with service.store.database.read() as connection:
        yield Documents(connection, console, query.zone)


def list_of(service: LocalClient, query: Query, rows: list[runs.RunRow], total: int) -> dict[str, Any]:
    page = query.page_of_jobs
    with documents(service, query) as write:
        listed = [write.job(row) for row in rows]
    return {LISTS[query.kind]: listed, "total": total, "offset": page["offset"] + 1, "len": page["limit"]}


def matching(service: LocalClient, query: Query) -> tuple[list[runs.RunRow], int]:
    with service.store.database.read() as connection:
        return search.find_jobs(connection, query.kind, query.text("filter"), **query.page_of_jobs)


@router.get("/{version}/jobs")
def oozie_list_jobs(service: Reader, query: Asked) -> Json:
    for name in filter(query.text, ("bulk", "external-id")):
        raise not_offered(f"the search by {name}")
    query.only("jobtype", "filter", "offset", "len")
    return Json(list_of(service, query, *matching(service, query)))


@router.get("/{version}/job/{name:path}")
def oozie_show_job(service: Reader, query: Asked, name: str) -> Response:
    show, job = query.choice("show", _SHOWS, "info"), Job(service, query, *job_of(service, name))
    if query.text("logfilter"):
        raise not_offered("logfilter")
    query.only("show", *_parameters(job))
    return show(job)


def _parameters(job: Job) -> tuple[str, ...]:
    """Those that what is shown takes."""
    match job.query.text("show", "info"):
        case "graph":
            return "format", "show-kill"
        case _ if job.part is not None:
            return ()
        case "info":
            return ("offset", "len", "filter", "order") if job.id.endswith("-C") else ("offset", "len")
        case "log" | "allruns" if job.id.endswith("-C"):
            return "type", "scope"
    return ()


def _describe(job: Job) -> dict[str, Any]:
    query, store = job.query, job.service.store
    slot = job.slot if job.part is not None and not job.id.endswith("-W") else None
    with documents(job.service, query) as write:
        connection = write.connection
        row = runs.get(connection, job.id)
        if slot:
            return write.slots(job.id, [slot])[0]
        if job.part is not None:
            return write.action(row, job.part, store.storage)
        view = write.job(row, spec := runs.spec_of(connection, job.id))
        if job.id.endswith("-W"):
            return view | {"actions": _page(query, write.actions(row, spec))}
        if job.id.endswith("-B"):
            members = (
                runs.get(connection, each.id) for each in _page(query, schedules.members(connection, job.id))
            )
            return view | {"bundleCoordJobs": [write.job(member) for member in members]}
        # In v2, len=0 asks for none of them.
        limit = min(query.number("len", _SLOTS, least=0 if query.version == "v2" else 1), _MOST_SLOTS)
        newest_first = query.choice("order", {"asc": False, "desc": True}, "asc")
        slots, total = search.find_slots(
            connection,
            job.id,
            query.text("filter"),
            limit=limit,
            offset=query.offset,
            newest_first=newest_first,
        )
        return view | {"actions": write.slots(job.id, slots), "total": total}


def _page(query: Query, items: Sequence[_T]) -> Sequence[_T]:
    return items[query.offset :][: query.number("len", len(items))]


def _status(job: Job) -> Json:
    return Json({"status": search.status_of(job.row) if job.part is None else _describe(job)["status"]})


def _definition(job: Job) -> Response:
    service, spec = job.service, job.service.spec(job.id)
    path = xml_documents.pinned_definition(service.store.storage, job.id, spec)
    with service.store.database.read() as connection:
        known = run_secrets.of(connection, job.id)
    return Response(
        xml_documents.definition(path, spec.params, known), media_type="application/xml; charset=utf-8"
    )


def _log(job: Job) -> Response:
    """What the actions wrote and the job's error, where Oozie has its server's log."""
    service, action, sources = job.service, None, {"": job.id}
    if job.id.endswith("-W"):
        service.logs(job.id, action := job.part, {})  # An error must come before the first byte.
    elif job.part is not None or job.query.text("scope") or job.query.text("type"):
        job.require("a choice of actions", "-C")
        slots = job.slots_in_scope if job.part is None else [job.slot]
        with service.store.database.read() as connection:  # A purge may have taken some.
            kept = {row.id for row in runs.get_all(connection, [slot.run_id or "" for slot in slots])}
        sources = {f"{slot.number}/": slot.run_id for slot in slots if slot.run_id and slot.run_id in kept}

    def pieces() -> Iterator[str]:
        for prefix, run_id in sources.items():
            heading = None
            for piece in service.all_logs(run_id, action, {}):
                if piece["action"] != heading:
                    yield f"==> {prefix}{(heading := piece['action'])} <==\n"
                yield piece["text"]
            if (view := jobs.summary(service.store, run_id))["error"]:
                yield f"==> {run_id} {view['status']} <==\n{view['error']}\n"

    return StreamingResponse((text.encode(errors="replace") for text in pieces()), media_type="text/plain")


def _graph(job: Job) -> Response:
    job.require("a graph", "-W")
    if (wanted := job.query.text("format", "svg").lower()) != "svg":
        raise not_offered(f"a graph as {wanted!r:.50}, only as svg")
    if job.query.text("show-kill", "true").lower() not in ("true", "yes", "1"):
        raise not_offered("a graph without its kill nodes")
    picture = run_detail.picture(run_detail.story_of(job.service.store, job.id), standalone=True)
    return Response(picture, media_type="image/svg+xml")


def _all_runs(job: Job) -> Json:
    job.require("allruns", "-C")
    slots = job.slots_in_scope if job.part is None else [job.slot]
    with documents(job.service, job.query) as write:
        rows = (row for slot in slots for row in search.runs_of_slot(write.connection, job.id, slot))
        return Json({"workflows": [write.job(row) for row in rows]})


_SHOWS: dict[str, Callable[[Job], Response]] = {
    "info": lambda job: Json(_describe(job)),
    "status": _status,
    "definition": _definition,
    "log": _log,
    "graph": _graph,
    "allruns": _all_runs,
}
