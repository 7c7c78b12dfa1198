"""A fan-out, the search through its subtasks, and one subtask."""

import time
from dataclasses import replace
from functools import cache
from typing import Annotated

from fastapi import Path, Request, Response

from rayflow.client.local import LocalClient
from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console.formats import url
from rayflow.gateway.console.pages import go_to, new_router, render, say
from rayflow.gateway.console.runs import PAGE, Count
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.lifecycle import Gateway
from rayflow.gateway.shapes import form_of
from rayflow.model.errors import NotFoundError
from rayflow.queries import subtasks
from rayflow.queries.fanout_progress import progress
from rayflow.queries.responses import SubtaskView
from rayflow.queries.run_detail import story_of
from rayflow.queries.segment_stats import Tallies
from rayflow.queries.selection import Selection, read_labels

_PATIENCE = 0.12
"""Seconds that a page waits for ledger files that were never read. The rest come with its next refresh."""

SubtaskId = Annotated[int, Path(ge=0, lt=2**53)]

router = new_router()


@cache
def _tallies(gateway: Gateway) -> Tallies:
    return Tallies(gateway.store.storage)


def _select(service: LocalClient, run_id: str, wanted: Selection) -> list[SubtaskView]:
    return [row for table in service.subtasks(run_id, wanted) for row in subtasks.as_json(table)]


@router.get("/runs/{prefix}/fan-outs/{name:path}")
def console_fan_out(request: Request, service: Viewer, prefix: str, name: str) -> Response:
    told = story_of(service.store, run_id := service.resolve(prefix))
    found, action = subtasks.fan_outs_of(service.store, run_id, name), told.view_of(name)
    if not (found and action and action["subtasks"]):  # Not yet, or not again since a rerun.
        return go_to(url("runs", run_id, "actions", name))
    now = time.time()
    figures = progress(_tallies(gateway_of(request)), found[0], now, _PATIENCE)
    return render(request, "fan_out.html", run=told.run, name=name, action=action, now=now, **figures)


@router.get("/runs/{prefix}/subtasks")
def console_subtasks(
    request: Request,
    service: Viewer,
    prefix: str,
    action: str = "",
    status: str = "",
    name: str = "",
    label: str = "",
    search: str = "",
    offset: Count = 0,
) -> Response:
    told = story_of(service.store, run_id := service.resolve(prefix))
    labels = {key: value.strip() for key, value in read_labels([label] if label.strip() else []).items()}
    wanted = Selection(status or None, name or None, search or None, labels, action or None)
    found = _select(service, run_id, replace(wanted, limit=PAGE + 1, offset=offset))
    given = {"action": action, "status": status, "name": name, "label": label, "search": search}
    return render(
        request,
        "subtasks.html",
        run=told.run,
        name=action,
        action=told.view_of(action),
        subtasks=found[:PAGE],
        given=given,
        previous=url("runs", run_id, "subtasks", **given, offset=max(offset - PAGE, 0)) if offset else None,
        next=url("runs", run_id, "subtasks", **given, offset=offset + PAGE) if len(found) > PAGE else None,
    )


@router.get("/runs/{prefix}/subtasks/{subtask}")
def console_subtask(
    request: Request, service: Viewer, prefix: str, subtask: SubtaskId, action: str = ""
) -> Response:
    told = story_of(service.store, run_id := service.resolve(prefix))
    if not (found := _select(service, run_id, Selection(id=subtask, action=action or None, limit=1))):
        raise NotFoundError(f"{run_id} has no subtask {subtask}")
    return render(request, "subtask.html", run=told.run, subtask=found[0], now=time.time())


@router.post("/runs/{prefix}/subtasks/{subtask}/stack", openapi_extra=form_of("action"))
def console_stack(
    request: Request, service: Operator, fields: Fields, prefix: str, subtask: SubtaskId
) -> Response:
    """A form, since it puts a question to the worker."""
    return say(request, "Stack", service.stack(service.resolve(prefix), subtask, fields.get("action")))


@router.post("/runs/{prefix}/subtasks/{subtask}/stop", openapi_extra=form_of("action"))
def console_stop(service: Operator, fields: Fields, prefix: str, subtask: SubtaskId) -> Response:
    service.stop_subtask(run_id := service.resolve(prefix), subtask, fields.get("action"))
    return go_to(url("runs", run_id, "subtasks", subtask, action=fields.get("action")))
