"""The subtasks of a fan-out that have no final record yet, and the order in which they go out."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from rayflow.model.fanout import AttemptHistory, Chunk, ChunkState, Mask
from rayflow.model.status import SubtaskStatus

STOPPED = (SubtaskStatus.KILLED, "stopped by a user")


@dataclass(slots=True, eq=False)
class SubtaskGroup:
    """Subtasks of one chunk with the same attempts so far. The group is queued, or is in a batch."""

    chunk: Chunk
    mask: Mask
    history: AttemptHistory
    stopped: Mask = 0
    """Those that a user stopped while they were in a batch."""


@dataclass(slots=True)
class _ChunkEntry:
    chunk: Chunk
    groups: set[SubtaskGroup] = field(default_factory=set)
    failed: dict[int, Mask] = field(default_factory=dict)


class Frontier:
    """Deeper subtasks go first, which keeps the frontier of a wide, deep tree small."""

    def __init__(self) -> None:
        self._entries: dict[str, _ChunkEntry] = {}
        self._changed: set[str] = set()
        self._ready: list[tuple[bool, int, int, int, SubtaskGroup]] = []
        self._delayed: list[tuple[float, int, SubtaskGroup]] = []
        self._order = count()
        self.held: list[SubtaskGroup] = []
        """Subtasks whose items an earlier map has still to give."""

    def load(self, state: ChunkState, *, is_new: bool, is_held: bool = False) -> None:
        self._entries[state.chunk.key] = _ChunkEntry(state.chunk, failed=dict(state.failed))
        for history, mask in state.open.items():
            self.put(state.chunk, mask, history, is_held=is_held and not history.verdict)
        if state.open and not is_new:
            self._changed.discard(state.chunk.key)

    def release(self, missing: Mapping[int, Mask]) -> None:
        """Queues all that are held, but for those in `missing`, which is by each chunk's first id."""
        for group in self.held:
            self.move(group, group.mask & ~missing.get(group.chunk.first_id, 0), group.history)
        self.held = [group for group in self.held if group.mask]

    def put(self, chunk: Chunk, mask: Mask, history: AttemptHistory, *, is_held: bool = False) -> None:
        if not mask:
            return
        group = SubtaskGroup(chunk, mask, history)
        self._entries[chunk.key].groups.add(group)
        self._changed.add(chunk.key)
        if is_held:
            self.held.append(group)
        elif history.not_before:
            heapq.heappush(self._delayed, (history.not_before, next(self._order), group))
        else:
            self._queue(group)

    def _queue(self, group: SubtaskGroup) -> None:
        first_id = group.chunk.first_id + lowest_bit(group.mask)
        is_work = not group.history.verdict  # A verdict only needs its row, and waits behind nothing.
        heapq.heappush(self._ready, (is_work, -group.chunk.depth, first_id, next(self._order), group))

    def peek(self, now: float) -> SubtaskGroup | None:
        while self._delayed and self._delayed[0][0] <= now:
            self._queue(heapq.heappop(self._delayed)[-1])
        while self._ready and not self._ready[0][-1].mask:
            heapq.heappop(self._ready)
        return self._ready[0][-1] if self._ready else None

    def take(self, group: SubtaskGroup, size: int) -> SubtaskGroup:
        """Splits off the first subtasks of a queued group. They stay open until they are removed."""
        taken = SubtaskGroup(group.chunk, lowest_bits(group.mask, size), group.history)
        groups = self._entries[group.chunk.key].groups
        groups.add(taken)
        group.mask ^= taken.mask
        if not group.mask:
            groups.remove(group)
        return taken

    def remove(self, group: SubtaskGroup, mask: Mask) -> Mask:
        """Returns the part of `mask` that the group really held, so a repeated report removes nothing."""
        if held := group.mask & mask:
            group.mask ^= held
            self._changed.add(group.chunk.key)
            if not group.mask:
                self._entries[group.chunk.key].groups.remove(group)
        return held

    def move(self, group: SubtaskGroup, mask: Mask, history: AttemptHistory) -> None:
        """Takes subtasks out of a group, and queues them with that history."""
        self.put(group.chunk, self.remove(group, mask), history)

    def mark_stopped(self, group: SubtaskGroup, mask: Mask) -> None:
        group.stopped |= mask
        self._changed.add(group.chunk.key)

    def mark_failed(self, chunk: Chunk, mask: Mask, attempts: int) -> None:
        if mask:
            failed = self._entries[chunk.key].failed
            failed[attempts] = failed.get(attempts, 0) | mask

    def find(self, subtask_id: int) -> Iterator[tuple[SubtaskGroup, Mask]]:
        for entry in self._entries.values():
            if 0 <= (position := subtask_id - entry.chunk.first_id) < entry.chunk.size:
                yield from ((group, 1 << position) for group in entry.groups if group.mask >> position & 1)

    @property
    def next_retry(self) -> float | None:
        while self._delayed and not self._delayed[0][-1].mask:
            heapq.heappop(self._delayed)
        return self._delayed[0][0] if self._delayed else None

    def changes(self) -> list[ChunkState]:
        """Each chunk that changed since the last call. Finished ones are then forgotten."""
        states = []
        for key in self._changed:
            entry = self._entries[key]
            still_open: dict[AttemptHistory, Mask] = defaultdict(int)
            for group in entry.groups:
                for history, mask in _as_saved(group):
                    # `|` would copy the one integer that untouched chunks share.
                    still_open[history] = still_open[history] | mask if still_open[history] else mask
            states.append(ChunkState(entry.chunk, dict(still_open), dict(entry.failed)))
            if not entry.groups:
                del self._entries[key]
        self._changed.clear()
        return states


def _as_saved(group: SubtaskGroup) -> list[tuple[AttemptHistory, Mask]]:
    """The group as the next owner must find it: a user's stop holds even if the batch never answers."""
    if not (stopped := group.mask & group.stopped):
        return [(group.history, group.mask)]
    parts = (
        (AttemptHistory(group.history.attempts, verdict=STOPPED), stopped),
        (group.history, group.mask ^ stopped),
    )
    return [(history, mask) for history, mask in parts if mask]


@lru_cache(maxsize=16)  # Untouched chunks share one integer, however many of them wait.
def full_mask(size: int) -> Mask:
    return (1 << size) - 1


def lowest_bit(mask: Mask) -> int:
    return (mask & -mask).bit_length() - 1


def lowest_bits(mask: Mask, count: int) -> Mask:
    """The `count` lowest bits that are set, or all of them if there are no more."""
    lowest = mask & -mask
    if mask & (in_a_row := (lowest << count) - lowest) == in_a_row:
        return in_a_row
    if mask.bit_count() <= count:
        return mask
    width = bisect_left(range(mask.bit_length()), count, key=lambda n: (mask & ((1 << n) - 1)).bit_count())
    return mask & ((1 << width) - 1)
