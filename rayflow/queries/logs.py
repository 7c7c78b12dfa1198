"""Reads a job's logs, a piece at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.growing_text import LOOK_BACK, next_piece
from rayflow.model.ids import JobKind, kind_of
from rayflow.model.records import NodeRecord
from rayflow.model.secret_masking import Masker
from rayflow.queries.responses import LogPiece
from rayflow.store import run_secrets, runs, schedules
from rayflow.store.storage import DirectStorage, log_key
from rayflow.store.store import Store

_PIECE = 2**20
_TAIL = 2**16
_SLOTS = 200
"""A coordinator's logs are those of its latest slots' runs, each under its number."""
_NEAR = 64
EARLIER = "from an earlier round"


class _LogSource(NamedTuple):
    path: str
    key: str
    masker: Masker
    is_growing: bool
    is_earlier: bool


def read_logs(store: Store, run_id: str, action: str | None, offsets: Mapping[str, int]) -> list[LogPiece]:
    """About a megabyte of each action's log from its offset on. Empty once everything has been read."""
    with store.database.read() as connection:
        sources = list(_sources(connection, run_id, ""))
        known = [*runs.spec_of(connection, run_id).workflow.nodes, *(name for name, *_ in sources)]
    if action is not None and not any(f"{name}/".startswith(f"{action}/") for name in known):
        raise NotFoundError(f"{run_id} has no action '{action}'{did_you_mean(action, known)}")
    pieces: list[LogPiece] = []
    room = _PIECE
    for source in sources:
        if room > 0 and (action is None or f"{source.path}/".startswith(f"{action}/")):
            text, size = _read_piece(store.storage, source, offset := offsets.get(source.path, 0))
            if size:
                end = offset + size
                pieces.append(
                    {"action": source.path, "text": text, "offset": end, "earlier": source.is_earlier}
                )
                room -= _PIECE if size > _PIECE // 2 else size  # No other log comes between its pieces.
    return pieces


def _read_piece(storage: DirectStorage, source: _LogSource, offset: int) -> tuple[str, int]:
    """The masked text that can be shown from `offset` on, and how many bytes it stands for."""
    if not (data := storage.read_log(source.key, offset, _PIECE)):
        return "", 0
    is_full, clean = len(data) == _PIECE, data.replace(b"\0", b"")  # NULs pad a secret masked in place.
    before = _before(storage, source.key, offset)
    piece, used = next_piece(source.masker, before, clean, is_last=not (is_full or source.is_growing))
    if is_full and not used:
        piece, used = next_piece(source.masker, before, clean, is_last=True)
    size, held = len(data), len(clean) - used
    while held:
        size -= 1
        held -= data[size] != 0
    return piece.decode(errors="replace"), size


def _before(storage: DirectStorage, key: str, offset: int) -> bytes:
    """Enough of what comes before `offset` to recognise a secret that began there."""
    for size in (
        min(offset, _NEAR),
        min(offset, LOOK_BACK),
    ):  # In S3 each line can be a request.
        data = storage.read_log(key, offset - size, size).replace(b"\0", b"") if size else b""
        if size == offset or (len(data) > _NEAR // 2 and re.search(rb"\s", data)):
            break
    return data


def log_from(store: Store, run_id: str, action: str, offset: int) -> tuple[str, int]:
    """A piece of the action's own log, and where the next begins."""
    piece = _own_piece(store, run_id, action, offset)
    return piece["text"], piece["offset"]


def _own_piece(store: Store, run_id: str, action: str, offset: int) -> LogPiece:
    pieces = (each for each in read_logs(store, run_id, action, {action: offset}) if each["action"] == action)
    return next(pieces, LogPiece(action=action, text="", offset=offset, earlier=False))


def log_tail(store: Store, run_id: str, action: str) -> dict[str, Any]:
    """The end of an action's log. It begins with a whole line, or else with a whole character."""
    key = log_key(run_id, action)
    if start := max(0, store.storage.log_size(key) - _TAIL):
        tail = store.storage.read_log(key, start, _TAIL // 2)
        first = re.search(rb"(?<=[\r\n])", tail) or re.search(rb"[^\x80-\xbf]", tail)
        start += first.start() if first else 0
    return {**_own_piece(store, run_id, action, start), "skipped": start}


def _is_from_earlier_round(record: NodeRecord) -> bool:
    """Whether all of a node's log was written before a rerun that has not run the node."""
    return bool(record.attempts) and not (record.reached and record.started_at)


def heading_of(piece: LogPiece, prefix: str = "") -> str:
    return f"==> {prefix}{piece['action']}{f' ({EARLIER})' if piece['earlier'] else ''} <=="


def with_headings(pieces: Iterable[LogPiece], action: str | None = None, prefix: str = "") -> Iterator[str]:
    """The text, with a line such as `==> load <==` wherever another log than that of `action` begins."""
    heading, is_in_line = f"==> {prefix}{action} <==" if action else None, False
    for piece in pieces:
        if heading != (heading := heading_of(piece, prefix)):
            yield "\n" * is_in_line + f"{heading}\n"
            is_in_line = False
        if piece["text"]:
            yield piece["text"]
            is_in_line = not piece["text"].endswith("\n")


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


def _run_sources(
    connection: sa.Connection, run_id: str, prefix: str, is_earlier_call: bool = False
) -> Iterator[_LogSource]:
    masker = run_secrets.masker(connection, run_id, runs.inputs_of(connection, run_id).params)
    has_ended = runs.get(connection, run_id).state.status.ended
    for record in runs.records_of(connection, run_id):
        key, is_earlier = log_key(run_id, record.name), is_earlier_call or _is_from_earlier_round(record)
        is_growing = not (has_ended or record.status.ended)
        yield _LogSource(prefix + record.name, key, masker, is_growing, is_earlier)
        child = record.external_id if record.kind == "sub-workflow" else None
        if child and runs.ids_starting(connection, child):
            yield from _run_sources(connection, child, f"{prefix}{record.name}/", is_earlier)
