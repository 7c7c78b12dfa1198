"""One batch on its worker: lanes run the subtasks, and a supervisor watches over them."""

import faulthandler
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TextIO, cast

import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.jobs import spool
from rayflow.actions.jobs.hooks import about_job, call_kill_hook
from rayflow.actions.jobs.lanes import Lane, SubtaskOutput, Work
from rayflow.actions.jobs.note import Note
from rayflow.actions.jobs.orders import HandBack, Order, Report, ShowStack, Stack, StopSubtask
from rayflow.actions.jobs.reports import KILLED, STOPPED, TIMED_OUT, Reporter, verdict_report
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import references
from rayflow.model.errors import InputError
from rayflow.model.fanout import Batch, Job
from rayflow.store import payloads
from rayflow.store.storage import Storage

_TICK = 0.05
_PATIENCE = 0.5
"""Seconds after which a batch shares out what it has not started, and between its reports."""
_OUTPUT = SubtaskOutput()


@dataclass(frozen=True, slots=True)
class Line:
    """The batch's connection to its runner."""

    orders: SimpleQueue[Order | None]
    send: Callable[[Report | Stack], object]
    note: Path


def run_batch(ctx: ActionContext, job: Job, batch: Batch, delay: float, line: Line) -> Report:
    """`delay` is the wait for its first turn under the rate limit.

    An `InputError` means that the code cannot run these subtasks at all, and that no batch would fare better.
    """
    table, positions = _chunk(ctx.around.storage, batch.chunk.key), payloads.positions_in(batch.mask)
    if batch.tally.verdict:
        return replace(verdict_report(batch, table, positions), is_last=True)

    def route(log: TextIO) -> TextIO:
        _OUTPUT.log = log
        return cast(TextIO, _OUTPUT)

    with running_users_code(ctx, route):
        try:
            kind = references.load(job.processor, ctx.app.folder)
            tasks = spool.unpickle(table, positions)
        except Exception as error:
            problem = references.describe(error)
            raise InputError(f"the '{batch.chunk.name}' subtasks do not fit this code: {problem}") from None
        work = Work(
            **about_job(ctx, job),
            task_name=batch.chunk.name,
            task_attempt=batch.tally.attempts + 1,
            is_root=batch.chunk.depth == 0,
            payloads=table,
            positions=positions,
            first_id=batch.chunk.first_id,
            result_limit=job.options.result_limit,
            note=Note(line.note, len(tasks)),
            spool=spool.Spool(ctx.around.storage, job.folder, batch.chunk.depth + 1),
            results=[None] * len(tasks),
        )
        lanes = [Lane(kind, work) for _ in range(batch.threads)]
        _OUTPUT.batch = None if work.is_root else (work, lanes)
        try:
            return _Supervisor(ctx, job, batch, work, lanes, line).run(tasks, delay)
        finally:
            _OUTPUT.batch = None


@lru_cache(maxsize=2)
def _chunk(storage: Storage, key: str) -> pa.Table:
    return payloads.read_chunk(storage, key)


