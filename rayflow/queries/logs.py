"""Reads a job's logs, a piece at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.ids import JobKind, kind_of
from rayflow.model.secret_masking import Masker
from rayflow.queries.responses import LogPiece
from rayflow.store import run_secrets, runs, schedules
from rayflow.store.storage import log_key
from rayflow.store.store import Store

_PIECE = 2**20
_TAIL = 2**16
_SLOTS = 200
"""A coordinator's logs are those of its latest slots' runs, each under its number."""

_LogSource = tuple[str, str, Masker, bool]
"""An action's path, its log's storage key, its run's masker, and whether the log may still grow."""


def read_logs(store: Store, run_id: str, action: str | None, offsets: Mapping[str, int]) -> list[LogPiece]:
    """About a megabyte of each action's log from its offset on. Empty once everything has been read."""
    with store.database.read() as connection:
        sources = list(_sources(connection, run_id, ""))
        known = [*runs.spec_of(connection, run_id).workflow.nodes, *(name for name, *_ in sources)]
    if action is not None and not any(f"{name}/".startswith(f"{action}/") for name in known):
        raise NotFoundError(f"{run_id} has no action '{action}'{did_you_mean(action, known)}")
    pieces: list[LogPiece] = []
    room = _PIECE
    for name, key, masker, is_growing in sources:
        if room > 0 and (action is None or f"{name}/".startswith(f"{action}/")):
            data = store.storage.read_log(key, offset := offsets.get(name, 0), _PIECE)
            # Whole lines, so that neither a character nor a secret is cut in two.
            if is_growing or len(data) == _PIECE:
                whole = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                data = data[:whole] if whole or len(data) < _PIECE else data
            if data:
                text = masker.text(data.replace(b"\0", b"").decode(errors="replace"))
                pieces.append({"action": name, "text": text, "offset": offset + len(data), "earlier": False})
                room -= len(data)
    return pieces


def log_from(store: Store, run_id: str, action: str, offset: int) -> tuple[str, int]:
    """A piece of the action's own log, and where the next begins."""
    pieces = (each for each in read_logs(store, run_id, action, {action: offset}) if each["action"] == action)
    return next(((piece["text"], piece["offset"]) for piece in pieces), ("", offset))


def log_tail(store: Store, run_id: str, action: str) -> dict[str, Any]:
    """The end of an action's log. It begins with a whole line: half a secret would not be masked."""
    key = log_key(run_id, action)
    if start := max(0, store.storage.log_size(key) - _TAIL):
        tail = store.storage.read_log(key, start, _TAIL)
        start += tail.replace(b"\r", b"\n").find(b"\n") + 1 or len(tail)
    text, offset = log_from(store, run_id, action, start)
    return {"text": text, "skipped": start, "offset": offset}


def with_headings(pieces: Iterable[LogPiece], heading: str | None = None, prefix: str = "") -> Iterator[str]:
    """The text, with a line such as `==> load <==` wherever another action than `heading` begins."""
    for piece in pieces:
        if piece["action"] != heading:
            yield f"==> {prefix}{(heading := piece['action'])} <==\n"
        yield piece["text"]


def _sources(connection: sa.Connection, job_id: str, prefix: str) -> Iterator[_LogSource]:
    match kind_of(job_id):
        case JobKind.WORKFLOW:
            yield from _run_sources(connection, job_id, prefix)
            return
        case JobKind.COORDINATOR:
            slots = schedules.find_slots(connection, job_id, limit=_SLOTS, newest_first=True)
            children = [(str(slot.number), slot.run_id) for slot in reversed(slots)]
        case JobKind.BUNDLE:
            children = [(member.name, member.id) for member in schedules.members(connection, job_id)]
    for name, child in children:
        if child and runs.ids_starting(connection, child):
            yield from _sources(connection, child, f"{prefix}{name}/")


def _run_sources(connection: sa.Connection, run_id: str, prefix: str) -> Iterator[_LogSource]:
    masker = run_secrets.masker(connection, run_id, runs.params_of(connection, run_id))
    for record in runs.records_of(connection, run_id):
        yield prefix + record.name, log_key(run_id, record.name), masker, not record.status.ended
        child = record.external_id if record.kind == "sub-workflow" else None
        if child and runs.ids_starting(connection, child):
            yield from _sources(connection, child, f"{prefix}{record.name}/")
