"""Follows the attempts of a fan-out's subtasks until they have a record, so that they can be looked at.

A subtask that is cut off cannot write its own record. It gets its start, host and log from here.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rayflow.model.batch import Batch, BatchProgress, OpenAttempt
from rayflow.model.fanout import FanOutState, Mask, Pin
from rayflow.store import open_attempts
from rayflow.store.database import StoreUnavailableError
from rayflow.store.payloads import positions_in
from rayflow.store.storage import Storage

_INTERVAL = 0.5
_REST = 10
"""After a write it waits this many times as long, so thousands of long logs cannot occupy the runner."""


@dataclass(slots=True)
class _OfBatch:
    attempts: dict[int, OpenAttempt] = field(default_factory=dict)
    """By subtask id."""
    ended: Mask = 0


class OpenAttempts:
    def __init__(self, storage: Storage, state: FanOutState) -> None:
        self._storage, self._state = storage, state
        self._batches: dict[int, _OfBatch] = defaultdict(_OfBatch)
        self._cut_off: dict[int, OpenAttempt] = {}
        self._saved: dict[int, OpenAttempt] = {}
        self._due_at = 0.0

    async def load(self) -> None:
        """Takes over those of an earlier runner."""
        with suppress(OSError, StoreUnavailableError):
            self._saved = await asyncio.to_thread(open_attempts.read, self._storage, self._state)
            self._cut_off = dict(self._saved)

    def reported(self, batch: Batch, at: Pin, progress: BatchProgress) -> None:
        if not batch.chunk.depth:
            return
        own, first, number = self._batches[batch.number], batch.chunk.first_id, batch.history.attempts + 1
        own.ended |= progress.succeeded | progress.failed | progress.killed | progress.to_retry
        for position, start in progress.running.items():
            if first + position not in own.attempts:
                own.attempts[first + position] = OpenAttempt(start, number=number, at=at)
        for position, attempt in progress.attempts.items():
            own.attempts[first + position] = replace(attempt, number=number, at=at)
        for known in (own.attempts, self._cut_off):
            for subtask in _among(known, first, own.ended):
                del known[subtask]

    def closed(
        self, batch: Batch, at: Pin, found: Mapping[int, OpenAttempt], stopped: Collection[int]
    ) -> None:
        """The batch is over. Its dead worker left `found`, by position. A user `stopped` those ids."""
        if not batch.chunk.depth:
            return
        left, first = self._batches.pop(batch.number, _OfBatch()).attempts, batch.chunk.first_id
        for position, attempt in found.items():
            known = left.get(first + position) or replace(attempt, number=batch.history.attempts + 1, at=at)
            left[first + position] = replace(known, log=attempt.log or known.log, seconds=attempt.seconds)
        if (size := batch.call_size) and stopped:  # A call is known by its first subtask.
            ids = (positions_in(batch.mask) + first).tolist()
            leaders = {each: ids[ids.index(each) // size * size] for each in stopped}
            left |= {each: left[leader] for each, leader in leaders.items() if leader in left}
        for subtask, attempt in left.items():
            seconds = max(0, time.time() - attempt.started_at) if attempt.seconds is None else attempt.seconds
            self._cut_off[subtask] = replace(attempt, seconds=seconds)

    def cut_off_in(self, batch: Batch) -> dict[int, OpenAttempt]:
        """By position."""
        first = batch.chunk.first_id
        return {each - first: self._cut_off[each] for each in _among(self._cut_off, first, batch.mask)}

    def snapshot(self) -> dict[int, OpenAttempt]:
        """Those to save. The checkpoint has all that is known of a silent subtask, so it causes no write."""
        under_way = {at: each for batch in self._batches.values() for at, each in batch.attempts.items()}
        return self._cut_off | {at: each for at, each in under_way.items() if each.log or each.stopping}

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at and self.snapshot() != self._saved

    async def save(self, attempts: dict[int, OpenAttempt]) -> None:
        began = time.monotonic()
        if attempts != self._saved:
            with suppress(OSError, StoreUnavailableError):  # It stays due.
                await asyncio.to_thread(open_attempts.write, self._storage, self._state, attempts)
                self._saved = attempts
        self._due_at = began + max(_INTERVAL, _REST * (time.monotonic() - began))


def _among(ids: Collection[int], first_id: int, mask: Mask) -> list[int]:
    return [each for each in ids if each >= first_id and mask >> (each - first_id) & 1]
