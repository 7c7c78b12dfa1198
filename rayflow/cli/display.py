"""Runs and subtasks, laid out for a terminal. Users' text is never read as markup or as an escape code."""

from __future__ import annotations

import json
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from rayflow.cli.layout import print_line, print_rows
from rayflow.cli.output import Styled, brief, printable
from rayflow.model.reports import Progress, format_number
from rayflow.model.status import RunStatus
from rayflow.model.units import format_duration
from rayflow.queries.action_status import status_in

if TYPE_CHECKING:
    from rayflow.queries.responses import (
        ActionView,
        BundleMember,
        FailureCause,
        JobView,
        RunSummary,
        RunView,
        SlotView,
        SubtaskCounts,
        SubtaskView,
    )

JobPart: TypeAlias = "ActionView | SlotView | BundleMember"
"""One of a job's `actions`."""

_STYLES = {
    **dict.fromkeys(("SUCCEEDED", "OK"), "green"),
    **dict.fromkeys(("FAILED", "ERROR", "KILLED", "TIMEDOUT", "DONEWITHERROR"), "red"),
    **dict.fromkeys(("SUSPENDED", "PAUSED"), "yellow"),
    "RUNNING": "cyan",
}
_IF_ANY = ("CACHED FROM", "NOTES")
"""Columns that are left out where no row has anything in them."""
_CAUSES_SHOWN = 10
_PARAMS_SHOWN = _REPORTS_SHOWN = 20
_SLOTS_SHOWN = 25
"""This many of the latest slots are shown, and as many earlier ones that are open or went wrong."""


def status_text(status: str) -> Styled:
    return Styled(status, _STYLES.get(status, "dim"))


def seconds_of(view: Mapping[str, Any]) -> float | None:
    if not view.get("started_at"):
        return None
    end = datetime.fromisoformat(view["ended_at"]) if view.get("ended_at") else datetime.now(UTC)
    return max(0, (end - datetime.fromisoformat(view["started_at"])).total_seconds())


def took(view: Mapping[str, Any]) -> str:
    return "" if (seconds := seconds_of(view)) is None else format_duration(seconds)


def _subtask_summary(counts: SubtaskCounts) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count and name != "total")
    return f"{counts['total']:,} subtasks" + (f": {parts}" if counts["total"] else "")


def _cache_summary(action: ActionView) -> str:
    if action["cached_items"]:
        return f"{action['cached_items']:,} cached, most from {action['cached_from']}"
    return f"cached from {action['cached_from']}" if action["cached_from"] else ""


def label_of(part: JobPart) -> str:
    """An action's name, or a slot's number and time."""
    return printable(f"{part['number']}  {part['nominal_time']}" if "number" in part else part["name"])


def detail_of(part: JobPart) -> str:
    if "number" in part:
        span = f"{part['count']:,} times, up to {part['last_time']}" if part["last_time"] else ""
        details = (
            part["run_id"] or "elsewhere" * part["elsewhere"],
            span,
            ", ".join(part["waiting_for"]) or part["error"],
        )
        text = "; ".join(filter(None, details))
        # Nothing else names the paths that a slot gave up waiting for.
        return printable(text) if part["status"] == "TIMEDOUT" else brief(text, 200)
    if "run_id" in part:  # A bundle's coordinator.
        return part["run_id"]
    parts = [
        f"attempt {part['attempts']}" if part["attempts"] > 1 else "",
        _subtask_summary(part["subtasks"]) if part["subtasks"] and not part["error"] else "",
        _cache_summary(part),
        str(Progress(**part["progress"])) if part["progress"] and part["status"] != "OK" else "",
        part["external_id"] if part["kind"] == "sub-workflow" and not part["error"] else "",
        brief(part["error"] or " ".join(f"{k}={v}" for k, v in part["data"].items()), 160),
    ]
    return "; ".join(filter(None, parts))


