"""A run's progress: redrawn in place on a terminal, and a line for each change anywhere else."""

import time
from collections import deque
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from rayflow.cli.display import JobPart, detail_of, label_of, seconds_of, status_text, took
from rayflow.cli.output import brief, printable
from rayflow.cli.rich_layout import table_of
from rayflow.client.protocol import Client
from rayflow.model.reports import Progress
from rayflow.model.status import RunStatus
from rayflow.model.units import format_duration
from rayflow.queries.responses import JobView, SubtaskCounts

_INTERVAL = 0.15
_PLAIN_INTERVAL = 5.0
"""Seconds between two lines about one fan-out, when the output is not a terminal."""
_RATE_WINDOW = 10.0
_LIVE = ("PREP", "RUNNING", "WAITING", "READY", "SUSPENDED")


def watch(client: Client, run_id: str, out: Console) -> None:
    """Returns when the run has ended."""
    views = _views(client, run_id)
    (_redraw if out.is_terminal and not out.is_dumb_terminal else _print_changes)(views, out)


def _views(client: Client, run_id: str) -> Iterator[JobView]:
    while True:
        began = time.monotonic()
        yield (view := client.describe(run_id))
        if RunStatus(view["status"]).ended:
            client.status(run_id)  # Raises if it ended for want of a cluster.
            return
        # A large graph takes a while to read, and the run needs the CPU more.
        client.wait(run_id, max(_INTERVAL, 20 * (time.monotonic() - began)))


class _Rates:
    """Each fan-out's rate over the last seconds."""

    def __init__(self) -> None:
        self._samples: dict[str, deque[tuple[float, int]]] = {}

    def describe(self, name: str, counts: SubtaskCounts) -> str:
        ended, now = _ended(counts), time.monotonic()
        samples = self._samples.setdefault(name, deque())
        if samples and ended < samples[-1][1]:
            samples.clear()
        if not samples or ended > samples[-1][1]:
            samples.append((now, ended))
        elif len(samples) == 1 and not ended:
            samples[0] = (now, 0)
        while len(samples) > 2 and now - samples[1][0] > _RATE_WINDOW:
            samples.popleft()
        parts = [f"{ended:,} of {counts['total']:,}" if counts["total"] else "making subtasks"]
        parts += (f"{counts[end]:,} {end}" for end in ("failed", "killed") if counts[end])
        if len(samples) > 1:
            rate = (ended - samples[0][1]) / (samples[-1][0] - samples[0][0])
            parts.append(f"{rate:,.0f}/s" if rate >= 10 else f"{rate:.2g}/s")
            left = (counts["total"] - ended) / rate
            parts.append(f"{format_duration(max(round(left), 1))} left" if left else "closing")
        return ", ".join(parts)


def _ended(counts: SubtaskCounts) -> int:
    return counts["succeeded"] + counts["failed"] + counts["killed"]


def _live_counts(part: JobPart) -> SubtaskCounts | None:
    """The counts of a fan-out that is running, and None for anything else."""
    return part["subtasks"] if "subtasks" in part and part["status"] == "RUNNING" else None


def _own_progress(part: JobPart) -> Progress | None:
    """What a running step has given to `rf.progress`."""
    progress = part["progress"] if "progress" in part and part["status"] == "RUNNING" else None
    return Progress(**progress) if progress else None


def _redraw(views: Iterator[JobView], out: Console) -> None:
    rates = _Rates()
    with Live(console=out, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
        for view in views:
            has_ended = RunStatus(view["status"]).ended
            live.update(_frame(view, rates, None if has_ended else max(3, out.height - 8)), refresh=True)


def _frame(view: JobView, rates: _Rates, room: int | None) -> RenderableType:
    actions, lines = list[JobPart](view["actions"]), []
    if room and len(actions) > room:  # What is under way comes first, then the latest.
        ranked = sorted(range(len(actions)), key=lambda n: (actions[n]["status"] != "RUNNING", -n))
        lines.append(Text(f"  and {len(actions) - room:,} more", "dim"))
        actions = [actions[number] for number in sorted(ranked[:room])]
    rows = []
    for action in actions:
        detail: RenderableType = Text(detail_of(action), "dim", no_wrap=room is not None, overflow="ellipsis")
        if counts := _live_counts(action):
            bar = ProgressBar(max(1, counts["total"]), _ended(counts), width=20)
            detail = table_of([(bar, rates.describe(action["name"], counts))])
        elif (progress := _own_progress(action)) and progress.total:
            detail = table_of([(ProgressBar(progress.total, progress.done, width=20), detail)])
        rows.append((f"  {label_of(action)}", status_text(action["status"]), took(action), detail))
    lines += [Text(f"  waiting for {brief(reason, 200)}", "yellow") for reason in view["waiting_for"][:3]]
    title = Text.assemble((brief(view["name"]), "bold"), f"  {view['id']}")
    return Group(title, *([table_of(rows)] if rows else []), *lines)


def _print_changes(views: Iterator[JobView], out: Console) -> None:
    rates, printed = _Rates(), set[object]()

    def print_once(key: object, line: str) -> None:
        if key not in printed:
            printed.add(key)
            print(printable(line), file=out.file, flush=True)

    for view in views:
        print_once("start", f"Started {view['name']} as {view['id']}")
        for action in view["actions"]:
            name, status = label_of(action), action["status"]
            detail = f"; {text}" if (text := detail_of(action)) else ""
            if counts := _live_counts(action):
                progress, period = rates.describe(name, counts), (seconds_of(action) or 0) // _PLAIN_INTERVAL
                if _ended(counts):
                    print_once((name, period), f"{name}: RUNNING, {progress}")
            elif _own_progress(action):
                print_once((name, (seconds_of(action) or 0) // _PLAIN_INTERVAL), f"{name}: {status}{detail}")
            elif status not in _LIVE:
                duration = f" in {took(action)}" if took(action) else ""
                print_once((name, status), f"{name}: {status}{duration}{detail}")
            elif status != "PREP" or action.get("error"):
                print_once((name, status, action.get("attempts")), f"{name}: {status}{detail}")
        for name, to in view["decisions"].items() if "decisions" in view else ():
            print_once((name, to), f"{name}: chose {to}")
        for reason in view["waiting_for"]:
            print_once(reason, f"Waiting for {reason}")
