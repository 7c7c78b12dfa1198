"""The state machine of one fan-out: which subtasks go out next, and what their outcomes change."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from rayflow.engine import retries
from rayflow.engine.frontier import STOPPED, Frontier, SubtaskGroup, full_mask
from rayflow.model.batch import Batch, BatchProgress
from rayflow.model.fanout import (
    CHUNK_SIZE,
    AttemptHistory,
    Chunk,
    ChunkState,
    Counts,
    FanOutJob,
    FanOutState,
    Mask,
)
from rayflow.model.pool import Pool
from rayflow.model.status import SubtaskStatus
from rayflow.model.units import format_duration

_SHORTEST_BATCH, _LONGEST_BATCH = 0.1, 1.0
"""Seconds: enough to dwarf the few milliseconds that a Ray task costs, and little enough to repeat.
Batches shorten as the work runs out, so that the workers end together."""
_UNSTRETCHED_BATCHES, _MOST_STRETCH = 200, 20
"""With more batches in flight than this, they last longer, so that as few end in each second."""
_PACED_BATCH = 0.2
_THREADED_BATCH_SECONDS = 1.0
"""A batch's threads fall idle one by one as it ends, so it pays to end less often."""
_GROWTH = 8
_MOST_RESULT_BYTES = 2**30
_PROBE_DEPTH = 6
"""Below this depth, one subtask goes to each new depth alone, and batches stay small until it ends. So an
endless tree meets the depth limit in seconds, before its breadth has filled the disk."""
_SPLIT = 8
"""A call that times out or loses its worker becomes this many. Halves would cost more of those faults."""
_MOST_FAULTS_IN_A_ROW = 40
_LOOKUP_SIZE = CHUNK_SIZE // 2


@dataclass(slots=True)
class _RunningBatch:
    group: SubtaskGroup
    threads: int
    busy: int = 0
    """The threads that have work. A batch that has handed back the rest keeps only its slow subtasks."""
    begun: bool = False
    running: Mapping[int, float] = field(default_factory=dict)


def stretch_for(in_flight: int) -> float:
    """`Batch.stretch`, in a runner that has so many batches in flight."""
    return min(max(1, in_flight / _UNSTRETCHED_BATCHES), _MOST_STRETCH)


def _is_work(group: SubtaskGroup) -> bool:
    """Whether these are subtasks that will run, as against the root, lookups, or outcomes to be recorded."""
    return bool(group.chunk.depth and not (group.history.verdict or group.history.is_lookup))