def print_table(rows: Iterable[Mapping[str, str]], empty: str) -> None:
    """Prints rows that map headings to cells, or `empty` if there are none. A STATUS column is coloured."""
    table = list(rows)
    headings = [h for h in (table[0] if table else ()) if h not in _IF_ANY or any(row[h] for row in table)]
    cells = ([status_text(row[h]) if h == "STATUS" else row[h] for h in headings] for row in table)
    if table:
        print_rows(cells, headings)
    else:
        print(empty)


def run_row(view: RunSummary) -> dict[str, str]:
    return {
        "ID": view["id"],
        "STATUS": view["status"],
        "CREATED (UTC)": view["created_at"][:19].replace("T", " "),
        "TOOK": took(view),
        "NAME": brief(view["name"], 60),
        "NOTES": "; ".join(_notes(view)),
    }


def _notes(view: RunSummary) -> Iterator[str]:
    if warnings := view.get("warnings"):
        more = f" and {len(warnings) - 1:,} more" if warnings[1:] else ""
        yield f"warning: {brief(warnings[0]['name'], 60)}{more}"
    if rounds := view.get("earlier_rounds"):
        yield f"rerun after {', '.join(each['status'] for each in rounds[-3:])}"


def subtask_row(view: SubtaskView) -> dict[str, str]:
    return {
        "ID": str(view["id"]),
        "NAME": brief(view["name"], 24),
        "STATUS": view["status"],
        "MS": "" if view["duration_ms"] is None else f"{view['duration_ms']:,.2f}",
        "CACHED FROM": (view["cached_from"] or "").partition("-")[0],
        "TASK": brief(view["task"], 40),
        "RESULT OR ERROR": brief(view["error"] or view["result"] or "", 200),
    }


def show_subtask(view: SubtaskView) -> None:
    given = {name: value for name, value in view.items() if value not in (None, {})}
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
    print_rows((Styled(name, "dim"), printable(text).rstrip()) for name, text in texts.items())


def show_job(view: JobView, failures: Sequence[FailureCause], where: str, *, with_actions: bool) -> None:
    """`where` is added to each suggested command, so that it reaches the same store."""
    time = f" {'in' if view['ended_at'] else 'for'} {took(view)}" if took(view) else ""
    name, status = Styled(brief(view["name"]), "bold"), status_text(view["status"])
    print_line(name, f"  {view['id']}  ", status, time)
    if with_actions:
        _show_params(view)
        _show_actions(view)
    if "decisions" in view:
        for line, style in _findings(view, is_full=with_actions):
            print_line(Styled(printable(line), style))
    if view["result"] is not None:
        print(f"Result: {brief(view['result'], 2000)}")
    if view["error"]:
        print(f"Error: {printable(view['error'])}")
    if failures:
        print("Failed or killed subtasks by cause, with one example each:")
        print_rows(map(_cause_row, failures[:_CAUSES_SHOWN]))
        if len(failures) > _CAUSES_SHOWN:
            print(f"  and {len(failures) - _CAUSES_SHOWN:,} more causes")
    if RunStatus(view["status"]).ended:
        _suggest_commands(view, where)


def _show_params(view: JobView) -> None:
    pairs = [f"{brief(name, 60)}={brief(value, 200)}" for name, value in (view["params"] or {}).items()]
    more = f"  and {len(pairs) - _PARAMS_SHOWN:,} more, with --json" if pairs[_PARAMS_SHOWN:] else ""
    if pairs:
        print(f"Parameters: {'  '.join(pairs[:_PARAMS_SHOWN])}{more}")


