"""The subtasks of a fan-out that have no final record yet, and the order in which they go out."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from rayflow.engine import masks
from rayflow.model.fanout import Chunk, ChunkState, Mask, RetryState
from rayflow.model.status import SubtaskStatus

STOPPED = (SubtaskStatus.KILLED, "stopped by a user")


@dataclass(slots=True, eq=False)
class Piece:
    """Subtasks of one chunk that have been through the same. It is queued, or out in a batch."""

    chunk: Chunk
    mask: Mask
    tally: RetryState
    stopped: Mask = 0
    """Those that a user stopped while they were out."""


@dataclass(slots=True)
class _Entry:
    chunk: Chunk
    pieces: set[Piece] = field(default_factory=set)
    failed: dict[int, Mask] = field(default_factory=dict)


class Frontier:
    """Deeper subtasks go first, which keeps the frontier of a wide, deep tree small."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._changed: set[str] = set()
        self._ready: list[tuple[bool, int, int, int, Piece]] = []
        self._delayed: list[tuple[float, int, Piece]] = []
        self._order = count()

    def load(self, state: ChunkState, *, is_new: bool) -> None:
        self._entries[state.chunk.key] = _Entry(state.chunk, failed=dict(state.failed))
        for tally, mask in state.open.items():
            self.put(state.chunk, mask, tally)
        if state.open and not is_new:
            self._changed.discard(state.chunk.key)

    def put(self, chunk: Chunk, mask: Mask, tally: RetryState) -> None:
        if not mask:
            return
        piece = Piece(chunk, mask, tally)
        self._entries[chunk.key].pieces.add(piece)
        self._changed.add(chunk.key)
        if tally.not_before:
            heapq.heappush(self._delayed, (tally.not_before, next(self._order), piece))
        else:
            self._queue(piece)

    def _queue(self, piece: Piece) -> None:
        first_id = piece.chunk.first_id + masks.lowest(piece.mask)
        is_work = not piece.tally.verdict  # A verdict only needs its row, and waits behind nothing.
        heapq.heappush(self._ready, (is_work, -piece.chunk.depth, first_id, next(self._order), piece))

    def peek(self, now: float) -> Piece | None:
        while self._delayed and self._delayed[0][0] <= now:
            self._queue(heapq.heappop(self._delayed)[-1])
        while self._ready and not self._ready[0][-1].mask:
            heapq.heappop(self._ready)
        return self._ready[0][-1] if self._ready else None

    def take(self, piece: Piece, size: int) -> Piece:
        """Splits off the first subtasks of a queued piece. They stay open until they are removed."""
        taken = Piece(piece.chunk, masks.first(piece.mask, size), piece.tally)
        pieces = self._entries[piece.chunk.key].pieces
        pieces.add(taken)
        piece.mask ^= taken.mask
        if not piece.mask:
            pieces.remove(piece)
        return taken

    def remove(self, piece: Piece, mask: Mask) -> Mask:
        """Returns those of `mask` that the piece really held, so a repeated report removes nothing."""
        if held := piece.mask & mask:
            piece.mask ^= held
            self._changed.add(piece.chunk.key)
            if not piece.mask:
                self._entries[piece.chunk.key].pieces.remove(piece)
        return held

    def note_stopped(self, piece: Piece, mask: Mask) -> None:
        piece.stopped |= mask
        self._changed.add(piece.chunk.key)

    def note_failed(self, chunk: Chunk, mask: Mask, attempts: int) -> None:
        if mask:
            failed = self._entries[chunk.key].failed
            failed[attempts] = failed.get(attempts, 0) | mask

    def holding(self, subtask_id: int) -> Iterator[tuple[Piece, Mask]]:
        for entry in self._entries.values():
            if 0 <= (position := subtask_id - entry.chunk.first_id) < entry.chunk.size:
                yield from ((piece, 1 << position) for piece in entry.pieces if piece.mask >> position & 1)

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
            still_open: dict[RetryState, Mask] = defaultdict(int)
            for piece in entry.pieces:
                for tally, mask in _after_a_crash(piece):
                    # `|` would copy the one integer that untouched chunks share.
                    still_open[tally] = still_open[tally] | mask if still_open[tally] else mask
            states.append(ChunkState(entry.chunk, dict(still_open), dict(entry.failed)))
            if not entry.pieces:
                del self._entries[key]
        self._changed.clear()
        return states


def _after_a_crash(piece: Piece) -> list[tuple[RetryState, Mask]]:
    """How the next owner is to find a piece. A stop must hold even if its batch never answers."""
    if not (stopped := piece.mask & piece.stopped):
        return [(piece.tally, piece.mask)]
    parts = (RetryState(piece.tally.attempts, verdict=STOPPED), stopped), (piece.tally, piece.mask ^ stopped)
    return [(tally, mask) for tally, mask in parts if mask]
