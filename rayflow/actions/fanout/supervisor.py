"""Watches over a batch's lanes: it reports, shares out, takes orders, and stops what must be stopped."""

import faulthandler
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout.executor_pool import Crew
from rayflow.actions.fanout.hooks import call_kill_hook
from rayflow.actions.fanout.reports import KILLED, STOPPED, TIMED_OUT, Reporter
from rayflow.actions.fanout.subtask_executor import Lane, Work
from rayflow.authoring import references
from rayflow.authoring.context import JobContext
from rayflow.model.fanout import Batch, FanOutJob
from rayflow.protocol.batch_messages import (
    AskTurn,
    HandBack,
    Order,
    Report,
    ShowStack,
    Stack,
    StopSubtask,
)

_TICK = 0.05
_REPORT_SECONDS = 0.6
_PATIENCE = 1.0
"""Seconds after which a batch shares out what it has not started. With threads, it takes twice as long."""
_SLOW = 0.3
"""Nothing waits behind a subtask that has run this long."""
_LATE = 0.25
"""A turn under the rate limit that is missed by more has lapsed: other batches have those after it."""
_FROZEN = 3.0
"""Seconds beyond a subtask's timeout and grace, after which a silent supervisor counts as frozen."""


@dataclass(frozen=True, slots=True)
class Line:
    """The batch's connection to its runner."""

    orders: SimpleQueue[Order | None]
    send: Callable[[Report | Stack | AskTurn], Any]
    note: Path
    send_log: Callable[[], None]


class Supervisor:
    def __init__(
        self, ctx: ActionContext, job: FanOutJob, batch: Batch, work: Work, crew: Crew, line: Line
    ) -> None:
        self._ctx, self._work, self._crew, self._line = ctx, work, crew, line
        self._lanes = crew.lanes(batch.threads)
        self._grace = ctx.action.policy.grace
        self._timeout = None if work.is_root else job.options.timeout
        self._interval = 1 / job.options.rate if job.options.rate and not work.is_root else 0.0
        self._reporter = Reporter(batch, job, work, ctx.runner.here)
        self._queue: Iterator[tuple[int, Any]] = iter(())
        self._began = 0.0
        self._closed = threading.Event()
        self._unwanted: set[int] = set()
        self._force_at: dict[int, float] = {}
        self._hooks: list[threading.Thread] = []

    def run(self, tasks: list[Any]) -> Report:
        # Taking from a built-in iterator is atomic, so the lanes and the supervisor need no lock.
        self._queue = enumerate(tasks)
        delay = self._line.send(AskTurn()) if self._interval else None
        self._began = time.monotonic() + (delay or 0)
        share_at = self._began + _PATIENCE * min(2, len(self._lanes)) + len(tasks) * self._interval
        self._arm_last_resort()
        watcher = threading.Thread(target=self._watch, args=[share_at], daemon=True)
        watcher.start()
        try:
            self._crew.run(
                len(self._lanes), self._work, self._paced if self._interval else lambda: self._queue
            )
        finally:
            self._line.orders.put(None)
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

    def _watch(self, share_at: float) -> None:
        report_at = time.monotonic() + _REPORT_SECONDS
        try:
            while True:
                with suppress(Empty):
                    if (order := self._line.orders.get(timeout=_TICK)) is None:
                        return
                    self._obey(order)
                self._arm_last_resort()
                if (now := time.monotonic()) >= share_at or self._ctx.stop.is_set() or self._is_held_up():
                    self._hand_back()
                self._enforce(now)
                if now >= report_at or self._reporter.returned:
                    self._line.send(self._reporter.report())
                    report_at = time.monotonic() + _REPORT_SECONDS
        except BaseException as error:
            try:
                self._ctx.say("".join(traceback.format_exception(error)))
            finally:  # A report was lost, so this batch must be accounted for as a dead worker's is.
                os._exit(1)

    def _arm_last_resort(self) -> None:
        """A subtask that hangs in C can keep this thread from running. That timer needs no interpreter."""
        if self._timeout:
            self._work.note.beat(limit := self._timeout + self._grace + _FROZEN)
            faulthandler.dump_traceback_later(limit, exit=True, file=2)

    def _is_held_up(self) -> bool:
        return len(self._lanes) == 1 and any(self._age(ctx) > _SLOW for _, ctx in self._busy())

    def _hand_back(self) -> None:
        self._closed.set()
        self._reporter.returned += [index for index, _ in list(self._queue)]

    def _obey(self, order: Order) -> None:
        match order:
            case HandBack():
                self._hand_back()
            case StopSubtask(subtask_id):
                self._unwanted.add(subtask_id)
                self._hand_back()  # If it is among those, the runner sees to it.
            case ShowStack(subtask_id):
                lanes = (lane for lane, ctx in self._busy() if ctx.task_id == subtask_id)
                self._line.send(Stack(subtask_id, next(map(_stack_of, lanes), None)))

    def _enforce(self, now: float) -> None:
        for lane, ctx in self._busy():
            if ctx._index in self._force_at:
                if now >= self._force_at[ctx._index]:
                    self._force(lane, ctx)
            elif self._ctx.stop.is_set():
                self._stop(lane, ctx, KILLED)
            elif ctx.task_id in self._unwanted:
                self._stop(lane, ctx, STOPPED)
            elif self._timeout and self._age(ctx) > self._timeout:
                self._stop(lane, ctx, TIMED_OUT)

    def _busy(self) -> list[tuple[Lane, JobContext]]:
        note = self._work.note
        begun = [(lane, ctx) for lane in self._lanes if (ctx := lane.ctx)]
        return [(lane, ctx) for lane, ctx in begun if note.starts[ctx._index] and not note.ends[ctx._index]]

    def _age(self, ctx: JobContext) -> float:
        return (time.time_ns() - self._work.note.starts[ctx._index]) / 1e9

    def _stop(self, lane: Lane, ctx: JobContext, reason: str) -> None:
        self._hand_back()  # First, so that the hook cannot meet the lane's next subtask.
        if self._work.note.ends[ctx._index] or lane.processor is None:
            return
        self._work.stopped[ctx._index] = reason, _stack_of(lane)
        self._force_at[ctx._index] = time.monotonic() + self._grace
        self._hooks.append(threading.Thread(target=call_kill_hook, args=[lane.processor, ctx], daemon=True))
        self._hooks[-1].start()

    def _force(self, lane: Lane, ctx: JobContext) -> None:
        """No thread can be ended alone. The note tells the runner who was at fault."""
        self._line.send(self._reporter.report())
        (reason, _), printed = self._work.stopped[ctx._index], self._work.logs.get(ctx._index, "")
        self._ctx.say(f"{printed}Subtask {ctx.task_id} ({reason}) is ended by force at:\n{_stack_of(lane)}")
        self._line.send_log()
        self._arm_last_resort()
        os._exit(1)


def _stack_of(lane: Lane) -> str:
    frame = sys._current_frames().get(lane.thread)
    frames = traceback.extract_stack(frame) if frame else []
    below_lane = dropwhile(lambda each: each.filename != Lane.run.__code__.co_filename, frames)
    lines = traceback.format_list([each for each in below_lane if references.is_users(each)])
    return references.shorten_paths("".join(lines))
