"""Turns the outcomes of a batch's subtasks into bit masks for the engine and rows for the ledger."""

import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.fanout import result_values
from rayflow.actions.fanout.attempt_news import AttemptNews
from rayflow.actions.fanout.batch_state import KILLED, STOPPED, TIMED_OUT, BatchState
from rayflow.actions.fanout.hooks import HookFailure
from rayflow.authoring.attempt_secrets import masked
from rayflow.model.batch import Batch, BatchProgress
from rayflow.model.fanout import MAX_TRACEBACK, FanOutJob, Pin
from rayflow.model.status import SubtaskStatus
from rayflow.model.units import format_duration
from rayflow.protocol.messages import BatchReport
from rayflow.store import ledger, open_attempts
from rayflow.store.arrow_io import MOMENT, numbers, texts, to_stream
from rayflow.store.payloads import mask_of

_LOOP_SECONDS = 5e-7
"""What a subtask costs outside its own start and end."""

Indices = npt.NDArray[np.intp]
_STATUSES = texts([SubtaskStatus.SUCCEEDED, SubtaskStatus.FAILED, SubtaskStatus.KILLED])
_SUCCEEDED, _FAILED, _KILLED, _TO_RETRY = range(4)


class BatchReporter:
    """Reports each subtask once. One thread at a time may call it, while the executors keep running."""

    def __init__(self, batch: Batch, job: FanOutJob, state: BatchState, here: Pin) -> None:
        self._batch, self._job, self._state, self._here = batch, job, state, here
        self._reported = np.zeros(len(state.results), np.bool_)
        self.returned: list[int] = []
        self._epoch = time.time_ns() - time.monotonic_ns()
        self._news = AttemptNews(state, self._epoch)

    def report(self) -> BatchReport:
        state = self._state
        starts, ends = state.progress.read()
        done = np.flatnonzero((ends > 0) & ~self._reported)
        self._reported[done] = True
        durations = np.maximum(ends - starts, 0)
        failures = self._failures(done, durations)
        codes = np.full(len(ends), _SUCCEEDED, np.int32)
        for index, failure in failures.items():
            is_killed = failure.error in (STOPPED, KILLED) and index in state.stopped
            is_final = self._batch.last_try or failure.is_final
            codes[index] = _KILLED if is_killed else _FAILED if is_final else _TO_RETRY
        children = {
            index: state.children.pop(index) for index in sorted(state.children.copy()) if ends[index]
        }
        positions, outcomes = state.positions[done], codes[done]
        succeeded, failed, killed, to_retry = (mask_of(positions[outcomes == code]) for code in range(4))
        returned, self.returned = self.returned, []
        running = np.flatnonzero((starts > 0) & (ends == 0))
        # Subtasks handed back behind a slow one may be slow too, and must not form one batch again.
        timed = time.monotonic_ns() - starts[running] if returned and len(running) else durations[done]
        progress = BatchProgress(
            succeeded,
            failed,
            killed,
            to_retry,
            returned=mask_of(state.positions[returned]),
            running={
                int(state.positions[index]): float(starts[index] + self._epoch) / 1e9 for index in running
            },
            children=state.spool.flush(
                pending for index, pending in children.items() if index not in failures
            ),
            seconds_each=max(float(timed.mean()), 0) / 1e9 + _LOOP_SECONDS if len(timed) else None,
            attempts=self._news.take(starts, ends),
        )
        progress = with_failures(progress, [(state.positions[[at]], each) for at, each in failures.items()])
        if state.is_root:
            if failures:
                print(failures[0].traceback or failures[0].error, file=sys.stderr)
            text = None if state.results[0] is None else str(state.results[0])
            return BatchReport(replace(progress, root_text=failures[0].error if failures else text))
        final = done
        if to_retry:
            final, positions, outcomes = (each[outcomes != _TO_RETRY] for each in (done, positions, outcomes))
        if not len(final):
            return BatchReport(progress)
        columns = {
            **self._texts(final, failures),
            "status": pa.DictionaryArray.from_arrays(numbers(outcomes), _STATUSES),
            "node": self._here.node,
            "host": self._here.host,
            "started_at": numbers((starts[final] + self._epoch) // 1000, MOMENT),
            "duration_us": numbers(durations[final] // 1000),
        }
        if state.result_writer:
            columns |= state.result_writer.columns(final.tolist(), failures)
        if state.shown:
            columns["task"] = texts([state.shown[index] for index in final.tolist()])
        rows = ledger.short_rows(self._batch.chunk, state.payloads, positions, state.task_attempt, columns)
        stream, segment = ledger.for_runner(rows, outcomes == _SUCCEEDED)
        return BatchReport(progress, stream, segment=segment)

    def _failures(self, done: Indices, durations: npt.NDArray[np.int64]) -> dict[int, HookFailure]:
        """A subtask that was told to stop counts as failed, whatever it returned."""
        state, timeout = self._state, self._job.options.timeout
        is_new = np.zeros(len(durations), np.bool_)
        is_new[done] = True
        failures = {index: state.failures.pop(index) for index in state.failures.copy() if is_new[index]}
        reasons = {index: reason for index, reason in state.stopped.copy().items() if is_new[index]}
        if timeout and not state.is_root:
            reasons = dict.fromkeys(done[durations[done] > timeout * 1e9].tolist(), (TIMED_OUT, "")) | reasons
        for index, (reason, stack) in reasons.items():
            after = f" after {format_duration(timeout or 0)}" if reason == TIMED_OUT else ""
            failures[index] = HookFailure(reason + after, masked(stack)[-MAX_TRACEBACK:] or None)
        return failures

    def _texts(self, final: Indices, failures: Mapping[int, HookFailure]) -> dict[str, pa.Array]:
        state = self._state
        is_one_stretch = final[-1] - final[0] == len(final) - 1
        if is_one_stretch and not (failures or state.logs or state.values):
            return result_values.columns(state.results[final[0] : final[-1] + 1], {})
        indices = final.tolist()
        failed = [failures.get(index) for index in indices]
        results = [f.result if f else state.results[i] for i, f in zip(indices, failed, strict=True)]
        entries = {at: state.values.pop(index) for at, index in enumerate(indices) if index in state.values}
        return {
            **result_values.columns(results, {at: each for at, each in entries.items() if not failed[at]}),
            "error": texts([each.error if each else None for each in failed]),
            "traceback": texts([each.traceback if each else None for each in failed]),
            "log": texts([(log := state.logs.pop(index, None)) and masked(log) for index in indices]),
        }


def with_failures(progress: BatchProgress, failures: Sequence[tuple[Indices, HookFailure]]) -> BatchProgress:
    """Adds what the engine needs to know of them. Each comes with its subtasks' positions."""
    delayed: dict[float, list[Indices]] = defaultdict(list)
    for positions, failure in failures:
        if failure.retry_after is not None:
            delayed[failure.retry_after].append(positions)
    own = (each for _, each in failures if progress.failed and not each.passed_on)
    return replace(
        progress,
        retry_after={d: mask_of(np.concatenate(each)) & progress.to_retry for d, each in delayed.items()},
        passed_on=sum(bool(failure.passed_on) for _, failure in failures),
        error=next((each.error for each in own), None),
    )


def forced_outcome_report(batch: Batch, payloads: pa.Table | None) -> BatchReport:
    """For subtasks that did not run here, because the engine has decided their outcome."""
    assert batch.history.verdict
    status, cause = batch.history.verdict
    is_killed = status is SubtaskStatus.KILLED
    progress = BatchProgress(failed=0 if is_killed else batch.mask, killed=batch.mask if is_killed else 0)
    if batch.chunk.depth == 0:
        return BatchReport(replace(progress, root_text=cause))
    pin = batch.chunk.pin
    columns = {"status": status, "error": cause, **({"node": pin.node, "host": pin.host} if pin else {})}
    rows = open_attempts.rows(
        batch.chunk, payloads, batch.mask, batch.history.attempts, columns, batch.cut_off
    )
    return BatchReport(progress, to_stream(rows))
