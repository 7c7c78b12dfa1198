"""`status`, `logs`, `subtasks` and `stack`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from rayflow.cli.options import LISTED, CommonOptions, RunId, option, start_quickly
from rayflow.cli.output import print_json
from rayflow.queries.subtask_filter import SubtaskFilter, read_labels

ActionName = Annotated[str | None, option("NAME", "Only this action's.")]


def status(run_id: RunId, common: CommonOptions) -> None:
    """Shows one run: its actions, what it waits for, and its failures by cause."""
    start_quickly()
    with common.client() as client:
        view = client.describe(run_id := client.resolve(run_id))
        failures = client.failures(run_id) if view["subtasks"]["failed"] + view["subtasks"]["killed"] else []
    if common.json:
        print_json({**view, "failures": failures})
    else:
        from rayflow.cli.display import show_job

        show_job(view, failures, common.where, with_actions=True)


def logs(
    run_id: RunId,
    common: CommonOptions,
    action: Annotated[str | None, typer.Argument(help="Only this action's.")] = None,
    follow: Annotated[bool, option(None, "Goes on until the end.", "--follow", "-f")] = False,
    subtask: Annotated[int | None, option("N", "What this subtask has printed, also while it runs.")] = None,
) -> None:
    """Prints what a run's actions wrote, or one subtask."""
    from rayflow.cli.log_following import action_pieces, print_pieces, subtask_pieces

    with common.client() as client:
        run_id = client.resolve(run_id)
        if subtask is None:
            pieces = action_pieces(client, run_id, action, follow=follow)
        else:
            pieces = subtask_pieces(client, run_id, action, subtask, follow=follow)
        if not common.json:
            print_pieces(pieces, action, has_headings=subtask is None)
            return
        texts: dict[str, list[str]] = {}
        is_earlier: dict[str, bool] = {}
        for piece in pieces:
            texts.setdefault(piece["action"], []).append(piece["text"])
            is_earlier[piece["action"]] = piece["earlier"]
    print_json([{"action": n, "text": "".join(text), "earlier": is_earlier[n]} for n, text in texts.items()])


def subtasks(
    run_id: RunId,
    common: CommonOptions,
    status: Annotated[str | None, option("S", "Such as FAILED or RUNNING.")] = None,
    name: Annotated[str | None, option("N", "The name that `map` gave them.")] = None,
    search: Annotated[str | None, option("TEXT", "In the task, labels, result, error or log.")] = None,
    label: Annotated[list[str] | None, option("K=V", "With this label.")] = None,
    cause: Annotated[str | None, option("ID", "With this cause of failure, as `status` lists them.")] = None,
    round_: Annotated[
        int | None, option("N", "As they stood before a rerun. The first round is 0.", "--round", min=0)
    ] = None,
    action: ActionName = None,
    subtask: Annotated[int | None, option("N", "One subtask, in full.", "--id")] = None,
    limit: Annotated[int | None, option("N", None, min=0, default="50 in a table, else all")] = None,
    output: Annotated[Path | None, option("FILE", "Writes a .parquet or .csv file.")] = None,
) -> None:
    """Lists or exports the records of a run's subtasks, during the run or after it."""
    start_quickly()
    from rayflow.queries.subtasks import as_json

    is_cut = limit is None and not (common.json or output)
    limit = LISTED + 1 if is_cut else limit
    labels = read_labels(label or ())
    wanted = SubtaskFilter(status, name, search, labels, action, subtask, limit, cause=cause, round=round_)
    with common.client() as client:
        tables = client.subtasks(client.resolve(run_id), wanted)
        if output:
            from rayflow.queries import exports

            count = exports.write(tables, output)
            common.print({"path": str(output), "rows": count}, f"Wrote {count:,} to {output}")
            return
        pieces = (table.slice(at, 4096) for table in tables for at in range(0, len(table), 4096))
        rows = (row for piece in pieces for row in as_json(piece))
        if common.json:  # Row by row, since there may be millions.
            sys.stdout.write("[")
            sys.stdout.writelines(f"{',' if n else ''}\n{json.dumps(row)}" for n, row in enumerate(rows))
            print("\n]")
            return
        found = list(rows)
    from rayflow.cli.display import print_table, show_subtask, subtask_row

    if subtask is not None and found:
        for row in found:
            show_subtask(row)
        return
    print_table(map(subtask_row, found[:LISTED] if is_cut else found), "No subtasks fit.")
    if is_cut and len(found) > LISTED:
        print(f"The first {LISTED}. --limit shows more, and --output writes them all to a file.")


def stack(
    run_id: RunId,
    subtask: Annotated[int, typer.Argument(help="The id of a subtask that is running.")],
    common: CommonOptions,
    action: ActionName = None,
) -> None:
    """Shows where a running subtask is in its code."""
    with common.client() as client:
        text = client.stack(client.resolve(run_id), subtask, action)
    common.print({"stack": text}, text.removesuffix("\n"))
