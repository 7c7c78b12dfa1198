"""Runs and subtasks, laid out for a terminal. Users' text is never read as markup or as an escape code."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from rayflow.model.units import format_duration

if TYPE_CHECKING:
    from rayflow.cli.common import Shared

Json = Mapping[str, Any]

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_STYLES = {
    **dict.fromkeys(("SUCCEEDED", "OK"), "green"),
    **dict.fromkeys(("FAILED", "ERROR", "KILLED", "TIMEDOUT", "DONEWITHERROR"), "red"),
    **dict.fromkeys(("SUSPENDED", "PAUSED"), "yellow"),
    "RUNNING": "cyan",
}
_CAUSES_SHOWN = 10
_SLOTS_SHOWN = 25
"""The latest, and as many earlier ones that are open or went wrong."""


class _Console(Console):
    def print(self, *things: Any, **options: Any) -> None:
        """Without the spaces that pad a table's last column."""
        if not any(isinstance(thing, Table) for thing in things):
            return super().print(*things, **options)
        with self.capture() as capture:
            super().print(*things, **options)
        self.file.write(re.sub(r" +$", "", capture.get(), flags=re.MULTILINE))
        return None


def console(*, stderr: bool = False) -> Console:
    """A pipe gets whole lines, however long."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def brief(value: Any, length: int = 100) -> str:
    text = " ".join(printable(value if isinstance(value, str) else json.dumps(value, default=str)).split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def status_text(status: str) -> Text:
    return Text(status, _STYLES.get(status, "dim"))


def seconds_of(view: Json) -> float | None:
    if not view.get("started_at"):
        return None
    end = datetime.fromisoformat(view["ended_at"]) if view.get("ended_at") else datetime.now(UTC)
    return max(0, (end - datetime.fromisoformat(view["started_at"])).total_seconds())


def took(view: Json) -> str:
    return "" if (seconds := seconds_of(view)) is None else format_duration(seconds)


def tally(counts: Json) -> str:
    parts = (
        f"{counts[name]:,} {name}"
        for name in ("succeeded", "failed", "killed", "running", "pending")
        if counts[name]
    )
    return f"{counts['total']:,} subtasks" + (f": {', '.join(parts)}" if counts["total"] else "")


def label_of(action: Json) -> str:
    """An action's name, or a slot's number and time."""
    return printable(
        f"{action['number']}  {action['nominal_time']}" if "number" in action else action["name"]
    )


def detail_of(action: Json) -> str:
    if "number" in action:
        span = f"{action['count']:,} times, up to {action['last_time']}" if action["last_time"] else ""
        said = (action["run_id"], span, action["error"] or ", ".join(action["missing"]))
        return brief("; ".join(filter(None, said)), 200)
    if "run_id" in action:  # A bundle's coordinator.
        return str(action["run_id"])
    parts = [
        f"attempt {action['attempts']}" if action.get("attempts", 0) > 1 else "",
        tally(action["subtasks"]) if action.get("subtasks") and not action["error"] else "",
        action["external_id"] if action.get("kind") == "sub-workflow" and not action["error"] else "",
        brief(
            action.get("error") or " ".join(f"{k}={v}" for k, v in (action.get("data") or {}).items()), 160
        ),
    ]
    return "; ".join(filter(None, parts))


def table_of(headings: Sequence[str], rows: Iterable[Sequence[RenderableType]]) -> Table:
    """Only the last column gives way on a narrow terminal, so that an id is never broken."""
    table = Table(box=None, pad_edge=False, show_header=any(headings), header_style="dim")
    for number, heading in enumerate(headings, 1):
        table.add_column(heading, no_wrap=number < len(headings), overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def runs_table(views: Iterable[Json]) -> Table:
    rows = (
        (
            v["id"],
            status_text(v["status"]),
            v["created_at"][:19].replace("T", " "),
            took(v),
            brief(v["name"], 60),
        )
        for v in views
    )
    return table_of(("ID", "STATUS", "CREATED (UTC)", "TOOK", "NAME"), rows)


def subtasks_table(records: Iterable[Json]) -> Table:
    rows = (
        (
            str(row["id"]),
            brief(row["name"], 24),
            status_text(row["status"]),
            "" if row["duration_ms"] is None else f"{row['duration_ms']:,.2f}",
            brief(row["task"], 40),
            brief(row["error"] or row["result"] or "", 200),
        )
        for row in records
    )
    return table_of(("ID", "NAME", "STATUS", "MS", "TASK", "RESULT OR ERROR"), rows)


def show_subtask(row: Json, out: Console) -> None:
    given = {name: value for name, value in row.items() if value not in (None, {})}
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
    out.print(
        table_of(("", ""), ((Text(name, "dim"), printable(text).rstrip()) for name, text in texts.items()))
    )


def headline(view: Json) -> Text:
    time = f" {'in' if view.get('ended_at') else 'for'} {took(view)}" if took(view) else ""
    return Text.assemble(
        (brief(view["name"]), "bold"), f"  {view['id']}  ", status_text(view["status"]), time
    )


def show_status(view: Json, shared: "Shared", out: Console) -> None:
    out.print(headline(view))
    actions = view["actions"]
    if view.get("schedule"):
        _show_schedule(view, out)
        recent = len(actions) - _SLOTS_SHOWN
        telling = [
            a for a in actions[: max(recent, 0)] if a["status"] not in ("SUCCEEDED", "SKIPPED", "IGNORED")
        ]
        actions = [*telling[:_SLOTS_SHOWN], *actions[-_SLOTS_SHOWN:]]
    rows = [(f"  {label_of(a)}", status_text(a["status"]), took(a), detail_of(a)) for a in actions]
    if rows:
        out.print(table_of(("", "", "", ""), rows))
    for name, to in view.get("decisions", {}).items():
        out.print(printable(f"Decided: {name} → {to}"))
    for reason in view["waiting_for"]:
        out.print(printable(f"Waiting for {reason}"), soft_wrap=True)
    _show_outcome(view, shared, out)


def _show_schedule(view: Json, out: Console) -> None:
    timing, counts = view["schedule"], (f"{count:,} {status}" for status, count in view["slots"].items())
    out.print(
        printable(
            f"Schedule: {timing['frequency']} ({timing['timezone']}). Slots: {', '.join(counts) or 'none'}"
        )
    )


def show_ending(view: Json, shared: "Shared", out: Console) -> None:
    out.print(headline(view))
    _show_outcome(view, shared, out)


def _show_outcome(view: Json, shared: "Shared", out: Console) -> None:
    if view["result"] is not None:
        out.print(f"Result: {brief(view['result'], 2000)}", soft_wrap=True)
    if view["error"]:
        out.print(f"Error: {printable(view['error'])}", soft_wrap=True)
    if groups := view.get("failures"):
        out.print("Failed subtasks by cause, with one example each:")
        rows = (
            (
                f"  {g['count']:,}",
                brief(g["name"], 24),
                f"{brief(g['cause'], 200)}  ({g['example']['id']}: {brief(g['example']['task'], 40)})",
            )
            for g in groups[:_CAUSES_SHOWN]
        )
        out.print(table_of(("", "", ""), rows))
        if len(groups) > _CAUSES_SHOWN:
            out.print(f"  and {len(groups) - _CAUSES_SHOWN:,} more causes")
    if view["status"] in ("SUCCEEDED", "FAILED", "KILLED", "DONEWITHERROR"):
        _suggest(view, shared, out)


def _suggest(view: Json, shared: "Shared", out: Console) -> None:
    short, counts = view["id"].partition("-")[0], view["subtasks"]
    commands = {
        f"logs {short}": "what its actions printed",
        f"subtasks {short}": "the record of each subtask" if counts["total"] and not counts["failed"] else "",
        f"subtasks {short} --status FAILED": "the subtasks that failed" if counts["failed"] else "",
        f"rerun {short} --failed": "only what failed, again" if view["status"] != "SUCCEEDED" else "",
        "runs": "every run so far",
    }
    places = {"--home": shared.home, "--url": shared.url}
    where = "".join(f" {flag} {shlex.quote(str(value))}" for flag, value in places.items() if value)
    out.print("Next:", style="dim")
    rows = [
        (f"  {_program()} {command}{where}", Text(f"# {why}", "dim"))
        for command, why in commands.items()
        if why
    ]
    out.print(table_of(("", ""), rows))


def _program() -> str:
    """As it has to be typed here: an environment that is not activated leaves it off the PATH."""
    if shutil.which("rayflow"):
        return "rayflow"
    if (script := Path(sys.argv[0]).absolute()).name != "rayflow":
        return f"{shlex.quote(sys.executable)} -m rayflow"
    is_below = script.parent.parent.is_relative_to(Path.cwd())
    return shlex.quote(str(script.relative_to(Path.cwd()) if is_below else script))
