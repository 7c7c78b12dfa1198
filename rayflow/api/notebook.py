"""A run in a notebook: as HTML, and kept up to date while it is waited for."""

import sys
import time
from collections.abc import Mapping
from html import escape
from typing import Any

from rayflow.client.protocol import Client
from rayflow.model.reports import Progress
from rayflow.model.status import RunStatus

_REFRESH = 0.3
_MOST_ROWS = 50
_COLOURS = {
    "#1a7f37": ("OK", "SUCCEEDED"),
    "#0969da": ("RUNNING",),
    "#cf222e": ("ERROR", "FAILED", "KILLED", "TIMEDOUT", "DONEWITHERROR"),
}
_CELL = 'style="text-align:left;vertical-align:top"'


def wait(client: Client, run_id: str, timeout: float | None) -> RunStatus:
    if (ipython := _kernel_module()) is None:
        return client.wait(run_id, timeout)
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    shown = ipython.display.display(_bundle(client.describe(run_id)), raw=True, display_id=True)
    while True:
        status = client.wait(run_id, min(_REFRESH, max(0, deadline - time.monotonic())))
        shown.update(_bundle(client.describe(run_id)), raw=True)
        if status.ended or time.monotonic() >= deadline:
            return status


def _kernel_module() -> Any:
    """IPython, if this is a notebook's kernel. A terminal's shell would print each update."""
    ipython = sys.modules.get("IPython")
    return ipython if ipython and hasattr(ipython.get_ipython(), "kernel") else None


def _bundle(view: Mapping[str, Any]) -> dict[str, str]:
    return {"text/html": as_html(view), "text/plain": f"{view['name']} {view['id']} {view['status']}"}


def as_html(view: Mapping[str, Any]) -> str:
    actions = view["actions"]
    head = f"<b>{escape(view['name'])}</b> <code>{escape(view['id'])}</code> {_status(view['status'])}"
    # A failure is never among those that are left out.
    shown = sorted(actions, key=lambda each: not each.get("error"))[:_MOST_ROWS]
    rows = "".join(_row(each) for each in actions if each in shown)
    notes = [f"waiting for {reason}" for reason in view["waiting_for"]]
    notes += [f"warning: the check '{each['name']}' failed" for each in view.get("warnings", ())]
    notes += [f"and {len(actions) - len(shown):,} more"] if len(shown) < len(actions) else []
    if view["error"] and not any(each.get("error") for each in actions):
        notes.append(view["error"])
    return f"<div><p>{head} {_overall(view)}</p><table>{rows}</table>{''.join(map(_text, notes))}</div>"


def _overall(view: Mapping[str, Any]) -> str:
    """With no value, a browser shows a bar that moves: what a switch will choose is not known yet."""
    if view["status"] in ("PREP", "RUNNING"):
        return "<progress></progress>"
    done = sum(each["status"] in ("OK", "SUCCEEDED") for each in view["actions"])
    total = len(view["actions"]) or 1
    return f'<progress value="{total if view["status"] == "SUCCEEDED" else done}" max="{total}"></progress>'


def _row(action: Mapping[str, Any]) -> str:
    attempts = action.get("attempts") or 0
    cells = (
        escape(str(action.get("name") or action["nominal_time"])),
        _status(action["status"]) + (f" ({attempts} attempts)" if attempts > 1 else ""),
        _bar(counts) if (counts := action.get("subtasks")) else _own_bar(action),
        _text(action["error"]) if action.get("error") else "",
    )
    return f"<tr>{''.join(f'<td {_CELL}>{cell}</td>' for cell in cells)}</tr>"


def _bar(counts: Mapping[str, Any]) -> str:
    ended, total = counts["succeeded"] + counts["failed"] + counts["killed"], counts["total"]
    failed = "".join(f", {counts[end]:,} {end}" for end in ("failed", "killed") if counts[end])
    return f'<progress value="{ended}" max="{total or 1}"></progress> {ended:,} of {total:,}{failed}'


def _own_bar(action: Mapping[str, Any]) -> str:
    if not action.get("progress") or action["status"] == "OK":
        return ""
    progress = Progress(**action["progress"])
    size = f' value="{progress.done}" max="{progress.total}"' if progress.total else ""
    return f"<progress{size}></progress> {progress}"


def _status(status: str) -> str:
    colour = next((colour for colour, statuses in _COLOURS.items() if status in statuses), "inherit")
    return f'<b style="color:{colour}">{escape(status)}</b>'


def _text(text: str) -> str:
    return f'<pre style="margin:0;white-space:pre-wrap">{escape(text)}</pre>'
