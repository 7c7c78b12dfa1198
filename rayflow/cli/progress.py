"""A run's progress: redrawn in place on a terminal, and a line for each change anywhere else."""

import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from rayflow.cli.display import (
    Json,
    brief,
    detail_of,
    label_of,
    printable,
    seconds_of,
    status_text,
    table_of,
    took,
)
from rayflow.model.status import RunStatus
from rayflow.model.units import format_duration

if TYPE_CHECKING:
    from rayflow.client.protocol import Client

_INTERVAL = 0.15
_PLAIN_INTERVAL = 5.0
"""Between two lines about one fan-out."""
_RATE_WINDOW = 10.0
_LIVE = ("PREP", "RUNNING", "WAITING", "READY", "SUSPENDED")


def watch(client: "Client", run_id: str, out: Console) -> None:
    """Returns when the run has ended."""
    views = _views(client, run_id)
    (_redraw if out.is_terminal and not out.is_dumb_terminal else _narrate)(views, out)


def _views(client: "Client", run_id: str) -> Iterator[Json]:
    while True:
        began = time.monotonic()
        yield (view := client.describe(run_id))
        if RunStatus(view["status"]).ended:
            client.status(run_id)  # Raises if it ended for want of a cluster.
            return
        # A large graph takes a while to read, and the run needs the CPU more.
        client.wait(run_id, max(_INTERVAL, 20 * (time.monotonic() - began)))


class _Pace:
    """Each fan-out's rate over the last seconds."""

    def __init__(self) -> None:
        self._samples: dict[str, deque[tuple[float, int]]] = {}

    def describe(self, action: Json) -> str:
        counts, now = action["subtasks"], time.monotonic()
        ended = _ended(counts)
        samples = self._samples.setdefault(action["name"], deque())
        if samples and ended < samples[-1][1]:
            samples.clear()
        if not samples or ended > samples[-1][1]:
            samples.append((now, ended))
        elif len(samples) == 1 and not ended:
            samples[0] = (now, 0)
        while len(samples) > 2 and now - samples[1][0] > _RATE_WINDOW:
            samples.popleft()
        parts = [f"{ended:,} of {counts['total']:,}" if counts["total"] else "making subtasks"]
        if counts["failed"]:
            parts.append(f"{counts['failed']:,} failed")
        if len(samples) > 1:
            rate = (ended - samples[0][1]) / (samples[-1][0] - samples[0][0])
            parts.append(f"{rate:,.0f}/s" if rate >= 10 else f"{rate:.2g}/s")
            left = (counts["total"] - ended) / rate
            parts.append(f"{format_duration(max(round(left), 1))} left" if left else "closing")
        return ", ".join(parts)


def _ended(counts: Json) -> int:
    return int(counts["succeeded"] + counts["failed"] + counts["killed"])


def _is_fanning_out(action: Json) -> bool:
    return bool(action["status"] == "RUNNING" and action.get("subtasks"))


def _redraw(views: Iterator[Json], out: Console) -> None:
    pace = _Pace()
    with Live(console=out, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
        for view in views:
            has_ended = RunStatus(view["status"]).ended
            live.update(_frame(view, pace, None if has_ended else max(3, out.height - 8)), refresh=True)


def _frame(view: Json, pace: _Pace, room: int | None) -> RenderableType:
    actions, lines = view["actions"], []
    if room and len(actions) > room:  # What is under way comes first, then the latest.
        ranked = sorted(range(len(actions)), key=lambda n: (actions[n]["status"] != "RUNNING", -n))
        lines.append(Text(f"  and {len(actions) - room:,} more", "dim"))
        actions = [actions[number] for number in sorted(ranked[:room])]
    rows = []
    for action in actions:
        detail: RenderableType = Text(detail_of(action), "dim", no_wrap=room is not None, overflow="ellipsis")
        if _is_fanning_out(action):
            bar = ProgressBar(max(1, action["subtasks"]["total"]), _ended(action["subtasks"]), width=20)
            detail = table_of(("", ""), [(bar, pace.describe(action))])
        rows.append((f"  {label_of(action)}", status_text(action["status"]), took(action), detail))
    lines += [Text(f"  waiting for {brief(reason, 200)}", "yellow") for reason in view["waiting_for"][:3]]
    title = Text.assemble((brief(view["name"]), "bold"), f"  {view['id']}")
    return Group(title, *([table_of(("", "", "", ""), rows)] if rows else []), *lines)


def _narrate(views: Iterator[Json], out: Console) -> None:
    pace, said = _Pace(), set[object]()

    def say(key: object, line: str) -> None:
        if key not in said:
            said.add(key)
            print(printable(line), file=out.file, flush=True)

    for view in views:
        say("start", f"Started {view['name']} as {view['id']}")
        for action in view["actions"]:
            name, status = label_of(action), action["status"]
            if _is_fanning_out(action):
                progress = pace.describe(action)
                if _ended(action["subtasks"]):
                    say((name, (seconds_of(action) or 0) // _PLAIN_INTERVAL), f"{name}: RUNNING, {progress}")
            elif status not in _LIVE:
                ending = f"{status} in {took(action)}" if took(action) else status
                say((name, status), "; ".join(filter(None, (f"{name}: {ending}", detail_of(action)))))
            elif status != "PREP" or action.get("error"):
                say(
                    (name, status, action.get("attempts")),
                    "; ".join(filter(None, (f"{name}: {status}", detail_of(action)))),
                )
        for name, to in view.get("decisions", {}).items():
            say((name, to), f"{name}: chose {to}")
        for reason in view["waiting_for"]:
            say(reason, f"Waiting for {reason}")
