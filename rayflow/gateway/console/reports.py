"""A run's reports and approvals, and the plots of an app's numbers."""

import base64
from typing import Any, Literal

from fastapi import Request, Response

from rayflow.gateway.console.filters import Faults
from rayflow.gateway.console.formats import page_of
from rayflow.gateway.console.markdown import as_html
from rayflow.gateway.console.pages import PAGE, new_router, paged, redirect, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import form_of
from rayflow.model.approval import Reply
from rayflow.model.errors import InputError
from rayflow.queries import jobs, report_views
from rayflow.store.store import Store

_ON_RUN_PAGE = 12

router = new_router()


def of_run(store: Store, run_id: str, limit: int = _ON_RUN_PAGE, offset: int = 0) -> list[dict[str, Any]]:
    """For the macro `cards` of `reports.html`. A figure is left to a request of its own."""
    views = report_views.whole(store, run_id, with_figures=False, limit=limit, offset=offset)
    return [{**view, "html": as_html(view["markdown"] or "")} for view in views]


@router.get("/runs/{prefix}/reports")
def console_reports(request: Request, client: Viewer, prefix: str, offset: str = "") -> Response:
    run = jobs.summary(client.store, client.resolve(prefix))
    skip = (faults := Faults()).number("offset", offset) or 0
    page = paged(of_run(client.store, run["id"], PAGE + 1, skip), skip, PAGE, "runs", run["id"], "reports")
    return render(request, "all_reports.html", faults=faults, run=run, **page)


@router.get("/runs/{prefix}/figure")
def console_figure(client: Viewer, prefix: str, action: str, name: str, made: str = "") -> Response:
    """`made` changes with the figure, so that a live page loads it again."""
    png = report_views.figure(client.store, client.resolve(prefix), action, name)
    return Response(base64.b64decode(png), media_type="image/png")


@router.post("/runs/{prefix}/answers/{verdict}", openapi_extra=form_of("action", "attempt", "comment"))
def console_answer(
    client: Operator, fields: Fields, prefix: str, verdict: Literal["approve", "reject"]
) -> Response:
    if not (attempt := fields.get("attempt", "")).isdecimal() or len(attempt) > 9:
        raise InputError("the form does not say which question it answers; load the page again")
    reply = Reply(verdict == "approve", fields.get("action"), fields.get("comment", "").strip(), int(attempt))
    client.answer(run_id := client.resolve(prefix), reply)
    return redirect(page_of(jobs.row(client.store, run_id).root_id))