def _findings(view: RunView, *, is_full: bool) -> Iterator[tuple[str, str]]:
    """Lines about its reports, checks, answers and earlier rounds, each with its style."""
    for report in view["reports"][:_REPORTS_SHOWN]:
        shown = f"({report['kind']})" if report["number"] is None else format_number(report["number"])
        yield f"Report of {report['action']}: {brief(report['name'])} = {shown}", ""
    if view["checks"] and is_full:
        passed = sum(each["status"] == "PASSED" for each in view["checks"])
        yield f"Checks: {passed:,} of {len(view['checks']):,} passed", ""
    for check in view.get("warnings", ()):
        times = (
            f" {check['failed']:,} of {calls:,} times"
            if (calls := check["failed"] + check["passed"]) > 1
            else ""
        )
        yield f"Warning from {check['action']}: the check '{check['name']}' failed{times}", "yellow"
    for each in view["tolerated_below"]:
        yield f"{each['run_id']} went on without {each['count']:,} of {each['action']}'s subtasks", "yellow"
    for asked in (each for each in view["approvals"] if each["user"]):
        comment = f" ({brief(asked['comment'], 200)})" if asked["comment"] else ""
        yield (
            f"{asked['status'].capitalize()} by {asked['user']}: {brief(asked['question'], 200)}{comment}",
            "",
        )
    for past in view.get("earlier_rounds", ()) if is_full else ():
        error = f": {brief(past['error'], 200)}" if past["error"] else ""
        yield f"Round {past['round']} ended {past['status']} at {past['ended_at']}{error}", "dim"


def _show_actions(view: JobView) -> None:
    parts = list[JobPart](view["actions"])
    if "schedule" in view and (timing := view["schedule"]):
        counts = ", ".join(f"{count:,} {status}" for status, count in view["slots"].items()) or "none"
        print(printable(f"Schedule: {timing['frequency']} ({timing['timezone']}). Slots: {counts}"))
        earlier = [p for p in parts[:-_SLOTS_SHOWN] if p["status"] not in ("SUCCEEDED", "SKIPPED", "IGNORED")]
        parts = earlier[:_SLOTS_SHOWN] + parts[-_SLOTS_SHOWN:]
    if parts:
        rows = ((f"  {label_of(p)}", status_text(status_in(view, p)), took(p), detail_of(p)) for p in parts)
        print_rows(rows)
    for name, to in view["decisions"].items() if "decisions" in view else ():
        print(printable(f"Decided: {name} → {to}"))
    for reason in view["waiting_for"]:
        print(printable(f"Waiting for {reason}"))


def _cause_row(cause: FailureCause) -> tuple[str, str, str]:
    text = brief(cause["cause"], 200)
    if cause["id"]:  # The row for all the rarer causes has none, and no example.
        example = cause["example"]
        text += f"  (such as {brief(example['task'], 40)}, --id {example['id']})  --cause {cause['id']}"
    return f"  {cause['count']:,}", brief(cause["name"], 24), text


def _suggest_commands(view: JobView, where: str) -> None:
    short, counts = view["id"].partition("-")[0], view["subtasks"]
    commands = {
        f"logs {short}": "what its actions printed",
        f"reports {short}": "its reports in full" if view.get("reports") else "",
        f"subtasks {short}": "the record of each subtask" if counts["total"] and not counts["failed"] else "",
        f"subtasks {short} --status FAILED": "the subtasks that failed" if counts["failed"] else "",
        f"subtasks {short} --cause ID": "those with one cause" if counts["failed"] else "",
        f"subtasks {short} --round 0": "as they first ended" if counts["total"] and view["reruns"] else "",
        f"rerun {short} --failed": "only what failed, again" if view["status"] != "SUCCEEDED" else "",
        "runs": "every run so far",
    }
    print_line(Styled("Next:", "dim"))
    start = f"  {_program()}"
    print_rows((f"{start} {cmd}{where}", Styled(f"# {why}", "dim")) for cmd, why in commands.items() if why)


def _program() -> str:
    """How to type `rayflow` here. An environment that is not activated leaves it off the PATH."""
    if shutil.which("rayflow"):
        return "rayflow"
    if (script := Path(sys.argv[0]).absolute()).name != "rayflow":
        return f"{shlex.quote(sys.executable)} -m rayflow"
    is_below = script.parent.parent.is_relative_to(Path.cwd())
    return shlex.quote(str(script.relative_to(Path.cwd()) if is_below else script))
