"""`approvals`, `approve` and `reject`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rayflow.cli.options import LISTED, CommonOptions, Limit, RunId, option
from rayflow.cli.output import brief, printable
from rayflow.model.approval import Reply

if TYPE_CHECKING:
    from rayflow.queries.responses import ApprovalView

Action = Annotated[str | None, typer.Argument(help="Which approval, where several wait.")]
Comment = Annotated[str, option("TEXT", "Kept with the answer.", default=False)]


def approvals(common: CommonOptions, limit: Limit = LISTED) -> None:
    """Lists the approvals that wait for an answer."""
    with common.client() as client:
        views = client.approvals(limit=limit)
    common.print_table(views, map(_row, views), "No approval waits.")


def approve(run_id: RunId, common: CommonOptions, action: Action = None, comment: Comment = "") -> None:
    """Says yes to the approval that a run waits for."""
    _answer(run_id, Reply(True, action, comment), common)


def reject(run_id: RunId, common: CommonOptions, action: Action = None, comment: Comment = "") -> None:
    """Says no to the approval that a run waits for."""
    _answer(run_id, Reply(False, action, comment), common)


def _answer(run_id: str, reply: Reply, common: CommonOptions) -> None:
    with common.client() as client:
        view = client.answer(run_id := client.resolve(run_id), reply)
        waits = [each for each in client.describe(run_id)["waiting_for"] if "`rayflow resume" in each]
    lines = [f"{view['run_id']} {view['status']}: {view['question']}", *(f"Waiting for {w}" for w in waits)]
    common.print(view, printable("\n".join(lines)))


def _row(view: "ApprovalView") -> dict[str, str]:
    return {
        "ID": view["run_id"],
        "NAME": brief(view["name"], 40),
        "ACTION": brief(view["action"], 40),
        "UNTIL (UTC)": (view["expires_at"] or "")[:19].replace("T", " "),
        "QUESTION": brief(view["question"], 200),
    }
