"""Reads logs for `rayflow logs`, as far as they go or until their end, and prints them."""

import sys
from collections.abc import Iterable, Iterator

from rayflow.cli.output import printable
from rayflow.client.protocol import Client
from rayflow.model import subtask_log
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.status import SubtaskStatus
from rayflow.queries.logs import with_headings
from rayflow.queries.responses import LogPiece, SubtaskView
from rayflow.queries.subtask_filter import SubtaskFilter

_POLL_SECONDS = 0.3


def action_pieces(client: Client, run_id: str, action: str | None, *, follow: bool) -> Iterator[LogPiece]:
    offsets: dict[str, int] = {}
    is_last = False
    while not is_last:
        is_last = not follow or client.wait(run_id, _POLL_SECONDS).ended
        yield from client.all_logs(run_id, action, offsets)


def subtask_pieces(
    client: Client, run_id: str, action: str | None, subtask: int, *, follow: bool
) -> Iterator[LogPiece]:
    """A subtask's log is that of its latest attempt, so it starts over at a retry."""
    attempt = position = 0
    while True:
        view = _subtask(client, run_id, action, subtask)
        action, text = view["action"], ""
        if view["log"]:
            if position and view["attempts"] != attempt:
                text, position = f"\n==> attempt {view['attempts']} <==\n", 0
            attempt, (new, position) = view["attempts"], subtask_log.since(view["log"], position)
            yield {"action": action, "text": text + new, "offset": position, "earlier": False}
        if not follow or view["status"] not in (SubtaskStatus.PENDING, SubtaskStatus.RUNNING):
            return
        client.wait(run_id, _POLL_SECONDS)


def _subtask(client: Client, run_id: str, action: str | None, subtask: int) -> SubtaskView:
    from rayflow.queries.subtasks import as_json

    tables = client.subtasks(run_id, SubtaskFilter(action=action, id=subtask))
    if not (found := [view for table in tables for view in as_json(table)]):
        raise NotFoundError(f"{run_id} has no subtask {subtask}")
    if len(found) > 1:
        names = ", ".join(view["action"] for view in found)
        raise InputError(f"several actions of {run_id} have a subtask {subtask}; name one: {names}")
    return found[0]


def print_pieces(pieces: Iterable[LogPiece], action: str | None, *, has_headings: bool) -> None:
    """A piece can end anywhere in a line, so only the last one gets a line break that it lacks."""

    def shown(piece: LogPiece) -> LogPiece:
        text = printable(piece["text"], keeps_returns=True) if sys.stdout.isatty() else piece["text"]
        return {**piece, "action": printable(piece["action"]), "text": text}

    pieces, last = map(shown, pieces), "\n"
    for text in with_headings(pieces, action) if has_headings else (each["text"] for each in pieces):
        print(text, end="", flush=True)
        last = text[-1:] or last
    if last not in "\r\n":
        print()
