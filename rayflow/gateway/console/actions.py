"""The page of an action, a decision or a kill node, and an action's log."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse

from rayflow.gateway.console import formats
from rayflow.gateway.console.pages import Count, new_router, redirect, render
from rayflow.gateway.console.session import Viewer
from rayflow.model.graph import Decision, Kill, action_of
from rayflow.queries import run_detail
from rayflow.queries.logs import log_from, log_tail, with_headings
from rayflow.queries.saved_fan_outs import past_rounds
from rayflow.queries.sub_workflows import child_of

router = new_router()


@router.get("/runs/{prefix}/actions/{name:path}")
def console_action(request: Request, client: Viewer, prefix: str, name: str) -> Response:
    detail = run_detail.load(client.store, run_id := client.resolve(prefix))
    shown: dict[str, Any] = {
        "detail": detail,
        "run": detail.run,
        "name": name,
        "action": detail.view_of(name),
    }
    if (node := detail.spec.workflow.nodes.get(name)) and not action_of(node):
        if isinstance(node, Decision | Kill):
            return render(request, "control_node.html", node=node, hide=detail.masker.text, **shown)
        return redirect(formats.page_of(run_id))  # A fork, a join or an end has only its place in the graph.
    settings, is_resolved = run_detail.configuration(client.store, detail, name)
    return render(
        request,
        "action.html",
        node=detail.action(name),
        settings=settings,
        is_resolved=is_resolved,
        log=log_tail(client.store, run_id, name),
        child=child_of(client.store, run_id, name),
        rounds=past_rounds(client.store, run_id, name),
        **shown,
    )


@router.get("/runs/{prefix}/logs/{name:path}")
def console_log(client: Viewer, prefix: str, name: str, offset: Count = 0, piece: bool = False) -> Response:
    """An action's log from `offset` on, and then those of its sub-workflow.

    With `piece`, which the script sends, only the next piece of its own.
    """
    run_id = client.resolve(prefix)
    first, end = log_from(client.store, run_id, name, offset)  # An error must come before the first byte.
    if piece:
        return PlainTextResponse(formats.log_text(first), headers={"X-Next-Offset": str(end)})
    texts = with_headings(client.all_logs(run_id, name, {name: offset}), name)
    return StreamingResponse(texts, media_type="text/plain")
