"""The state machine of one fan-out: which subtasks go out next, and what their outcomes change."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from rayflow.engine import masks
from rayflow.engine.frontier import STOPPED, Frontier, Piece
from rayflow.engine.workflow import FREE_RETRIES
from rayflow.model.fanout import (
    CHUNK_SIZE,
    Batch,
    BatchProgress,
    Chunk,
    ChunkState,
    Counts,
    FanOutJob,
    FanOutState,
    Mask,
    RetryState,
)
from rayflow.model.status import SubtaskStatus
from rayflow.model.units import format_duration

_SHORTEST_BATCH, _LONGEST_BATCH = 0.1, 0.5
"""Seconds: enough to dwarf the few milliseconds that a Ray task costs, and little enough to repeat.
Batches shorten as the work runs out, so that the workers end together."""
_PACED_BATCH = 0.2
_THREADED_BATCH_SECONDS = 1.0
"""A batch's threads fall idle one by one as it ends, so it pays to end less often."""
_GROWTH = 8
_MOST_RESULT_BYTES = 2**30
_SCOUT_DEPTH = 6
"""Below this, one subtask goes to each new depth alone, and batches stay small while it is out. So a tree
that never ends meets the depth limit in seconds, before its breadth has filled the disk."""


@dataclass(slots=True)
class _Flight:
    piece: Piece
    threads: int
    is_scout: bool
    begun: bool = False
    running: Mapping[int, float] = field(default_factory=dict)


