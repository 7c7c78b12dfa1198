"""GET: lists of jobs, and everything that `show=` can ask about one job."""

from collections.abc import Callable, Iterator

from fastapi import Response
from fastapi.responses import StreamingResponse

from rayflow.gateway.auth import Reader
from rayflow.gateway.errors import AsciiJson
from rayflow.gateway.oozie.protocol import JobRequest, Query, new_router, not_offered
from rayflow.model.ids import JobKind
from rayflow.queries import jobs, run_detail
from rayflow.queries.logs import with_headings
from rayflow.queries.oozie import search

router = new_router()

_SLOTS = 1000
_MOST_SLOTS = 100_000


@router.get("/{version}/jobs")
def oozie_list_jobs(client: Reader, query: Query) -> AsciiJson:
    for name in filter(query.text, ("bulk", "external-id")):
        raise not_offered(f"the search by {name}")
    query.only("jobtype", "filter", "offset", "len")
    rows, total = search.find_jobs(client.store, query.kind, query.text("filter"), **query.page_of_jobs)
    return AsciiJson(query.documents.listing(query.kind, rows, total, **query.page_of_jobs))


@router.get("/{version}/job/{name:path}")
def oozie_show_job(client: Reader, query: Query, name: str) -> Response:
    show, job = query.choice("show", _SHOWS, "info"), JobRequest(client, query, name)
    if query.text("logfilter"):
        raise not_offered("logfilter")
    query.only("show", *_parameters(job))
    return show(job)


def _parameters(job: JobRequest) -> tuple[str, ...]:
    """The query parameters that this `show=` takes for this kind of job."""
    match job.query.text("show", "info"), job.kind:
        case "graph", _:
            return "format", "show-kill"
        case _ if job.part is not None:
            return ()
        case "info", JobKind.COORDINATOR:
            return "offset", "len", "filter", "order"
        case "info", _:
            return "offset", "len"
        case "log" | "allruns", JobKind.COORDINATOR:
            return "type", "scope"
    return ()


def _info(job: JobRequest) -> dict[str, object]:
    query, documents = job.query, job.query.documents
    if job.part is not None:
        if job.kind is JobKind.WORKFLOW:
            return documents.action(job.id, job.part)
        return documents.slots(job.id, job.chosen_slots())[0]
    if job.kind is JobKind.COORDINATOR:
        # In v2, len=0 asks for no slots.
        limit = min(query.number("len", _SLOTS, least=0 if query.version == "v2" else 1), _MOST_SLOTS)
        newest_first = query.choice("order", {"asc": False, "desc": True}, "asc")
        found, total = search.find_slots(
            job.client.store, job.id, query.text("filter"), limit, query.offset, newest_first=newest_first
        )
        return documents.coordinator(job.id, found, total)
    page = slice(query.offset, query.offset + query.number("len", 2**31))
    if job.kind is JobKind.WORKFLOW:
        return documents.workflow(job.id, page)
    return documents.bundle(job.id, page)


def _status(job: JobRequest) -> AsciiJson:
    return AsciiJson({"status": search.status_of(job.row) if job.part is None else _info(job)["status"]})


def _definition(job: JobRequest) -> Response:
    return Response(job.query.documents.definition(job.id), media_type="application/xml; charset=utf-8")


def _log(job: JobRequest) -> Response:
    """What the actions wrote, and the job's error. Oozie answers this with its server's log."""
    client, action, sources = job.client, None, {"": job.id}
    if job.kind is JobKind.WORKFLOW:
        client.logs(job.id, action := job.part, {})  # An error must come before the first byte.
    elif job.part is not None or job.query.text("scope") or job.query.text("type"):
        job.require("a choice of actions", JobKind.COORDINATOR)
        slots = job.chosen_slots()
        kept = {row.id for row in jobs.rows(client.store, [s.run_id or "" for s in slots])}  # Not purged.
        sources = {f"{slot.number}/": slot.run_id for slot in slots if slot.run_id and slot.run_id in kept}

    def texts() -> Iterator[str]:
        for prefix, run_id in sources.items():
            yield from with_headings(client.all_logs(run_id, action, {}), prefix=prefix)
            if (view := jobs.summary(client.store, run_id))["error"]:
                yield f"==> {run_id} {view['status']} <==\n{view['error']}\n"

    return StreamingResponse((text.encode(errors="replace") for text in texts()), media_type="text/plain")


def _graph(job: JobRequest) -> Response:
    job.require("a graph", JobKind.WORKFLOW)
    if (wanted := job.query.text("format", "svg").lower()) != "svg":
        raise not_offered(f"a graph as {wanted!r:.50}, only as svg")
    if job.query.text("show-kill", "true").lower() not in ("true", "yes", "1"):
        raise not_offered("a graph without its kill nodes")
    svg = run_detail.load(job.client.store, job.id).svg(standalone=True)
    return Response(svg, media_type="image/svg+xml")


def _all_runs(job: JobRequest) -> AsciiJson:
    job.require("allruns", JobKind.COORDINATOR)
    rows = search.runs_of_slots(job.client.store, job.id, job.chosen_slots())
    return AsciiJson({"workflows": job.query.documents.jobs(rows)})


_SHOWS: dict[str, Callable[[JobRequest], Response]] = {
    "info": lambda job: AsciiJson(_info(job)),
    "status": _status,
    "definition": _definition,
    "log": _log,
    "graph": _graph,
    "allruns": _all_runs,
}
