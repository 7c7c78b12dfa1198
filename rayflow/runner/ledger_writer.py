"""Writes subtasks' outcomes to the ledger in groups. Each file is committed together with the frontier."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import pyarrow as pa

from rayflow.model.batch import EncodedSegment
from rayflow.model.fanout import FanOutState, Segment
from rayflow.runner.run_context import RunContext
from rayflow.store import fanouts, ledger, spans
from rayflow.store.arrow_io import read_stream
from rayflow.store.database import StoreUnavailableError
from rayflow.store.fanouts import Checkpoint

T = TypeVar("T")

INTERVAL = 0.5
_QUICK_WRITES = 6
"""After this many, writes are twice as far apart: each takes a hundredth of a second from the workers."""
_MERGE = 16
"""A slow fan-out writes a small file every second. This many of one size become one."""


class LedgerWriter:
    def __init__(
        self, run: RunContext, node: str, segments: list[Segment], must_stop: Callable[[], bool]
    ) -> None:
        self._must_stop, self._has_given_up = must_stop, False
        self._run, self._node = run, node
        self.storage = run.runner.store.storage.encrypting(lambda: bool(run.secrets.known))
        self.segments = segments
        self._tables: list[pa.Table] = []
        self._files: list[EncodedSegment] = []
        self._rows = self._bytes = 0
        self._written_at, self._writes = time.monotonic(), 0
        self._small: dict[tuple[bool, int], list[Segment]] = defaultdict(list)
        self.storage_error: str | None = None
        """Why storage takes no writes at the moment."""

    def add(self, rows: bytes) -> None:
        self._tables.append(table := read_stream(rows))
        self._rows, self._bytes = self._rows + len(table), self._bytes + table.get_total_buffer_size()

    def add_file(self, file: EncodedSegment) -> None:
        self._files.append(file)
        self._bytes += len(file.data)

    @property
    def fullness(self) -> float:
        """The unwritten rows, in segments. New batches wait while it is high, which bounds memory."""
        return max(self._rows / ledger.SEGMENT_ROWS, self._bytes / ledger.SEGMENT_BYTES)

    @property
    def is_due(self) -> bool:
        interval = INTERVAL if self._writes < _QUICK_WRITES else 2 * INTERVAL
        return self.fullness >= 1 or time.monotonic() - self._written_at >= interval

    def write(self, checkpoint: Checkpoint) -> "asyncio.Task[None]":
        """`checkpoint` must cover exactly the rows added so far. One write at a time."""
        tables, files, self._tables, self._files = self._tables, self._files, [], []
        self._rows, self._bytes, self._written_at = 0, 0, time.monotonic()
        self._writes += 1
        return asyncio.create_task(self._write(checkpoint, tables, files))

    async def _write(
        self, checkpoint: Checkpoint, tables: list[pa.Table], files: list[EncodedSegment]
    ) -> None:
        old = self._take_mergeable() if tables else []
        written = await self._persist(partial(self._save_files, checkpoint.state, old, tables, files))
        if written is None:
            return  # The store has these subtasks as still open, and must keep them so.
        whole = replace(checkpoint, added=[segment for segment, _ in written], replaced=old)
        await self._run.commit(lambda connection: fanouts.save(connection, self._run.id, self._node, whole))
        kept = [each for each in self.segments if each not in old] if old else self.segments
        self.segments = [*kept, *whole.added]
        for segment, size in written:
            if _is_small(segment.rows, size):
                self._small[spans.is_spans(segment), int(math.log(size, _MERGE))].append(segment)
        if old:
            await asyncio.to_thread(self._delete, old)

    def _delete(self, segments: list[Segment]) -> None:
        """Nothing names them any more. One that stays goes with its run's folder, at a purge."""
        with suppress(OSError, StoreUnavailableError):
            for segment in segments if self._run.runner.store.may_delete() else ():
                self.storage.delete(segment.key)

    def _save_files(
        self, state: FanOutState, old: list[Segment], tables: list[pa.Table], files: list[EncodedSegment]
    ) -> list[tuple[Segment, int]]:
        """Returns each new segment with its size in memory. One that a worker encoded counts as full."""
        tables = sorted([*map(self._read, old), *tables], key=lambda each: each["id"][0].as_py())
        storage, folder = self.storage, state.job.folder
        written = [
            (ledger.save_segment(storage, folder, state.round, f), ledger.SEGMENT_BYTES) for f in files
        ]
        if short := [each for each in tables if each.schema == spans.SCHEMA]:
            segments = spans.write_segments(storage, folder, state.round, table := pa.concat_tables(short))
            written += [(segment, table.nbytes) for segment in segments]
        if full := [each for each in tables if each.schema != spans.SCHEMA]:
            table = pa.concat_tables(full)
            parts = [table] if _is_small(len(table), table.nbytes) else ledger.split_outliers(table)
            written += [(ledger.write_segment(storage, folder, state.round, [p]), p.nbytes) for p in parts]
        return written

    def _read(self, segment: Segment) -> pa.Table:
        if spans.is_spans(segment):
            return spans.read(self.storage, segment)
        return ledger.read_file(self.storage, segment)

    def _take_mergeable(self) -> list[Segment]:
        full = [tier for tier, segments in self._small.items() if len(segments) >= _MERGE]
        return self._small.pop(full[0]) if full else []

    async def _persist(self, write: Callable[[], T]) -> T | None:
        """Repeats a write until storage takes it, so a full disk delays the fan-out and loses nothing.

        A kill must not be delayed: then this write and every later one is given up, and None is returned.
        """
        while not self._has_given_up:
            try:
                value = await asyncio.to_thread(write)
            except (OSError, StoreUnavailableError) as error:  # The key to encrypt with is in the database.
                self.storage_error = str(error)
                await asyncio.sleep(1)
                self._has_given_up = self._must_stop()
            else:
                self.storage_error = None
                return value
        return None


def _is_small(rows: int, size: int) -> bool:
    return size < ledger.SEGMENT_BYTES / _MERGE and rows < ledger.SEGMENT_ROWS / _MERGE
