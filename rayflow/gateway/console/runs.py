"""The overview, the list of runs, a run and its actions."""

import re
import time
from collections.abc import Iterator
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from markupsafe import Markup

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console import formats
from rayflow.gateway.console.formats import page_of, url
from rayflow.gateway.console.pages import PAGE, Count, new_router, redirect, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import form_of
from rayflow.model.errors import InputError
from rayflow.model.graph import action_of
from rayflow.model.ids import is_schedule
from rayflow.model.units import parse_time
from rayflow.queries import jobs, overview, run_detail
from rayflow.queries.logs import log_from, log_tail
from rayflow.submission.requests import RerunRequest

_WIDTH = re.compile(r'<svg [^>]* width="(\d+)"')

router = new_router()


@router.get("/")
def console_overview(request: Request, client: Viewer) -> Response:
    figures = overview.overview(client.store, time.time())
    return render(request, "overview.html", **figures, cluster=gateway_of(request).cluster_status.latest())


@router.get("/runs")
def console_runs(
    request: Request,
    client: Viewer,
    status: str = "",
    search: str = "",
    name: str = "",
    user: str = "",
    since: str = "",
    until: str = "",
    before: Count = 0,
) -> Response:
    wanted = jobs.RunFilter(
        statuses=status.upper().split(",") if status else (),
        text=search.strip(),
        name=name or None,
        user=user.strip() or None,
        since=parse_time(since) if since else None,
        until=parse_time(until) if until else None,
        before=before or None,
    )
    found = jobs.find_runs(client.store, wanted, PAGE + 1)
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
def console_run(request: Request, client: Viewer, prefix: str) -> Response:
    if (run_id := client.resolve(prefix)) != prefix or is_schedule(run_id):
        return redirect(page_of(run_id))
    detail = run_detail.load(client.store, run_id)
    graph = _graph(detail)
    width = int(found[1]) if (found := _WIDTH.match(graph)) else 0
    return render(
        request, "run.html", detail=detail, run=detail.run, graph=graph, graph_width=width, now=time.time()
    )


def _graph(detail: run_detail.RunDetail) -> Markup | str:
    """The graph as SVG, with its text escaped already, or else the reason why it cannot be drawn."""
    actions = (name for name, node in detail.spec.workflow.nodes.items() if action_of(node))
    urls = {name: url("runs", detail.run["id"], "actions", name) for name in actions}
    try:
        return Markup(detail.svg(urls=urls))
    except InputError as error:
        return str(error)


@router.get("/runs/{prefix}/actions/{name:path}")
def console_action(request: Request, client: Viewer, prefix: str, name: str) -> Response:
    detail = run_detail.load(client.store, client.resolve(prefix))
    settings, is_resolved = run_detail.configuration(client.store, detail, name)
    return render(
        request,
        "action.html",
        detail=detail,
        run=detail.run,
        name=name,
        node=detail.action(name),
        action=detail.view_of(name),
        settings=settings,
        is_resolved=is_resolved,
        log=log_tail(client.store, detail.run["id"], name),
    )


@router.get("/runs/{prefix}/logs/{name:path}")
def console_log(client: Viewer, prefix: str, name: str, offset: Count = 0, piece: bool = False) -> Response:
    """An action's log from `offset` on. With `piece`, which the script sends, only the next piece."""
    run_id = client.resolve(prefix)
    first, end = log_from(client.store, run_id, name, offset)
    if piece:
        return PlainTextResponse(formats.log_text(first), headers={"X-Next-Offset": str(end)})

    def pieces(text: str, offset: int) -> Iterator[str]:
        while text:
            yield text
            text, offset = log_from(client.store, run_id, name, offset)

    return StreamingResponse(pieces(first, end), media_type="text/plain")


@router.post("/runs/{prefix}/rerun", openapi_extra=form_of("which", "same_code"))
def console_rerun(client: Operator, fields: Fields, prefix: str) -> Response:
    if (which := fields.get("which", "failed")) not in ("failed", "all"):
        raise InputError(f"a rerun is of what failed or of all, not {which!r:.100}")
    if fields.get("same_code", "on") != "on":
        raise InputError("same_code is a checkbox: it is on, or left out")
    run_id = client.resolve(prefix)
    client.reopen(run_id, RerunRequest(failed=which == "failed", same_code="same_code" in fields))
    return redirect(page_of(run_id))


@router.post("/runs/{prefix}/{verb}")
def console_control(client: Operator, prefix: str, verb: Literal["kill", "suspend", "resume"]) -> Response:
    """Kills, suspends or resumes a run or a schedule."""
    run_id = client.resolve(prefix)
    {"kill": client.kill, "suspend": client.suspend, "resume": client.resume}[verb](run_id)
    return redirect(page_of(run_id))
