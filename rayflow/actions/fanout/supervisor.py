"""Supervises a batch from a thread: sends reports, follows orders, hands work back and enforces timeouts."""

import asyncio
import faulthandler
import os
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout.batch_state import KILLED, STOPPED, TIMED_OUT, BatchState
from rayflow.actions.fanout.executor_pool import ExecutorPool
from rayflow.actions.fanout.hooks import call_kill_hook
from rayflow.actions.fanout.subtask_executor import SubtaskExecutor
from rayflow.authoring import references
from rayflow.authoring.context import JobContext
from rayflow.model.batch import Batch
from rayflow.model.fanout import REPORT_SECONDS, FanOutJob
from rayflow.protocol import messages
from rayflow.protocol.messages import BatchReport, Order

_TICK = 0.05
_HAND_BACK_AFTER = 2.0
"""Seconds after which a batch hands back what it has not started."""
_SLOW = 0.3
"""Once a subtask has run this long, the subtasks behind it are handed back."""
_LATE = 0.25
"""Under a rate limit, a batch that is this late hands back the rest: later times are other batches'."""
_FROZEN = 3.0
"""Seconds beyond a subtask's timeout and grace, after which a silent supervisor counts as frozen."""


@dataclass(frozen=True, slots=True)
class BatchChannel:
    """The batch's connection to its runner."""

    orders: SimpleQueue[Order | None]
    send: Callable[[object], Any]
    progress_file: Path
    send_log: Callable[[], None]


class Reporter(Protocol):
    returned: list[int]

    def report(self) -> BatchReport: ...


