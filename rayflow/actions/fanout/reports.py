"""Turns what became of a batch's subtasks into masks for the engine and rows for the ledger."""

import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.fanout.hooks import Failure
from rayflow.actions.fanout.subtask_executor import Work
from rayflow.authoring.attempt_secrets import masked
from rayflow.model.fanout import MAX_TRACEBACK, Batch, BatchProgress, FanOutJob, Pin
from rayflow.model.status import SubtaskStatus
from rayflow.model.units import format_duration
from rayflow.protocol.batch_messages import Report
from rayflow.store import ledger
from rayflow.store.arrow_io import MOMENT, numbers, take, texts, to_stream
from rayflow.store.payloads import mask_of

STOPPED = "stopped by a user"
KILLED = "stopped with its job"
TIMED_OUT = "timed out"

_LOOP_SECONDS = 5e-7
"""What a subtask costs outside its own start and end."""

Indices = npt.NDArray[np.intp]
_STATUSES = texts([SubtaskStatus.SUCCEEDED, SubtaskStatus.FAILED, SubtaskStatus.KILLED])
_SUCCEEDED, _FAILED, _KILLED, _TO_RETRY = range(4)


class Reporter:
    """Each subtask is in one report. Only one thread at a time calls it, while the lanes go on."""

    def __init__(self, batch: Batch, job: FanOutJob, work: Work, here: Pin) -> None:
        self._batch, self._job, self._work, self._here = batch, job, work, here
        self._reported = np.zeros(len(work.results), np.bool_)
        self.returned: list[int] = []

    def report(self) -> Report:
        work = self._work
        starts, ends = work.note.read()
        done = np.flatnonzero((ends > 0) & ~self._reported)
        self._reported[done] = True
        durations = np.maximum(ends - starts, 0)
        failures = self._failures(done, durations)
        codes = np.full(len(ends), _SUCCEEDED, np.int32)
        for index, failure in failures.items():
            is_killed = failure.error in (STOPPED, KILLED) and index in work.stopped
            is_final = self._batch.last_try or failure.is_final
            codes[index] = _KILLED if is_killed else _FAILED if is_final else _TO_RETRY
        broods = {index: work.broods.pop(index) for index in sorted(work.broods.copy()) if ends[index]}
        succeeded, failed, killed, to_retry = (
            mask_of(work.positions[done[codes[done] == c]]) for c in range(4)
        )
        returned, self.returned = self.returned, []
        running = np.flatnonzero((starts > 0) & (ends == 0))
        # What is handed back behind a slow subtask may be like it, and must not go out as one batch again.
        timed = time.time_ns() - starts[running] if returned and len(running) else durations[done]
        progress = BatchProgress(
            succeeded,
            failed,
            killed,
            to_retry,
            returned=mask_of(work.positions[returned]),
            running={int(work.positions[index]): float(starts[index] / 1e9) for index in running},
            children=work.spool.seal(brood for index, brood in broods.items() if index not in failures),
            seconds_each=max(float(timed.mean()), 0) / 1e9 + _LOOP_SECONDS if len(timed) else None,
        )
        if work.is_root:
            if failures:
                print(failures[0].traceback or failures[0].error, file=sys.stderr)
            return Report(replace(progress, root_text=failures[0].error if failures else work.results[0]))
        final = done[codes[done] != _TO_RETRY]
        if not len(final):
            return Report(progress)
        columns = {
            **self._texts(final, failures),
            "status": pa.DictionaryArray.from_arrays(numbers(codes[final]), _STATUSES),
            "node": self._here.node,
            "host": self._here.host,
            "started_at": numbers(starts[final] // 1000, MOMENT),
            "duration_us": numbers(durations[final] // 1000),
        }
        if work.takings:
            tasks = partial(take, work.payloads.select(["task"]), work.positions[final])
            columns |= work.takings.columns(final.tolist(), failures, tasks)
        rows = ledger.rows(
            self._batch.chunk, work.payloads, work.positions[final], work.task_attempt, columns
        )
        return Report(progress, to_stream(rows))

    def _failures(self, done: Indices, durations: npt.NDArray[np.int64]) -> dict[int, Failure]:
        """One that was told to stop has not done its work, whatever it says."""
        work, timeout = self._work, self._job.options.timeout
        is_new = np.zeros(len(durations), np.bool_)
        is_new[done] = True
        failures = {index: work.failures.pop(index) for index in work.failures.copy() if is_new[index]}
        reasons = {index: reason for index, reason in work.stopped.copy().items() if is_new[index]}
        if timeout and not work.is_root:
            reasons = dict.fromkeys(done[durations[done] > timeout * 1e9].tolist(), (TIMED_OUT, "")) | reasons
        for index, (reason, stack) in reasons.items():
            after = f" after {format_duration(timeout or 0)}" if reason == TIMED_OUT else ""
            failures[index] = Failure(reason + after, masked(stack)[-MAX_TRACEBACK:] or None)
        return failures

    def _texts(self, final: Indices, failures: Mapping[int, Failure]) -> dict[str, pa.Array | None]:
        work = self._work
        is_one_stretch = final[-1] - final[0] == len(final) - 1
        if is_one_stretch and not failures and not work.logs:
            return {"result": texts(work.results[final[0] : final[-1] + 1])}
        indices = final.tolist()
        failed = [failures.get(index) for index in indices]
        return {
            "result": texts(
                [f.result if f else work.results[i] for i, f in zip(indices, failed, strict=True)]
            ),
            "error": texts([each.error if each else None for each in failed]),
            "traceback": texts([each.traceback if each else None for each in failed]),
            "log": texts([(log := work.logs.pop(index, None)) and masked(log) for index in indices]),
        }


def verdict_report(batch: Batch, payloads: pa.Table, positions: Indices) -> Report:
    """For subtasks whose end was settled from outside."""
    assert batch.tally.verdict
    status, cause = batch.tally.verdict
    is_killed = status is SubtaskStatus.KILLED
    progress = BatchProgress(failed=0 if is_killed else batch.mask, killed=batch.mask if is_killed else 0)
    if batch.chunk.depth == 0:
        return Report(replace(progress, root_text=cause))
    pin = batch.chunk.pin
    columns = {"status": status, "error": cause, "node": pin and pin.node, "host": pin and pin.host}
    return Report(
        progress, to_stream(ledger.rows(batch.chunk, payloads, positions, batch.tally.attempts, columns))
    )