def _calls(subtasks: int, call_size: int | None) -> int:
    return -(-subtasks // (call_size or 1))


class FanOutMachine:
    """Every subtask is in the frontier until an outcome removes it, so none can go unaccounted for."""

    def __init__(self, state: FanOutState, chunks: Iterable[ChunkState] = (), *, holds: bool = False) -> None:
        """With `holds`, no subtask goes out until it is released."""
        self._holds = holds
        self._faults_in_a_row = 0
        self.state = replace(state, counts=replace(state.counts, running=0))
        self._options = state.job.options
        self._frontier = Frontier()
        self._batches: dict[int, _RunningBatch] = {}
        self._busy = 0
        """The threads that have work, in all batches that run subtasks."""
        self._probes: set[int] = set()
        """The batches that probe a new depth, until they are reported as still running, and so as slow."""
        self._numbers = count(1)
        self._sizes: dict[str, int] = {}
        self._seconds_each: dict[str, float] = {}
        self._deepest = 0
        self._planned_until = 0.0
        self._started_until = 0.0
        self.stretch = 1.0
        self.pool: Pool | None = None
        """The limits of the action's pool, as far as they are known."""
        for chunk in chunks:
            self._frontier.load(chunk, is_new=False, is_held=holds)

    @classmethod
    def reopened(cls, state: FanOutState, chunks: Iterable[ChunkState], job: FanOutJob) -> "FanOutMachine":
        """The next round: whatever failed or never finished is open again, with its retries fresh."""
        counts = Counts(state.counts.total, state.counts.succeeded)
        machine = cls(
            FanOutState(replace(job, folder=state.job.folder), state.round + 1, counts, state.root_result)
        )
        for old in chunks:
            again = {AttemptHistory(attempts): mask for attempts, mask in old.failed.items()}
            for history, mask in old.open.items():
                fresh = AttemptHistory(history.attempts, is_lookup=job.looks_up)
                again[fresh] = again.get(fresh, 0) | mask
            machine._frontier.load(ChunkState(old.chunk, again), is_new=True)
            machine._check_depth(old.chunk)
        return machine

    # What to do next

    def plan(self, now: float, window: int, most: float = math.inf) -> list[Batch]:
        """Up to `most` new batches, to bring the number in flight up to `window`."""
        batches: list[Batch] = []
        while len(self._batches) < window and len(batches) < most and (group := self._frontier.peek(now)):
            threads = self._threads_for(group)
            if not threads or self._planned_until > now + _PACED_BATCH:
                break
            is_probe = group.chunk.depth > max(self._deepest, _PROBE_DEPTH)
            self._deepest = max(self._deepest, group.chunk.depth)
            taken = self._frontier.take(group, 1 if is_probe else self._size_for(group, threads, window))
            size = taken.mask.bit_count()
            interval = 1 / self._rate if self._rate and _is_work(taken) else 0.0
            if interval and self._options.rate:
                self._planned_until = max(self._planned_until, now) + size / self._options.rate
            call_size = self._call_size(taken)
            number, threads = next(self._numbers), min(threads, _calls(size, call_size))
            self._batches[number] = _RunningBatch(taken, threads)
            self._count_busy(self._batches[number], threads)
            if is_probe:
                self._probes.add(number)
            last_try = not retries.may_retry_error(taken.history, self._options.retry)
            batch = Batch(number, taken.chunk, taken.mask, taken.history, threads, last_try, interval)
            if call_size:
                tolerated = self._options.tolerance.most(self.state.counts.total) - self.state.own_failures
                batch = replace(
                    batch, interval=interval * call_size, call_size=call_size, tolerated=tolerated
                )
            batches.append(batch)
        return batches

    def _call_size(self, group: SubtaskGroup) -> int | None:
        if not (self._options.batch and _is_work(group)):
            return None
        return group.history.call_size or self._options.batch

    def _threads_for(self, group: SubtaskGroup) -> int:
        if group.history.is_lookup:
            return 1
        options = self._options
        threads = min(options.threads, options.node_concurrency or options.threads)
        threads = min(threads, (self.pool and self.pool.slots) or threads)
        if options.concurrency is None or group.history.verdict:
            return threads
        return min(threads, options.concurrency - self._busy)

    def _count_busy(self, batch: _RunningBatch, threads: int) -> None:
        """Call it whenever the batch's threads or subtasks have changed."""
        busy = min(threads, batch.group.mask.bit_count())
        self._busy += 0 if batch.group.history.verdict else busy - batch.busy
        batch.threads, batch.busy = threads, busy

    def _pop(self, number: int) -> _RunningBatch | None:
        self._probes.discard(number)
        if batch := self._batches.pop(number, None):
            self._count_busy(batch, 0)
        return batch

    def _size_for(self, group: SubtaskGroup, threads: int, window: int) -> int:
        if group.history.verdict:
            return CHUNK_SIZE
        if group.history.is_lookup:
            return _LOOKUP_SIZE
        if group.history.losses:
            return 1  # A suspect runs alone, so that the next death is certainly its own.
        call_size = self._call_size(group) or 1
        return call_size * self._calls_for(group, call_size, threads, window)

    def _calls_for(self, group: SubtaskGroup, call_size: int, threads: int, window: int) -> int:
        if self._probes:
            return threads
        each, counts = self._seconds_each.get(group.chunk.name, _THREADED_BATCH_SECONDS), self.state.counts
        if threads > 1:
            seconds = _THREADED_BATCH_SECONDS * (1 if self._rate else self.stretch)
        elif self._rate:
            seconds = _PACED_BATCH
        else:
            left = (counts.total - counts.ended) / call_size * each
            shortest = max(_SHORTEST_BATCH, _LONGEST_BATCH * (self.stretch - 1) / 2)
            seconds = min(max(shortest, left / window / 2), _LONGEST_BATCH * self.stretch)
        size = threads * min(max(1, int(seconds / each)), self._sizes.get(group.chunk.name, 1))
        if self.pool and self.pool.rate and self._rate != self.pool.rate:
            return 1  # The pool reserves a batch's starts at its own pace, which this one would not keep.
        if self._rate:
            size = min(size, max(1, int(self._rate * max(seconds, each) / call_size)))
        return min(size, _calls(_MOST_RESULT_BYTES // self._options.result_limit, call_size))

    @property
    def _rate(self) -> float | None:
        return min(filter(None, (self._options.rate, self.pool.rate if self.pool else None)), default=None)

    def busy_threads(self, number: int) -> int:
        return self._batches[number].busy

    @property
    def in_flight(self) -> int:
        return len(self._batches)

    @property
    def next_retry(self) -> float | None:
        return self._frontier.next_retry

    def has_ready(self, now: float) -> bool:
        """Whether `plan` would give a batch, were there room for one."""
        group = self._frontier.peek(now)
        return bool(group and self._threads_for(group) and self._planned_until <= now + _PACED_BATCH)

    def is_done(self, now: float) -> bool:
        is_idle = not (self._batches or self.is_holding)
        return is_idle and self._frontier.peek(now) is None and self.next_retry is None

    def checkpoint(self) -> tuple[FanOutState, list[ChunkState]]:
        """What to commit, together with the ledger rows of every report so far."""
        running = sum(
            batch.busy for batch in self._batches.values() if batch.begun and batch.group.chunk.depth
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
            state = ChunkState(
                chunk, {AttemptHistory(is_lookup=self.state.job.looks_up): full_mask(chunk.size)}
            )
            self._frontier.load(state, is_new=True, is_held=self._holds)

    def release(self, missing: Mapping[int, Mask]) -> None:
        """Lets out every subtask but those in `missing`, which is by each chunk's first id."""
        self._frontier.release(missing)

    @property
    def is_holding(self) -> bool:
        return bool(self._frontier.held)

    def _check_depth(self, chunk: Chunk) -> None:
        if chunk.depth > self._options.max_depth:
            self.refuse(
                f"the tree of subtasks is more than {self._options.max_depth} deep at '{chunk.name}'; "
                "if it is meant to be, raise the option max_depth"
            )

    def set_threads(self, number: int, threads: int) -> None:
        """The batch has got fewer than it was planned with."""
        self._count_busy(self._batches[number], threads)

    def batch_began(self, number: int, now: float) -> float:
        """Returns the seconds that the batch must wait under the rate limit, before its first subtask."""
        batch = self._batches[number]
        batch.begun = True
        if not (self._options.rate and _is_work(batch.group)):
            return 0.0
        start = max(self._started_until, now)
        self._started_until = start + batch.group.mask.bit_count() / self._options.rate
        return start - now

    def batch_reported(self, number: int, progress: BatchProgress, now: float) -> bool:
        """Returns whether the report's rows go into the ledger. Those of a late or repeated one do not."""
        if (batch := self._batches.get(number)) is None:
            return False
        group, chunk, history = batch.group, batch.group.chunk, batch.group.history
        batch.running = progress.running
        if progress.running:
            self._probes.discard(number)
        succeeded = self._frontier.remove(group, progress.succeeded)
        failed = self._frontier.remove(group, progress.failed)
        killed = self._frontier.remove(group, progress.killed)
        self._frontier.mark_failed(chunk, failed | killed, history.attempts + (not history.verdict))
        self._force_outcome(group, progress.to_retry & group.stopped, *STOPPED)
        for delay, mask in (*progress.retry_after.items(), (None, progress.to_retry)):
            self._retry(group, mask, now, delay)
        self._faults_in_a_row *= not succeeded
        for mask in progress.timed_out_calls:
            self._split(group, mask, f"timed out after {format_duration(self._options.timeout or 0)}")
        self._requeue(group, progress.returned)
        self._end_lookup(group, progress.uncached)
        self._count_busy(batch, batch.threads)
        if chunk.depth:
            self._count(Counts(0, succeeded.bit_count(), failed.bit_count(), killed.bit_count()))
            if failed:
                self._count_failures(progress)
        elif succeeded:
            self.state = replace(self.state, root_result=progress.root_text)
        elif failed | killed:
            self.state = replace(self.state, root_error=progress.root_text)
        if succeeded:
            self.add(progress.children)
        if progress.seconds_each is not None:
            # Failures make no batch larger where they are limited, or one batch would go far past the limit.
            ended = succeeded if self._options.max_failures else succeeded | failed | progress.to_retry
            done = _calls(ended.bit_count(), self._call_size(group)) // batch.threads
            self._seconds_each[chunk.name] = max(progress.seconds_each, 1e-9)
            # Every batch's subtasks count, or a large cluster would go through a whole window at each size.
            grown = min(self._sizes.get(chunk.name, 1) + done * (_GROWTH - 1), CHUNK_SIZE)
            self._sizes[chunk.name] = 1 if progress.returned else grown
        return bool(succeeded | failed | killed)

    def _count_failures(self, progress: BatchProgress) -> None:
        self.state = replace(self.state, passed_on=self.state.passed_on + progress.passed_on)
        failures = self.state.own_failures - self.state.counts.killed
        if progress.error and failures >= (self._options.max_failures or math.inf):
            self.refuse(f"gave up after {failures:,} failures (max_failures), such as: {progress.error}")

    def _split(self, group: SubtaskGroup, mask: Mask, cause: str) -> None:
        """No subtask is blamed for a call that it shared, so none of them uses up an attempt."""
        size = max(1, (mask & group.mask).bit_count() // _SPLIT)
        self._force_outcome(group, mask & group.stopped, *STOPPED)
        self._frontier.move(group, mask, replace(group.history, call_size=size))
        self._count_fault(cause)

    def _count_fault(self, cause: str) -> None:
        """Gives up where every call takes its worker down or hangs, as finding that row by row takes days."""
        self._faults_in_a_row += 1
        counts = self.state.counts
        could_stand_all = self._options.tolerance.allows(counts.total - counts.succeeded, counts.total)
        if self._faults_in_a_row >= _MOST_FAULTS_IN_A_ROW and not could_stand_all:
            self.refuse(f"gave up, since {_MOST_FAULTS_IN_A_ROW} calls in a row came to no end: {cause}")

    def batch_ended(self, number: int) -> None:
        """Subtasks that the batch did not report on are queued again, without using an attempt."""
        if batch := self._pop(number):
            self._requeue(batch.group, batch.group.mask)

    def batch_lost(self, number: int, suspects: Mapping[Mask, float], cause: str, now: float) -> None:
        """The batch's worker died. `suspects` has each call that was under way, and its age in seconds."""
        if (batch := self._batches.get(number)) is None:
            return
        group, history, timeout = batch.group, batch.group.history, self._options.timeout
        if history.is_lookup:  # Should an item be the cause, only running it can tell which.
            self._end_lookup(group, group.mask)
        for mask, age in suspects.items():
            if (mask & group.mask).bit_count() > 1:
                self._split(group, mask, cause)
                continue
            if self._call_size(group):
                self._count_fault(cause)
            if group.stopped & mask:
                self._force_outcome(group, mask, *STOPPED)
            elif timeout and age > timeout and group.chunk.depth:
                self._fail(group, mask, f"timed out after {format_duration(timeout)}", now)
            elif not retries.may_retry_loss(history):
                self._fail(group, mask, f"lost {history.losses + 1} times: {cause}", now)
            else:
                self._frontier.move(group, mask, retries.subtask_after_loss(history))
        self.batch_ended(number)

    def node_lost(self, number: int, cause: str) -> None:
        """The one node that the batch may run on is gone."""
        if batch := self._pop(number):
            self._force_outcome(batch.group, batch.group.mask, SubtaskStatus.FAILED, cause)

    def refuse(self, reason: str) -> None:
        self.state = replace(self.state, refusal=self.state.refusal or reason)

    def stop_subtask(self, subtask_id: int) -> tuple[bool, int | None]:
        """Returns whether the subtask was still open, and the number of its batch if it is in one."""
        for group, bit in list(self._frontier.find(subtask_id)):
            if number := self.batch_of(subtask_id):
                self._frontier.mark_stopped(group, bit)
            else:
                self._force_outcome(group, bit, *STOPPED, attempted=False)
            return True, number
        return False, None

    def batch_of(self, subtask_id: int) -> int | None:
        """The number of the batch that the subtask is in, if any."""
        groups = [group for group, _ in self._frontier.find(subtask_id)]
        return next((number for number, batch in self._batches.items() if batch.group in groups), None)

    def running(self) -> dict[int, tuple[int, float]]:
        """The batch and the start of each subtask known to be under way, by id."""
        return {
            batch.group.chunk.first_id + position: (number, since)
            for number, batch in self._batches.items()
            for position, since in batch.running.items()
        }

    def _requeue(self, group: SubtaskGroup, mask: Mask) -> None:
        self._force_outcome(group, mask & group.stopped, *STOPPED, attempted=False)
        self._frontier.move(group, mask, group.history)

    def _end_lookup(self, group: SubtaskGroup, mask: Mask) -> None:
        if mask:
            self._force_outcome(group, mask & group.stopped, *STOPPED, attempted=False)
            self._frontier.move(group, mask, replace(group.history, is_lookup=False))

    def _fail(self, group: SubtaskGroup, mask: Mask, cause: str, now: float) -> None:
        if retries.may_retry_error(group.history, self._options.retry):
            self._retry(group, mask, now)
        else:
            self._force_outcome(group, mask, SubtaskStatus.FAILED, cause)

    def _retry(self, group: SubtaskGroup, mask: Mask, now: float, delay: float | None = None) -> None:
        if mask:
            retry = retries.with_delay(self._options.retry, delay)
            self._frontier.move(group, mask, retries.subtask_after_error(group.history, retry, now))

    def _force_outcome(
        self, group: SubtaskGroup, mask: Mask, status: SubtaskStatus, cause: str, *, attempted: bool = True
    ) -> None:
        """Ends subtasks from outside. They go out in one more batch, because workers write every row."""
        history = AttemptHistory(group.history.attempts + attempted, verdict=(status, cause))
        self._frontier.move(group, mask, history)

    def _count(self, more: Counts) -> None:
        self.state = replace(self.state, counts=self.state.counts + more)