class BatchSupervisor:
    def __init__(
        self,
        ctx: ActionContext,
        job: FanOutJob,
        batch: Batch,
        state: BatchState,
        pool: ExecutorPool,
        executors: list[SubtaskExecutor],
        reporter: Reporter,
        channel: BatchChannel,
    ) -> None:
        self._ctx, self._state, self._pool, self._channel = ctx, state, pool, channel
        self._executors, self._reporter = executors, reporter
        self._most_failures = job.options.max_failures
        self._grace = ctx.action.policy.grace
        self._timeout = None if state.is_root else job.options.timeout
        self._interval, self._stretch = batch.interval, batch.stretch
        self._queue: Iterator[tuple[int, Any]] = iter(())
        self._began = 0.0
        self._closed = threading.Event()
        self._unwanted: set[int] = set()
        self._force_at: dict[int, float] = {}
        self._hooks: list[threading.Thread] = []

    def run(self, tasks: list[Any]) -> BatchReport:
        # Taking from a built-in iterator is atomic, so the executors and the supervisor need no lock.
        self._queue = enumerate(tasks)
        delay = self._channel.send(messages.AskStartDelay()) if self._interval else None
        self._began = time.monotonic() + (delay or 0)
        hand_back_at = self._began + _HAND_BACK_AFTER * self._stretch + len(tasks) * self._interval
        if self._timeout:
            self._channel.send(messages.BatchStarted())
        self._arm_watchdog()
        watcher = threading.Thread(target=self._watch, args=[hand_back_at], daemon=True)
        watcher.start()
        try:
            if self._pool.is_async:
                self._pool.run_async(len(self._executors), self._state, self._paced_async)
            else:
                feed = self._paced if self._interval else lambda: self._queue
                self._pool.run(len(self._executors), self._state, feed)
        finally:
            self._channel.orders.put(None)
            watcher.join()
            faulthandler.cancel_dump_traceback_later()
        for hook in self._hooks:
            hook.join(max(0, max(self._force_at.values()) - time.monotonic()))
        return replace(self._reporter.report(), is_last=True)

    def _paced(self) -> Iterator[tuple[int, Any]]:
        for index, task in self._queue:
            wait = self._began + index * self._interval - time.monotonic()
            if self._closed.wait(max(0, wait)) or (index and wait < -_LATE):
                return
            yield index, task

    async def _paced_async(self) -> AsyncIterator[tuple[int, Any]]:
        for index, task in self._queue:
            if self._interval:
                if index and self._began + index * self._interval - time.monotonic() < -_LATE:
                    return
                while (wait := self._began + index * self._interval - time.monotonic()) > 0:
                    await asyncio.sleep(min(wait, _TICK))
                    if self._closed.is_set():
                        return
            yield index, task

    def _watch(self, hand_back_at: float) -> None:
        reported_at = time.monotonic()
        try:
            while True:
                with suppress(Empty):
                    if (order := self._channel.orders.get(timeout=_TICK)) is None:
                        return
                    self._on_order(order)
                self._arm_watchdog()
                if (now := time.monotonic()) >= hand_back_at or self._ctx.stop.is_set() or self._is_held_up():
                    self._hand_back()
                self._enforce(now)
                if self._reporter.returned or self._is_report_due(now - reported_at):
                    self._channel.send(self._reporter.report())
                    reported_at = time.monotonic()
        except BaseException as error:
            try:
                self._ctx.say("".join(traceback.format_exception(error)))
            finally:  # A report was lost, so this batch must be accounted for as a dead worker's is.
                os._exit(1)

    def _is_report_due(self, silence: float) -> bool:
        """A batch of quick subtasks is about to end anyway, and nobody can watch one of those run."""
        if silence < (usual := REPORT_SECONDS * self._stretch):
            return False
        return silence >= 2 * usual or any(self._age(ctx) > _TICK for _, ctx in self._busy())

    def _arm_watchdog(self) -> None:
        """A subtask that hangs in C can keep this thread from running. faulthandler's timer needs no GIL."""
        if self._timeout:
            self._state.progress.heartbeat(limit := self._timeout + self._grace + _FROZEN)
            faulthandler.dump_traceback_later(limit, exit=True, file=2)

    def _is_held_up(self) -> bool:
        if self._most_failures and self._state.failure_count >= self._most_failures:
            return True
        slow = _SLOW * self._stretch
        return len(self._executors) == 1 and any(self._age(ctx) > slow for _, ctx in self._busy())

    def _hand_back(self) -> None:
        self._closed.set()
        self._reporter.returned += [index for index, _ in list(self._queue)]

    def _on_order(self, order: Order) -> None:
        match order:
            case messages.HandBack():
                self._hand_back()
            case messages.StopSubtask(subtask_id):
                self._unwanted.add(subtask_id)
                self._hand_back()  # If the subtask has not begun, the runner records its stop.
            case messages.ShowStack(subtask_id):
                executors = (e for e, ctx in self._busy() if self._state.has_subtask(ctx._index, subtask_id))
                self._channel.send(messages.SubtaskStack(subtask_id, next(map(_stack_of, executors), None)))

    def _enforce(self, now: float) -> None:
        for executor, ctx in self._busy():
            if ctx._index in self._force_at:
                if now >= self._force_at[ctx._index]:
                    self._force(executor, ctx)
            elif self._ctx.stop.is_set():
                self._stop(executor, ctx, KILLED)
            elif any(self._state.has_subtask(ctx._index, each) for each in self._unwanted):
                self._stop(executor, ctx, STOPPED)
            elif self._timeout and self._age(ctx) > self._timeout:
                self._stop(executor, ctx, TIMED_OUT)

    def _busy(self) -> list[tuple[SubtaskExecutor, JobContext]]:
        progress = self._state.progress
        begun = [(executor, ctx) for executor in self._executors if (ctx := executor.ctx)]
        return [
            (executor, ctx)
            for executor, ctx in begun
            if progress.starts[ctx._index] and not progress.ends[ctx._index]
        ]

    def _age(self, ctx: JobContext) -> float:
        return time.monotonic() - self._state.progress.starts[ctx._index]

    def _stop(self, executor: SubtaskExecutor, ctx: JobContext, reason: str) -> None:
        self._hand_back()  # First, so that the hook cannot meet the executor's next subtask.
        if self._state.progress.ends[ctx._index] or executor.processor is None:
            return
        self._state.stopped[ctx._index] = reason, _stack_of(executor)
        self._force_at[ctx._index] = time.monotonic() + self._grace
        self._hooks.append(
            threading.Thread(target=call_kill_hook, args=[executor.processor, ctx], daemon=True)
        )
        self._hooks[-1].start()
        if (coroutine := executor.coroutine) and executor.ctx is ctx:
            coroutine.get_loop().call_soon_threadsafe(lambda: executor.ctx is ctx and coroutine.cancel())

    def _force(self, executor: SubtaskExecutor, ctx: JobContext) -> None:
        """Exits the worker, since no thread can be killed alone. The progress file shows who was at fault."""
        self._channel.send(self._reporter.report())
        (reason, _), printed = self._state.stopped[ctx._index], self._state.logs.get(ctx._index, "")
        if printed and not printed.endswith("\n"):
            printed += "\n"
        self._ctx.say(
            f"{printed}Subtask {ctx.task_id} ({reason}) is ended by force at:\n{_stack_of(executor)}"
        )
        self._channel.send_log()
        self._arm_watchdog()
        os._exit(1)


def _stack_of(executor: SubtaskExecutor) -> str:
    frames: Iterable[traceback.FrameSummary]
    if coroutine := executor.coroutine:
        frames = traceback.StackSummary.extract(_awaiting(coroutine.get_coro()))
    else:
        frame, own_file = sys._current_frames().get(executor.thread), SubtaskExecutor.run.__code__.co_filename
        frames = dropwhile(
            lambda each: each.filename != own_file, traceback.extract_stack(frame) if frame else []
        )
    lines = traceback.format_list([each for each in frames if references.is_users(each)])
    return references.shorten_paths("".join(lines))


def _awaiting(coroutine: Any) -> Iterator[tuple[Any, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await