class _Supervisor:
    def __init__(
        self, ctx: ActionContext, job: Job, batch: Batch, work: Work, lanes: list[Lane], line: Line
    ) -> None:
        self._ctx, self._work, self._lanes, self._line = ctx, work, lanes, line
        self._timeout = None if work.is_root else job.options.timeout
        self._interval = 1 / job.options.rate if job.options.rate and not work.is_root else 0.0
        self._reporter = Reporter(batch, job, work, ctx.around.here)
        self._queue: Iterator[tuple[int, Any]] = iter(())
        self._closed = threading.Event()
        self._force_at: dict[int, float] = {}
        self._hooks: list[threading.Thread] = []

    def run(self, tasks: list[Any], delay: float) -> Report:
        # Taking from a built-in iterator is atomic, so the lanes and the supervisor need no lock.
        self._queue = enumerate(tasks)
        began = time.monotonic() + delay
        patience = _PATIENCE * (1 if len(self._lanes) == 1 else 4) + len(tasks) * self._interval
        watcher = threading.Thread(target=self._watch, args=[began + patience], daemon=True)
        others = [threading.Thread(target=lane.run, args=[self._feed(began)]) for lane in self._lanes[1:]]
        for thread in (watcher, *others):
            thread.start()
        self._lanes[0].run(self._feed(began))
        for thread in others:
            thread.join()
        self._line.orders.put(None)
        for thread in (watcher, *self._hooks):
            thread.join()
        return replace(self._reporter.report(), is_last=True)

    def _feed(self, began: float) -> Iterator[tuple[int, Any]]:
        return self._paced(began) if self._interval else self._queue

    def _paced(self, began: float) -> Iterator[tuple[int, Any]]:
        for index, task in self._queue:
            if self._closed.wait(max(0, began + index * self._interval - time.monotonic())):
                return
            yield index, task

    def _watch(self, share_at: float) -> None:
        report_at = time.monotonic() + _PATIENCE
        try:
            while True:
                self._arm_last_resort()
                try:
                    if (order := self._line.orders.get(timeout=_TICK)) is None:
                        return
                    self._obey(order)
                except Empty:
                    pass
                now = time.monotonic()
                self._enforce(now)
                if now >= share_at:
                    self._hand_back()
                if now >= report_at:
                    self._line.send(self._reporter.report())
                    report_at = time.monotonic() + _PATIENCE
        except BaseException:
            # A report was lost, so this batch's subtasks must be accounted for as a dead worker's are.
            traceback.print_exc(file=_OUTPUT.log)
            os._exit(1)
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _arm_last_resort(self) -> None:
        """A subtask that hangs in C can keep this thread from running. That timer needs no interpreter."""
        if self._timeout:
            faulthandler.dump_traceback_later(
                self._timeout + self._ctx.action.policy.grace + 5, exit=True, file=2
            )

    def _hand_back(self) -> None:
        self._reporter.returned += [index for index, _ in list(self._queue)]

    def _obey(self, order: Order) -> None:
        match order:
            case HandBack():
                self._closed.set()
                self._hand_back()
            case StopSubtask(subtask_id):
                if lane := self._lane_of(subtask_id):
                    self._stop(lane, STOPPED)
                else:
                    self._hand_back()  # If it is among those, the runner sees to it.
            case ShowStack(subtask_id):
                lane = self._lane_of(subtask_id)
                frame = lane and sys._current_frames().get(lane.thread)
                self._line.send(Stack(subtask_id, _format_stack(frame) if frame else None))

    def _enforce(self, now: float) -> None:
        work = self._work
        if self._ctx.stop.is_set():
            self._obey(HandBack())
        for lane, index in self._busy():
            if self._ctx.stop.is_set():
                self._stop(lane, KILLED)
            elif self._timeout and time.time_ns() - work.note.starts[index] > self._timeout * 1e9:
                self._stop(lane, TIMED_OUT)
            if now >= self._force_at.get(index, now + 1):
                self._hand_back()
                self._line.send(self._reporter.report())
                os._exit(1)  # No thread can be ended alone. The note tells the runner who was at fault.

    def _busy(self) -> list[tuple[Lane, int]]:
        begun = ((lane, ctx._index) for lane in self._lanes if (ctx := lane.ctx))
        note = self._work.note
        return [(lane, index) for lane, index in begun if note.starts[index] and not note.ends[index]]

    def _lane_of(self, subtask_id: int) -> Lane | None:
        return next((lane for lane, index in self._busy() if self._work.id_of(index) == subtask_id), None)

    def _stop(self, lane: Lane, reason: str) -> None:
        ctx = lane.ctx
        if ctx is None or lane.processor is None or ctx._index in self._work.stopped:
            return
        self._work.stopped[ctx._index] = reason
        self._force_at[ctx._index] = time.monotonic() + self._ctx.action.policy.grace
        self._hooks.append(threading.Thread(target=call_kill_hook, args=[lane.processor, ctx], daemon=True))
        self._hooks[-1].start()


def _format_stack(frame: Any) -> str:
    frames = traceback.extract_stack(frame)
    below_lane = dropwhile(lambda each: each.filename != Lane.run.__code__.co_filename, frames)
    lines = traceback.format_list([each for each in below_lane if references.is_users(each)])
    return references.shorten_paths("".join(lines))
