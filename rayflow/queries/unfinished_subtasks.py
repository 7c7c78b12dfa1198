"""Rows for the subtasks that have no record: they wait, run or are stopping, or their job has ended."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rayflow.model.batch import OpenAttempt
from rayflow.model.fanout import AttemptHistory, Chunk, ChunkState, Mask, Pin
from rayflow.model.status import SubtaskStatus
from rayflow.queries.saved_fan_outs import SavedFanOut
from rayflow.store import open_attempts, payloads
from rayflow.store.storage import Storage

NEVER_ENDED = "its job ended first"
_WITH_ITS_JOB = "stopped with its job"

_Rows = tuple[Mask, SubtaskStatus, str | None, Mapping[int, OpenAttempt]]
"""Subtasks with one status and error, and the attempts of some of them, by position."""


def rows(
    storage: Storage, state: ChunkState, fan_out: SavedFanOut, attempts: Mapping[int, OpenAttempt]
) -> pa.Table:
    """Ledger rows for a chunk's open subtasks. `attempts` are the fan-out's, by id."""
    chunk = state.chunk
    known = None if chunk.origin else payloads.read_chunk(storage, chunk.key, ["parent_id", "task", "labels"])
    own = {
        at: each for subtask, each in attempts.items() if 0 <= (at := subtask - chunk.first_id) < chunk.size
    }
    return pa.concat_tables(
        open_attempts.rows(chunk, known, part, history.attempts, {"status": status, "error": error}, seen)
        for history, mask in state.open.items()
        for part, status, error, seen in _by_status(chunk, history, mask, fan_out, own)
    )


def _by_status(
    chunk: Chunk,
    history: AttemptHistory,
    mask: Mask,
    fan_out: SavedFanOut,
    attempts: Mapping[int, OpenAttempt],
) -> Iterator[_Rows]:
    if fan_out.has_stopped:
        yield mask, SubtaskStatus.KILLED, NEVER_ENDED, attempts
        return
    decided = history.verdict and history.verdict[1]
    by_reason: dict[str | None, dict[int, OpenAttempt]] = {}
    for subtask, (node, host, since) in fan_out.saved.running.items():
        if (at := subtask - chunk.first_id) >= 0 and mask >> at & 1:
            attempt = OpenAttempt(since, number=history.attempts + 1, at=Pin(node, host))
            if (seen := attempts.get(at)) and seen.number == attempt.number:
                attempt = replace(attempt, log=seen.log, stopping=seen.stopping, stack=seen.stack)
            reason = decided or attempt.stopping or (_WITH_ITS_JOB if fan_out.is_ending else None)
            by_reason.setdefault(reason, {})[at] = attempt
    for reason, running in by_reason.items():
        mask ^= (part := payloads.mask_of(np.array(list(running))))
        yield part, SubtaskStatus.RUNNING, _stopping(reason), running
    # One that was cut off waits for its record, or for its next attempt.
    yield mask, SubtaskStatus.PENDING, _stopping(decided), attempts


def _stopping(reason: str | None) -> str | None:
    return reason and f"stopping ({reason})"
