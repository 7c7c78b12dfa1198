"""The overview, the list of runs, a run and its actions."""

import re
import time
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from markupsafe import Markup

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console import formats
from rayflow.gateway.console.formats import page_of, url
from rayflow.gateway.console.pages import go_to, new_router, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.lifecycle import Gateway
from rayflow.gateway.shapes import form_of
from rayflow.model.errors import InputError
from rayflow.model.graph import action_of
from rayflow.model.ids import is_schedule
from rayflow.model.units import parse_time
from rayflow.queries import overview, run_detail
from rayflow.queries.cluster_status import ClusterStatus
from rayflow.submission.requests import RerunRequest

_WIDTH = re.compile(r'<svg [^>]* width="(\d+)"')
PAGE = 50
Count = Annotated[int, Query(ge=0, lt=2**53)]

router = new_router()


@cache
def _census(gateway: Gateway) -> ClusterStatus:
    return ClusterStatus(gateway.scheduler.supervisor)


@router.get("/")
def console_overview(request: Request, service: Viewer) -> Response:
    with service.store.database.read() as connection:
        figures = overview.overview(connection, time.time())
    return render(request, "overview.html", **figures, cluster=_census(gateway_of(request)).take())


@router.get("/runs")
def console_runs(
    request: Request,
    service: Viewer,
    status: str = "",
    search: str = "",
    name: str = "",
    user: str = "",
    since: str = "",
    until: str = "",
    before: Count = 0,
) -> Response:
    wanted = overview.Filter(
        statuses=status.upper().split(",") if status else (),
        text=search.strip(),
        name=name,
        user=user.strip(),
        since=parse_time(since) if since else None,
        until=parse_time(until) if until else None,
        before=before or None,
    )
    with service.store.database.read() as connection:
        found = overview.find_runs(connection, wanted, PAGE + 1)
    given = {"status": status, "search": search, "name": name, "user": user, "since": since, "until": until}
    return render(
        request,
        "runs.html",
        runs=found[:PAGE],
        wanted=wanted,
        given=given,
        newest=url("runs", **given) if before else None,
        older=url("runs", **given, before=found[PAGE - 1]["serial"]) if len(found) > PAGE else None,
    )


@router.get("/runs/{prefix}")
def console_run(request: Request, service: Viewer, prefix: str) -> Response:
    if (run_id := service.resolve(prefix)) != prefix or is_schedule(run_id):
        return go_to(page_of(run_id))
    told = run_detail.story_of(service.store, run_id)
    graph = _graph(told)
    width = int(found[1]) if (found := _WIDTH.match(graph)) else 0
    return render(
        request, "run.html", story=told, run=told.run, graph=graph, graph_width=width, now=time.time()
    )


def _graph(told: run_detail.RunDetail) -> Markup | str:
    """The picture, in which every text is escaped already, or the reason why there is none."""
    actions = (name for name, node in told.spec.workflow.nodes.items() if action_of(node))
    urls = {name: url("runs", told.run["id"], "actions", name) for name in actions}
    try:
        return Markup(run_detail.picture(told, urls=urls))
    except InputError as error:
        return str(error)


@router.get("/runs/{prefix}/actions/{name:path}")
def console_action(request: Request, service: Viewer, prefix: str, name: str) -> Response:
    told = run_detail.story_of(service.store, service.resolve(prefix))
    settings, is_resolved = run_detail.configuration(service.store, told, name)
    return render(
        request,
        "action.html",
        story=told,
        run=told.run,
        name=name,
        node=told.action(name),
        action=told.view_of(name),
        settings=settings,
        is_resolved=is_resolved,
        log=run_detail.log_tail(service.store, told.run["id"], name),
    )


@router.get("/runs/{prefix}/logs/{name:path}")
def console_log(service: Viewer, prefix: str, name: str, offset: Count = 0, piece: bool = False) -> Response:
    """All of it from that offset or, for the script, the next piece."""
    run_id = service.resolve(prefix)
    first, end = run_detail.log_from(service.store, run_id, name, offset)
    if piece:
        return PlainTextResponse(formats.log_text(first), headers={"X-Next-Offset": str(end)})

    def pieces(text: str, offset: int) -> Iterator[str]:
        while text:
            yield text
            text, offset = run_detail.log_from(service.store, run_id, name, offset)

    return StreamingResponse(pieces(first, end), media_type="text/plain")


@router.post("/runs/{prefix}/rerun", openapi_extra=form_of("which", "same_code"))
def console_rerun(service: Operator, fields: Fields, prefix: str) -> Response:
    if (which := fields.get("which", "failed")) not in ("failed", "all"):
        raise InputError(f"a rerun is of what failed or of all, not {which!r:.100}")
    if fields.get("same_code", "on") != "on":
        raise InputError("same_code is a checkbox: it is on, or left out")
    run_id = service.resolve(prefix)
    service.reopen(run_id, RerunRequest(failed=which == "failed", same_code="same_code" in fields))
    return go_to(page_of(run_id))


@router.post("/runs/{prefix}/{verb}")
def console_control(service: Operator, prefix: str, verb: Literal["kill", "suspend", "resume"]) -> Response:
    """Of a schedule too."""
    run_id = service.resolve(prefix)
    {"kill": service.kill, "suspend": service.suspend, "resume": service.resume}[verb](run_id)
    return go_to(page_of(run_id))
