"""The overview, the list of runs, and a run."""

import re
import time
from dataclasses import replace
from functools import partial
from typing import Literal

from fastapi import Request, Response
from markupsafe import Markup

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console import reports, zones
from rayflow.gateway.console.filters import Faults
from rayflow.gateway.console.formats import page_of, url
from rayflow.gateway.console.pages import PAGE, new_router, redirect, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import form_of
from rayflow.model.errors import InputError
from rayflow.model.graph import action_of
from rayflow.model.ids import is_schedule
from rayflow.model.units import parse_duration
from rayflow.model.user_times import read_moment
from rayflow.queries import jobs, overview, run_detail, slot_lists
from rayflow.queries.run_filter import RunFilter, read_params, read_statuses
from rayflow.submission.requests import RerunRequest
from rayflow.submission.reruns import of_all_slots

_WIDTH = re.compile(r'<svg [^>]* width="(\d+)"')

router = new_router()


@router.get("/")
def console_overview(request: Request, client: Viewer) -> Response:
    figures = overview.overview(client.store, time.time())
    return render(
        request,
        "overview.html",
        **figures,
        cluster=gateway_of(request).cluster_status.latest(),
        pools=client.pools(),
        approvals=client.approvals(limit=PAGE + 1),
    )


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
    ended: str = "",
    param: str = "",
    any_round: str = "",
    before: str = "",
) -> Response:
    faults, zone = Faults(), zones.of_viewer(request)
    serial = faults.number("before", before) or None
    wanted = RunFilter(text=search.strip(), name=name or None, user=user.strip() or None, before=serial)
    with faults.of("status"):
        wanted = replace(wanted, statuses=read_statuses(status or None), any_round=bool(any_round))
    with faults.of("param"):
        wanted = replace(wanted, params=read_params([param] if param else []))
    with faults.of("ended"):
        wanted = replace(wanted, ended_since=time.time() - parse_duration(ended) if ended else None)
    with faults.of("since"):
        wanted = replace(wanted, since=read_moment(since, zone) if since else None)
    with faults.of("until"):
        wanted = replace(wanted, until=read_moment(until, zone) if until else None)
        if wanted.since and wanted.until and wanted.until <= wanted.since:
            raise InputError("this is not after the start")
    found = [] if faults else jobs.find_runs(client.store, wanted, PAGE + 1)
    given = {"status": status, "search": search, "name": name, "user": user, "since": since, "until": until}
    given |= {"ended": ended, "param": param, "any_round": any_round}
    return render(
        request,
        "runs.html",
        faults=faults,
        runs=found[:PAGE],
        wanted=wanted,
        given=given,
        newest=url("runs", **given) if serial else None,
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
        request,
        "run.html",
        detail=detail,
        run=detail.run,
        graph=graph,
        graph_width=width,
        now=time.time(),
        reports=reports.of_run(client.store, run_id) if detail.run.get("reports") else [],
    )


def _graph(detail: run_detail.RunDetail) -> Markup | str:
    """The graph as SVG, with its text escaped already, or else the reason why it cannot be drawn."""
    actions = (name for name, node in detail.spec.workflow.nodes.items() if action_of(node))
    urls = {name: url("runs", detail.run["id"], "actions", name) for name in actions}
    try:
        return Markup(detail.svg(urls=urls))
    except InputError as error:
        return str(error)


@router.post("/runs/{prefix}/rerun", openapi_extra=form_of("which", "same_code", "seen"))
def console_rerun(client: Operator, fields: Fields, prefix: str) -> Response:
    if (which := fields.get("which", "failed")) not in ("failed", "all"):
        raise InputError(f"a rerun is of what failed or of all, not {which!r:.100}")
    if fields.get("same_code", "on") != "on":
        raise InputError("same_code is a checkbox: it is on, or left out")
    run_id, shown = client.resolve(prefix), fields.get("seen")
    asked = RerunRequest(failed=which == "failed", same_code="same_code" in fields, seen=shown)
    if is_schedule(run_id):
        guard = partial(slot_lists.check_went_wrong, run_id, shown)
        client.rerun_slots(run_id, of_all_slots(run_id, asked), guard=guard)
    else:
        client.reopen(run_id, asked)
    return redirect(page_of(run_id))


@router.post("/runs/{prefix}/{verb}")
def console_control(client: Operator, prefix: str, verb: Literal["kill", "suspend", "resume"]) -> Response:
    """Kills, suspends or resumes a run or a schedule."""
    run_id = client.resolve(prefix)
    {"kill": client.kill, "suspend": client.suspend, "resume": client.resume}[verb](run_id)
    return redirect(page_of(run_id))