class FanOutMachine:
    """Every subtask is in the frontier until an outcome removes it, so none can go unaccounted for."""

    def __init__(self, state: FanOutState, chunks: Iterable[ChunkState] = ()) -> None:
        self.state = replace(state, counts=replace(state.counts, running=0))
        self._options = state.job.options
        self._frontier = Frontier()
        self._flights: dict[int, _Flight] = {}
        self._numbers = count(1)
        self._sizes: dict[str, int] = {}
        self._seconds_each: dict[str, float] = {}
        self._deepest = 0
        self._planned_until = 0.0
        self._started_until = 0.0
        for chunk in chunks:
            self._frontier.load(chunk, is_new=False)

    @classmethod
    def reopened(cls, state: FanOutState, chunks: Iterable[ChunkState], job: FanOutJob) -> "FanOutMachine":
        """The next round: whatever failed or never finished is open again, with its retries fresh."""
        counts = Counts(state.counts.total, state.counts.succeeded)
        machine = cls(
            FanOutState(replace(job, folder=state.job.folder), state.round + 1, counts, state.root_result)
        )
        for old in chunks:
            again = {RetryState(attempts): mask for attempts, mask in old.failed.items()}
            for tally, mask in old.open.items():
                again[RetryState(tally.attempts)] = again.get(RetryState(tally.attempts), 0) | mask
            machine._frontier.load(ChunkState(old.chunk, again), is_new=True)
            machine._check_depth(old.chunk)
        return machine

    # What to do next

    def plan(self, now: float, window: int) -> list[Batch]:
        """New batches, to bring the number in flight up to `window`."""
        batches = []
        while len(self._flights) < window and (piece := self._frontier.peek(now)):
            threads = self._threads_for(piece)
            if not threads or self._planned_until > now + _PACED_BATCH:
                break
            is_scout = piece.chunk.depth > max(self._deepest, _SCOUT_DEPTH)
            self._deepest = max(self._deepest, piece.chunk.depth)
            taken = self._frontier.take(piece, 1 if is_scout else self._size_for(piece, threads, window))
            size = taken.mask.bit_count()
            if self.is_paced(taken):
                self._planned_until = max(self._planned_until, now) + size / (self._options.rate or 1)
            number, threads = next(self._numbers), min(threads, size)
            self._flights[number] = _Flight(taken, threads, is_scout)
            last_try = taken.tally.retries >= self._options.retry.times
            batches.append(Batch(number, taken.chunk, taken.mask, taken.tally, threads, last_try))
        return batches

    def _threads_for(self, piece: Piece) -> int:
        options = self._options
        threads = min(options.threads, options.node_concurrency or options.threads)
        if options.concurrency is None or piece.tally.verdict:
            return threads
        busy = sum(flight.threads for flight in self._flights.values() if not flight.piece.tally.verdict)
        return min(threads, options.concurrency - busy)

    def _size_for(self, piece: Piece, threads: int, window: int) -> int:
        if piece.tally.verdict:
            return CHUNK_SIZE
        if piece.tally.losses:
            return 1  # A suspect runs alone, so that the next death is certainly its own.
        if any(flight.is_scout and not flight.running for flight in self._flights.values()):
            return threads  # Not for a scout that has been reported as still running: it is a slow one.
        each, counts = self._seconds_each.get(piece.chunk.name, _THREADED_BATCH_SECONDS), self.state.counts
        if threads > 1:
            seconds = _THREADED_BATCH_SECONDS
        elif self._options.rate:
            seconds = _PACED_BATCH
        else:
            seconds = min(
                max(_SHORTEST_BATCH, (counts.total - counts.ended) * each / window / 2), _LONGEST_BATCH
            )
        size = threads * min(max(1, int(seconds / each)), self._sizes.get(piece.chunk.name, 1))
        if self._options.rate:
            size = min(size, max(1, int(self._options.rate * max(seconds, each))))
        return min(size, _MOST_RESULT_BYTES // self._options.result_limit)

    def is_paced(self, piece: Piece | Batch) -> bool:
        return bool(self._options.rate and piece.chunk.depth and not piece.tally.verdict)

    @property
    def in_flight(self) -> int:
        return len(self._flights)

    @property
    def next_retry(self) -> float | None:
        return self._frontier.next_retry

    def is_done(self, now: float) -> bool:
        return not self._flights and self._frontier.peek(now) is None and self.next_retry is None

    def checkpoint(self) -> tuple[FanOutState, list[ChunkState]]:
        """What to commit, together with the ledger rows of every report so far."""
        running = sum(
            min(flight.threads, flight.piece.mask.bit_count())
            for flight in self._flights.values()
            if flight.begun and flight.piece.chunk.depth
        )
        counts = replace(self.state.counts, running=running)
        return replace(self.state, counts=counts), self._frontier.changes()

    # What happened

    def add(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            self._check_depth(chunk)
            if chunk.depth:
                chunk = replace(chunk, first_id=self.state.counts.total + 1)
                self._count(Counts(total=chunk.size))
            self._frontier.load(ChunkState(chunk, {RetryState(): masks.full(chunk.size)}), is_new=True)

    def _check_depth(self, chunk: Chunk) -> None:
        if chunk.depth > self._options.max_depth:
            self.refuse(
                f"the tree of subtasks is more than {self._options.max_depth} deep at '{chunk.name}'; "
                "if it is meant to be, raise the option max_depth"
            )

    def began(self, number: int, now: float) -> float:
        """Returns the seconds that the batch must wait for its first turn under the rate limit."""
        flight = self._flights[number]
        flight.begun = True
        if not self.is_paced(flight.piece):
            return 0.0
        start = max(self._started_until, now)
        self._started_until = start + flight.piece.mask.bit_count() / (self._options.rate or 1)
        return start - now

    def reported(self, number: int, progress: BatchProgress, now: float) -> bool:
        """Returns whether the report's rows go into the ledger. Those of a late or repeated one do not."""
        if (flight := self._flights.get(number)) is None:
            return False
        piece, chunk, tally = flight.piece, flight.piece.chunk, flight.piece.tally
        flight.running = progress.running
        succeeded = self._frontier.remove(piece, progress.succeeded)
        failed = self._frontier.remove(piece, progress.failed)
        killed = self._frontier.remove(piece, progress.killed)
        self._frontier.note_failed(chunk, failed | killed, tally.attempts + (not tally.verdict))
        self._condemn(piece, progress.to_retry & piece.stopped, *STOPPED)
        self._retry(piece, progress.to_retry, now)
        self._give_back(piece, progress.returned)
        if chunk.depth:
            self._count(Counts(0, succeeded.bit_count(), failed.bit_count(), killed.bit_count()))
        elif succeeded:
            self.state = replace(self.state, root_result=progress.root_text)
        elif failed | killed:
            self.state = replace(self.state, root_error=progress.root_text)
        if succeeded:
            self.add(progress.children)
        if progress.seconds_each is not None:
            done = (succeeded | failed | progress.to_retry).bit_count() // flight.threads
            self._seconds_each[chunk.name] = max(progress.seconds_each, 1e-9)
            grown = max(self._sizes.get(chunk.name, 1), done * _GROWTH)
            self._sizes[chunk.name] = 1 if progress.returned else grown
        return bool(succeeded | failed | killed)

    def landed(self, number: int) -> None:
        """The batch is over. Whatever it did not report on goes out again, at no cost to it."""
        if flight := self._flights.pop(number, None):
            self._give_back(flight.piece, flight.piece.mask)

    def lost(self, number: int, suspects: Mapping[int, float], cause: str, now: float) -> None:
        """The batch's worker died. `suspects` has the age in seconds of each subtask that was under way."""
        if (flight := self._flights.get(number)) is None:
            return
        piece, tally, timeout = flight.piece, flight.piece.tally, self._options.timeout
        for position, age in suspects.items():
            if piece.stopped >> position & 1:
                self._condemn(piece, 1 << position, *STOPPED)
            elif timeout and age > timeout and piece.chunk.depth:
                self._fail(piece, 1 << position, f"timed out after {format_duration(timeout)}", now)
            elif tally.losses >= FREE_RETRIES:
                self._fail(piece, 1 << position, f"lost {tally.losses + 1} times: {cause}", now)
            else:
                again = replace(tally, attempts=tally.attempts + 1, losses=tally.losses + 1)
                self._frontier.put(piece.chunk, self._frontier.remove(piece, 1 << position), again)
        self.landed(number)

    def stranded(self, number: int, cause: str) -> None:
        """The one node that the batch may run on is gone."""
        if flight := self._flights.pop(number, None):
            self._condemn(flight.piece, flight.piece.mask, SubtaskStatus.FAILED, cause)

    def refuse(self, reason: str) -> None:
        self.state = replace(self.state, refusal=self.state.refusal or reason)

    def stop_subtask(self, subtask_id: int) -> tuple[bool, int | None]:
        """Returns whether it was still open here, and the batch to tell if it is out in one."""
        for piece, bit in list(self._frontier.holding(subtask_id)):
            for number, flight in self._flights.items():
                if flight.piece is piece:
                    self._frontier.note_stopped(piece, bit)
                    return True, number
            self._condemn(piece, bit, *STOPPED, attempted=False)
            return True, None
        return False, None

    def batch_of(self, subtask_id: int) -> int | None:
        """The batch that it is out in, if it is."""
        pieces = [piece for piece, _ in self._frontier.holding(subtask_id)]
        return next((number for number, flight in self._flights.items() if flight.piece in pieces), None)

    def running(self) -> dict[int, tuple[int, float]]:
        """The batch and the start of each subtask known to be under way, by id."""
        return {
            flight.piece.chunk.first_id + position: (number, since)
            for number, flight in self._flights.items()
            for position, since in flight.running.items()
        }

    def _give_back(self, piece: Piece, mask: Mask) -> None:
        self._condemn(piece, mask & piece.stopped, *STOPPED, attempted=False)
        self._frontier.put(piece.chunk, self._frontier.remove(piece, mask), piece.tally)

    def _fail(self, piece: Piece, mask: Mask, cause: str, now: float) -> None:
        if piece.tally.retries < self._options.retry.times:
            self._retry(piece, mask, now)
        else:
            self._condemn(piece, mask, SubtaskStatus.FAILED, cause)

    def _retry(self, piece: Piece, mask: Mask, now: float) -> None:
        tally = piece.tally
        due = now + self._options.retry.wait(tally.retries)
        again = RetryState(tally.attempts + 1, tally.retries + 1, not_before=due)
        self._frontier.put(piece.chunk, self._frontier.remove(piece, mask), again)

    def _condemn(
        self, piece: Piece, mask: Mask, status: SubtaskStatus, cause: str, *, attempted: bool = True
    ) -> None:
        """The subtasks go out once more, only to have their rows written: workers write every row."""
        tally = RetryState(piece.tally.attempts + attempted, verdict=(status, cause))
        self._frontier.put(piece.chunk, self._frontier.remove(piece, mask), tally)

    def _count(self, more: Counts) -> None:
        self.state = replace(self.state, counts=self.state.counts + more)
