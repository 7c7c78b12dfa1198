"""A fan-out, the search through its subtasks, and one subtask."""

import time
from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console.filters import Faults
from rayflow.gateway.console.formats import url
from rayflow.gateway.console.pages import PAGE, Count, new_router, paged, redirect, render, show_message
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import SubtaskId, form_of
from rayflow.model.errors import NotFoundError
from rayflow.queries import jobs, run_detail, seen, subtasks
from rayflow.queries.error_shapes import MARK
from rayflow.queries.fanout_progress import progress
from rayflow.queries.saved_fan_outs import fan_outs_of, past_rounds
from rayflow.queries.subtask_filter import SubtaskFilter, read_labels

_WAIT_SECONDS = 0.12
"""Seconds that a page waits for ledger files that were never read. The rest come with its next refresh."""

router = new_router()


@router.get("/runs/{prefix}/fan-outs/{name:path}")
def console_fan_out(request: Request, client: Viewer, prefix: str, name: str) -> Response:
    detail = run_detail.load(client.store, run_id := client.resolve(prefix))
    found, action = fan_outs_of(client.store, run_id, name), detail.view_of(name)
    if not (found and action and action["subtasks"]):  # Not yet, or not again since a rerun.
        return redirect(url("runs", run_id, "actions", name))
    now = time.time()
    figures = progress(gateway_of(request).segment_stats, found[0], now, _WAIT_SECONDS)
    figures |= {"now": now, "varies": MARK, "rounds": past_rounds(client.store, run_id, name)}
    return render(request, "fan_out.html", run=detail.run, name=name, action=action, **figures)


@router.get("/runs/{prefix}/subtasks")
def console_subtasks(
    request: Request,
    client: Viewer,
    prefix: str,
    action: str = "",
    status: str = "",
    name: str = "",
    label: str = "",
    search: str = "",
    cause: str = "",
    round: str = "",
    offset: str = "",
) -> Response:
    detail = run_detail.load(client.store, run_id := client.resolve(prefix))
    faults = Faults()
    number, skip = faults.number("round", round), faults.number("offset", offset) or 0
    wanted = SubtaskFilter(name=name or None, search=search or None, action=action or None)
    with faults.of("round"):
        if number is not None:
            fan_outs_of(client.store, run_id, round_=number)
        wanted = replace(wanted, round=number)
    with faults.of("cause"):
        wanted = replace(wanted, cause=cause or None)
    with faults.of("label"):
        labels = read_labels([label] if label.strip() else [])
        wanted = replace(wanted, labels={key: value.strip() for key, value in labels.items()})
    with faults.of("status"):
        wanted = replace(wanted, status=status or None)
    found = []
    with faults.of("action"):  # All else has been checked.
        found = [] if faults else subtasks.page(client.store, run_id, wanted, limit=PAGE + 1, offset=skip)
    given = {"status": status, "name": name, "label": label, "search": search}
    # These have no field in which to correct them, so one that is at fault is dropped.
    hidden = {"action": action, "cause": cause, "round": round}
    given |= {key: "" if key in faults else value for key, value in hidden.items()}
    return render(
        request,
        "subtasks.html",
        run=detail.run,
        name=given["action"],
        action=detail.view_of(given["action"]),
        given=given,
        faults=faults,
        is_past=wanted.round not in (None, detail.run["reruns"]),
        rounds=past_rounds(client.store, run_id, wanted.action),
        **paged(found, skip, PAGE, "runs", run_id, "subtasks", **given),
    )


@router.get("/runs/{prefix}/subtasks/{subtask}")
def console_subtask(
    request: Request,
    client: Viewer,
    prefix: str,
    subtask: SubtaskId,
    action: str = "",
    round: Count | None = None,
) -> Response:
    detail = run_detail.load(client.store, run_id := client.resolve(prefix))
    wanted = SubtaskFilter(id=subtask, action=action or None, round=round)
    if not (found := subtasks.page(client.store, run_id, wanted, limit=1)):
        raise NotFoundError(f"{run_id} has no subtask {subtask}")
    shown: dict[str, Any] = {
        "subtask": found[0],
        "round": round,
        "is_past": round not in (None, detail.run["reruns"]),
    }
    of_action = fan_outs_of(client.store, run_id, found[0]["action"])
    shown["in_calls"] = any(each.saved.state.job.options.batch for each in of_action)
    return render(request, "subtask.html", run=detail.run, now=time.time(), **shown)


@router.post("/runs/{prefix}/subtasks/{subtask}/stack", openapi_extra=form_of("action"))
def console_stack(
    request: Request, client: Operator, fields: Fields, prefix: str, subtask: SubtaskId
) -> Response:
    """A POST, since it sends a request to the worker."""
    return show_message(request, "Stack", client.stack(client.resolve(prefix), subtask, fields.get("action")))


@router.post("/runs/{prefix}/subtasks/{subtask}/stop", openapi_extra=form_of("action", "seen"))
def console_stop(client: Operator, fields: Fields, prefix: str, subtask: SubtaskId) -> Response:
    """`seen` is the run's round, since after a rerun the id may be that of another subtask."""
    run_id = client.resolve(prefix)
    seen.check(fields.get("seen"), str(jobs.row(client.store, run_id).number), "the run")
    client.stop_subtask(run_id, subtask, fields.get("action"))
    return redirect(url("runs", run_id, "subtasks", subtask, action=fields.get("action")))
