"""`runs`, `status`, `logs`, `subtasks` and `stack`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from rayflow.cli.common import RunId, Shared, print_json
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.status import RunStatus

_LISTED = 50

ActionName = Annotated[str | None, typer.Option(metavar="NAME", help="Only this action's.")]


def runs(
    shared: Shared,
    status: Annotated[list[str] | None, typer.Option(metavar="S", help="Only runs with this status.")] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Only runs of this name.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N")] = _LISTED,
) -> None:
    """Lists runs, newest first."""
    from rayflow.cli.display import console, runs_table

    statuses = [each.upper() for each in status or ()]
    for unknown in set(statuses) - set(RunStatus):
        raise InputError(f"a run is {', '.join(RunStatus)}, not {unknown}{did_you_mean(unknown, RunStatus)}")
    with shared.client() as client:
        views = client.runs(statuses=statuses, name=name, limit=limit)
    print_json(views) if shared.json else console().print(runs_table(views) if views else "No runs.")


def status(run_id: RunId, shared: Shared) -> None:
    """Shows one run: its actions, what it waits for, and its failures by cause."""
    from rayflow.cli.display import console, show_status

    with shared.client() as client:
        job = client.describe(run_id := client.resolve(run_id))
        view = {**job, "failures": client.failures(run_id) if job["subtasks"]["failed"] else []}
    print_json(view) if shared.json else show_status(view, shared, console())


def logs(
    run_id: RunId,
    shared: Shared,
    action: Annotated[str | None, typer.Argument(help="Only this action's.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Goes on until the run ends.")] = False,
) -> None:
    """Prints what a run's actions wrote. A subtask's own output is in its record."""
    from rayflow.cli.display import printable

    texts: dict[str, str] = {}
    offsets: dict[str, int] = {}
    with shared.client() as client:
        run_id, heading = client.resolve(run_id), action
        while True:
            is_last = not follow or client.wait(run_id, 0.3).ended
            for piece in client.all_logs(run_id, action, offsets):
                if shared.json:
                    texts[piece["action"]] = texts.get(piece["action"], "") + piece["text"]
                    continue
                if piece["action"] != heading:
                    print(f"==> {printable(heading := piece['action'])} <==")
                text = printable(piece["text"]) if sys.stdout.isatty() else piece["text"]
                print(text, end="" if text.endswith(("\n", "\r")) else "\n", flush=True)
            if is_last:
                break
    if shared.json:
        print_json([{"action": name, "text": text} for name, text in texts.items()])


def subtasks(
    run_id: RunId,
    shared: Shared,
    status: Annotated[str | None, typer.Option(metavar="S", help="Such as FAILED or RUNNING.")] = None,
    name: Annotated[str | None, typer.Option(metavar="N", help="The name that `map` gave them.")] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In the task, labels, result, error or log.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="K=V", help="With this label.")] = None,
    action: ActionName = None,
    subtask: Annotated[int | None, typer.Option("--id", metavar="N", help="One subtask, in full.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", show_default="50 in a table, else all")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Writes a .parquet or .csv file.")
    ] = None,
) -> None:
    """Lists or exports the records of a run's subtasks, during the run or after it."""
    from rayflow.cli.display import console, show_subtask, subtasks_table
    from rayflow.queries import exports
    from rayflow.queries.selection import Selection, read_labels
    from rayflow.queries.subtasks import as_json

    is_cut = limit is None and not (shared.json or output)
    wanted = Selection(
        status, name, search, read_labels(label or ()), action, subtask, _LISTED + 1 if is_cut else limit
    )
    with shared.client() as client:
        tables = client.subtasks(client.resolve(run_id), wanted)
        if output:
            count = exports.write(tables, output)
            print_json({"path": str(output), "rows": count}) if shared.json else print(
                f"Wrote {count:,} to {output}"
            )
            return
        rows = (
            row
            for table in tables
            for at in range(0, len(table), 4096)
            for row in as_json(table.slice(at, 4096))
        )
        if shared.json:  # Row by row, since there may be millions.
            sys.stdout.write("[")
            sys.stdout.writelines(
                f"{',' if number else ''}\n{json.dumps(row)}" for number, row in enumerate(rows)
            )
            print("\n]")
            return
        found, out = list(rows), console()
    if subtask is not None and found:
        for row in found:
            show_subtask(row, out)
        return
    out.print(subtasks_table(found[:_LISTED] if is_cut else found) if found else "No subtasks fit.")
    if is_cut and len(found) > _LISTED:
        out.print(f"The first {_LISTED}. --limit shows more, and --output writes them all to a file.")


def stack(
    run_id: RunId,
    subtask: Annotated[int, typer.Argument(help="The id of a subtask that is running.")],
    shared: Shared,
    action: ActionName = None,
) -> None:
    """Shows where a running subtask is in its code."""
    with shared.client() as client:
        text = client.stack(client.resolve(run_id), subtask, action)
    print_json({"stack": text}) if shared.json else print(text, end="")
