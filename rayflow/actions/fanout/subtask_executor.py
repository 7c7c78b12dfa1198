"""Calls `process` for each subtask of a batch, on a thread or in a coroutine. This is the hottest path."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from rayflow.actions.fanout import result_values
from rayflow.actions.fanout.batch_state import BatchState
from rayflow.actions.fanout.hooks import HookFailure, check_result
from rayflow.actions.fanout.spool import PendingChildren
from rayflow.authoring.context import JobContext
from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult
from rayflow.model.errors import InputError

_LONGEST_INTEGER = 20
_SHORT_TEXT = 256
"""Results up to this length cannot fill a batch, so they are not counted."""

Process = Callable[[JobContext], Any]
current: ContextVar["SubtaskExecutor | None"] = ContextVar("rayflow_executor", default=None)


class SubtaskExecutor:
    """Runs one subtask at a time, batch after batch."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.processor: Processor | None = None
        self.ctx: Any = None
        """The `JobContext` of its current subtask, while it has a batch."""
        self.thread = 0
        self.coroutine: asyncio.Task[None] | None = None

    def run(self, state: BatchState, process: Process, queue: Iterator[tuple[int, Any]]) -> None:
        self.thread, token = threading.get_ident(), current.set(self)
        starts, ends, results = state.progress.starts, state.progress.ends, state.results
        now, new = time.monotonic, JobContext.__new__
        short = min(state.result_limit // 6, _SHORT_TEXT)  # No character takes more than six bytes.
        bits = 64 if state.result_limit >= _LONGEST_INTEGER else 0
        is_paced, ended = state.is_paced, now()
        for index, task in queue:
            ctx = new(JobContext)
            ctx.task, ctx._setting, ctx._index = task, state, index
            self.ctx = ctx  # Only now that it is whole: the supervisor reads it from its own thread.
            starts[index] = now() if is_paced else ended
            try:
                returned = process(ctx)
            except BaseException as error:
                state.failures[index] = HookFailure.of(error)
            else:
                if (
                    type(returned) is ProcessResult
                    and returned.succeeded is True
                    and (
                        (result := returned.result) is None
                        or (type(result) is int and result.bit_length() < bits)
                        or (type(result) is str and len(result) <= short)
                    )
                ):
                    results[index] = result
                    ends[index] = ended = now()
                    continue
                _store_result(state, index, returned)
            ends[index] = ended = now()
            if state.is_full:
                break
        self.ctx = None
        current.reset(token)

    async def run_async(
        self, state: BatchState, process: Process, queue: AsyncIterator[tuple[int, Any]]
    ) -> None:
        current.set(self)
        async for index, task in queue:
            ctx = JobContext.__new__(JobContext)
            ctx.task, ctx._setting, ctx._index = task, state, index
            # A task of its own, so that a late cancel cannot reach the next subtask.
            self.coroutine, self.ctx = asyncio.create_task(_awaited(state, process, ctx)), ctx
            await self.coroutine
            if state.is_full:
                break
        self.ctx = self.coroutine = None

    def map(self, tasks: Iterable[Any], name: str) -> None:
        if (ctx := self.ctx) is None:
            raise InputError("map() was called after process had returned")
        assert isinstance(self.processor, MapJobProcessor)
        state, index = ctx._setting, ctx._index
        if index not in state.children:
            state.children[index] = PendingChildren(state.id_of(index), state.place_of(index))
        labeller = None if type(self.processor).labels is MapJobProcessor.labels else self.processor.labels
        state.spool.add(state.children[index], tasks, name, labeller, lambda: ctx.killed)


async def _awaited(state: BatchState, process: Process, ctx: JobContext) -> None:
    state.progress.starts[index := ctx._index] = time.monotonic()
    try:
        _store_result(state, index, await process(ctx))
    except BaseException as error:
        state.failures[index] = HookFailure.of(error)
    state.progress.ends[index] = time.monotonic()


def _store_result(state: BatchState, index: int, returned: Any) -> None:
    verdict = check_result(returned, "process", state.result_limit)
    if isinstance(verdict, HookFailure):
        state.failures[index] = verdict
        state.result_bytes += len(verdict.result or "")
        return
    state.results[index] = verdict
    if entry := result_values.entry_of(returned.result, state.result_limit):
        state.values[index] = entry
    state.result_bytes += len(verdict or "") + len(entry or b"")
