"""A batch whose subtasks go to the user's function many at a time.

To the executors and the supervisor each call is one subtask. Its items' own outcomes are kept here.
"""

import asyncio
import inspect
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rayflow.actions.fanout.batch_state import TIMED_OUT, BatchState
from rayflow.actions.fanout.hooks import HookFailure
from rayflow.actions.fanout.subtask_executor import SubtaskExecutor, current
from rayflow.authoring.arguments import awaited
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.batch_calls import EveryItemFailsError, Splitter, check_length, describe_item
from rayflow.authoring.context import JobContext
from rayflow.authoring.copies import copy_of
from rayflow.authoring.processor import Processor, ProcessResult
from rayflow.authoring.rows import Indices, Rows, WrongResultError
from rayflow.model.batch import Batch
from rayflow.model.errors import InputError
from rayflow.model.fanout import MAX_TRACEBACK
from rayflow.model.units import format_duration


class Call(NamedTuple):
    """One that has ended. Its times are nanoseconds on the node's monotonic clock."""

    items: Indices
    """Their places in `CallState.given`."""
    start: int
    duration: int
    log: str | None
    outcome: Rows | list[Any] | HookFailure


class _Abandoned(Exception):
    """The items that have no outcome yet go back to the runner."""


@dataclass(kw_only=True)
class CallState(BatchState):
    """`positions` has every subtask, and an index elsewhere is that of a call."""

    batch: Batch
    timeout: float | None
    given: Rows | Sequence[Any]
    places: Indices
    """Where each item of `given` is in `positions`. The others have failed in an earlier map."""
    splitter: Splitter
    ended: deque[Call] = field(default_factory=deque)
    timed_out: deque[Indices] = field(default_factory=deque)
    refusal: str | None = None
    """Why the whole map must stop."""
    _failed: int = 0

    def calls(self) -> list[Indices]:
        starts = np.arange(0, len(self.positions), self.batch.call_size or 1)
        return np.split(np.arange(len(self.places)), np.searchsorted(self.places, starts[1:]))

    def positions_of(self, index: int) -> Indices:
        size = self.batch.call_size or 1
        return self.positions[index * size : (index + 1) * size]

    def id_of(self, index: int) -> int:
        return self.first_id + int(self.positions_of(index)[0])

    def has_subtask(self, index: int, subtask_id: int) -> bool:
        return subtask_id - self.first_id in self.positions_of(index)

    def place_of(self, index: int) -> int:
        raise InputError("map() works in process, and not in process_batch")

    def key_of(self, index: int) -> str:
        raise InputError(
            "process_batch has no key, since a retry may group its tasks otherwise; use their ids"
        )

    @property
    def failure_count(self) -> int:
        return self._failed

    def describe(self, item: int) -> str:
        return describe_item(self.given, item)

    def process_of(self, processor: Processor) -> Callable[[JobContext], ProcessResult]:
        return partial(self._run, getattr(processor, "_rayflow_call", None) or partial(_call_hook, processor))

    def _run(self, function: Callable[[JobContext, Any, Indices], Any], ctx: JobContext) -> ProcessResult:
        items, ctx.task, index = ctx.task, None, ctx._index
        last: list[Call] = []

        def call(part: Indices) -> BaseException | None:
            if self.refusal or index in self.stopped:
                raise _Abandoned
            error, start = None, time.monotonic_ns()
            self.progress.starts[index] = start / 1e9
            try:
                outcome = function(ctx, self.given, part)
            except WrongResultError:
                raise
            except BaseException as raised:
                outcome, error = [], raised
            last[:] = [Call(part, start, time.monotonic_ns() - start, self.logs.pop(index, None), outcome)]
            if self.timeout and last[0].duration > self.timeout * 1e9:
                self._on_timeout(last[0], index)
                raise _Abandoned
            if index in self.stopped:
                self.logs[index] = last[0].log or ""  # No record will have it, so it goes to the runner.
                raise _Abandoned
            if error is None:
                self.ended.append(last[0])
                self.result_bytes += _size_of(outcome)
            return error

        def fail(part: Indices, error: BaseException) -> None:
            self.ended.append(last[0]._replace(outcome=(failure := HookFailure.of(error))))
            if self.batch.last_try or failure.is_final:
                self._failed += len(part)

        try:
            if len(items) and not self.is_full:
                self.splitter.run(
                    items, call, fail, is_last_try=self.batch.last_try, tolerates=self._tolerates
                )
        except _Abandoned:
            pass
        except WrongResultError as error:
            self.refusal = f"{self.task_name} {error}"
        except EveryItemFailsError as error:
            self.refusal = str(error)
        return ProcessResult(True)

    def _tolerates(self, more: int) -> bool:
        return self._failed + more <= self.batch.tolerated

    def _on_timeout(self, call: Call, index: int) -> None:
        if len(call.items) > 1:
            self.timed_out.append(call.items)
            return
        stack = masked(self.stopped.get(index, ("", ""))[1])[-MAX_TRACEBACK:]
        failure = HookFailure(f"{TIMED_OUT} after {format_duration(self.timeout or 0)}", stack or None)
        self.ended.append(call._replace(outcome=failure))


def _size_of(outcome: Rows | list[Any]) -> int:
    if isinstance(outcome, Rows):
        return int(outcome.table.nbytes)
    results = (each.result for each in outcome if isinstance(each, ProcessResult))
    return sum(len(each) for each in results if isinstance(each, str | bytes))


def awaited_in_call(value: Any) -> Any:
    """A coroutine runs as its executor's, so that a stop can cancel it."""

    async def tracked(executor: SubtaskExecutor) -> Any:
        executor.coroutine = asyncio.current_task()
        try:
            return await value
        finally:
            executor.coroutine = None

    return awaited(tracked(executor) if inspect.iscoroutine(value) and (executor := current.get()) else value)


def _call_hook(processor: Processor, ctx: JobContext, given: Sequence[Any], items: Indices) -> list[Any]:
    returned = awaited_in_call(processor.process_batch(ctx, [copy_of(given[at]) for at in items.tolist()]))
    if not isinstance(returned, Iterable) or isinstance(returned, str):
        raise WrongResultError(f"returned {returned!r:.60} from process_batch, where a list is due")
    check_length(len(results := list(returned)), len(items))
    return results
