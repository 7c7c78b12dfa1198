"""Writes a fan-out's outcomes to its ledger in groups, each named in one commit with the frontier."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import pyarrow as pa

from rayflow.cluster.live import LiveRun
from rayflow.model.fanout import Segment
from rayflow.store import fanouts, ledger
from rayflow.store.columns import read_parquet, read_stream
from rayflow.store.fanouts import Checkpoint

T = TypeVar("T")

INTERVAL = 0.5
_MERGE = 16
"""A slow fan-out writes a small file twice a second. This many of one size become one."""


class Scribe:
    def __init__(self, run: LiveRun, node: str, segments: list[Segment]) -> None:
        self._run, self._node, self._storage = run, node, run.desk.store.storage
        self.segments = segments
        self._tables: list[pa.Table] = []
        self._rows = self._bytes = 0
        self._written_at = time.monotonic()
        self._small: dict[int, list[tuple[Segment, int]]] = defaultdict(list)
        self.trouble: str | None = None
        """Why storage takes no writes at the moment."""

    def add(self, rows: bytes) -> None:
        self._tables.append(table := read_stream(rows))
        self._rows, self._bytes = self._rows + len(table), self._bytes + len(rows)

    @property
    def fullness(self) -> float:
        """In segments. New batches wait while it is high, which bounds the runner's memory."""
        return max(self._rows / ledger.SEGMENT_ROWS, self._bytes / ledger.SEGMENT_BYTES)

    @property
    def is_due(self) -> bool:
        return self.fullness >= 1 or time.monotonic() - self._written_at >= INTERVAL

    def write(self, checkpoint: Checkpoint) -> "asyncio.Task[None]":
        """`checkpoint` must cover exactly the rows added so far. One write at a time."""
        tables, size = self._tables, self._bytes
        self._tables, self._rows, self._bytes, self._written_at = [], 0, 0, time.monotonic()
        return asyncio.create_task(self._write(checkpoint, tables, size))

    async def _write(self, checkpoint: Checkpoint, tables: list[pa.Table], size: int) -> None:
        state, merged = checkpoint.state, self._take_mergeable() if tables else []
        size += sum(each for _, each in merged)
        old = [segment for segment, _ in merged]

        def write() -> Segment:
            earlier = [read_parquet(self._storage.read(segment.key)).cast(ledger.SCHEMA) for segment in old]
            return ledger.write_segment(self._storage, state.job.folder, state.round, [*earlier, *tables])

        added = [await self._persist(write)] if tables else []
        whole = replace(checkpoint, added=added, replaced=old)
        await self._run.commit(lambda connection: fanouts.save(connection, self._run.id, self._node, whole))
        self.segments = [each for each in self.segments if each not in old] + added
        if added and size < ledger.SEGMENT_BYTES / _MERGE and added[0].rows < ledger.SEGMENT_ROWS / _MERGE:
            self._small[_tier(size)].append((added[0], size))
        for segment in old:
            await self._persist(partial(self._storage.delete, segment.key))

    def _take_mergeable(self) -> list[tuple[Segment, int]]:
        full = [tier for tier, segments in self._small.items() if len(segments) >= _MERGE]
        return self._small.pop(full[0]) if full else []

    async def _persist(self, write: Callable[[], T]) -> T:
        """A full disk or a store that is away holds the fan-out up, and loses nothing."""
        while True:
            try:
                value = await asyncio.to_thread(write)
            except OSError as error:
                self.trouble = str(error)
                await asyncio.sleep(1)
            else:
                self.trouble = None
                return value


def _tier(size: int) -> int:
    return int(math.log(size, _MERGE))
