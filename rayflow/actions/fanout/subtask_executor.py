"""The loop that calls `process` for each subtask of a batch. Everything in it is paid a million times."""

import hashlib
import io
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TextIO

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.fanout.hooks import Failure, build, judge
from rayflow.actions.fanout.progress_file import Note
from rayflow.actions.fanout.spool import PendingChildren, Spool, digest, place_of, unpickle
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.context import JobContext, Setting
from rayflow.authoring.items import each_item
from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult
from rayflow.model.errors import InputError

MAX_LOG = 8_000


@dataclass(kw_only=True)
class Work(Setting):
    """A batch's subtasks and what has become of them, by index. Its lanes and its supervisor share it."""

    payloads: pa.Table
    positions: npt.NDArray[np.intp]
    first_id: int
    result_limit: int
    note: Note
    spool: Spool
    results: list[str | None]
    takings: Any = None
    """For `step.map`, whose subtasks have values: an `actions.steps.map_result_writer.MapResultWriter`."""
    failures: dict[int, Failure] = field(default_factory=dict)
    broods: dict[int, PendingChildren] = field(default_factory=dict)
    logs: dict[int, str] = field(default_factory=dict)
    stopped: dict[int, tuple[str, str]] = field(default_factory=dict)
    """For each subtask that was told to stop: why, and where it was in its code."""

    def id_of(self, index: int) -> int:
        return self.first_id + int(self.positions[index])

    def place_of(self, index: int) -> int:
        return place_of(self.payloads, self.positions[index])

    def key_of(self, index: int) -> str:
        if self.is_root:
            return self.key
        parts = f"{self.key}/{self.place_of(index)}/".encode() + digest(self._untouched[index])
        return hashlib.blake2b(parts, digest_size=16).hexdigest()

    @cached_property
    def _untouched(self) -> list[Any]:
        """The payloads once more, since a subtask may have changed its own by the time it asks its key."""
        return unpickle(self.payloads, self.positions)

    def is_killed(self, index: int) -> bool:
        return self.killed or index in self.stopped


class Lane:
    """One thread's processor. It serves batch after batch, so what it opens or loads is paid for once."""

    def __init__(self, kind: type[Processor]) -> None:
        self._kind = kind
        self.processor: Processor | None = None
        self.ctx: Any = None
        """The `JobContext` of the subtask that it began last, while it has a batch."""
        self.thread = 0

    def run(self, work: Work, queue: Iterator[tuple[int, Any]]) -> None:
        self.thread = threading.get_ident()
        process = self._build()
        starts, ends, results, now = work.note.starts, work.note.ends, work.results, time.time_ns
        new, short = JobContext.__new__, work.result_limit // 6  # No character takes more bytes than that.
        for index, task in queue:
            ctx = new(JobContext)
            ctx.task, ctx._setting, ctx._index = task, work, index
            self.ctx = ctx  # Only now that it is whole: the supervisor reads it from its own thread.
            starts[index] = now()
            try:
                returned = process(ctx)
            except BaseException as error:
                work.failures[index] = Failure.of(error)
            else:
                if type(returned) is ProcessResult and returned.succeeded is True:
                    result = returned.result
                    if type(result) is int and result.bit_length() < 64:
                        result = str(result)
                    if result is None or (type(result) is str and len(result) <= short):
                        results[index] = result
                        ends[index] = now()
                        continue
                _judge(work, index, returned)
            ends[index] = now()
        self.ctx = None

    def _build(self) -> Any:
        try:
            if self.processor is None:
                self.processor = build(self._kind, self._map)
        except Exception as error:
            cause = error

            def fail(ctx: JobContext) -> None:
                raise cause.with_traceback(None)

            return fail
        return self.processor.process

    def _map(self, tasks: Iterable[Any], name: str) -> None:
        if (ctx := self.ctx) is None:
            raise InputError("map() was called after process had returned")
        assert isinstance(self.processor, MapJobProcessor)
        work, index = ctx._setting, ctx._index
        if index not in work.broods:
            work.broods[index] = PendingChildren(work.id_of(index), work.place_of(index))
        labeller = None if type(self.processor).labels is MapJobProcessor.labels else self.processor.labels
        items = tasks if isinstance(tasks, range) else each_item(tasks)
        work.spool.add(work.broods[index], items, name, labeller, lambda: ctx.killed)


def _judge(work: Work, index: int, returned: Any) -> None:
    verdict = judge(returned, "process", work.result_limit)
    if isinstance(verdict, Failure):
        work.failures[index] = verdict
    else:
        work.results[index] = verdict


class SubtaskOutput(io.TextIOBase):
    """Stands in for `sys.stdout`, and files what is printed under the subtask that the thread is running.

    A process has one, since a logging handler keeps the stream that it was made with.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self.log: TextIO = io.StringIO()
        self.batch: tuple[Work, list[Lane]] | None = None

    def write(self, text: str) -> int:
        if self.batch:
            work, lanes = self.batch
            me = threading.get_ident()
            lane = lanes[0] if len(lanes) == 1 else next((each for each in lanes if each.thread == me), None)
            if lane and (ctx := lane.ctx):
                kept = work.logs.get(index := ctx._index, "") + text
                half, kept = MAX_LOG // 2, kept if len(kept) <= MAX_LOG else masked(kept)
                work.logs[index] = kept if len(kept) <= MAX_LOG else f"{kept[: half - 3]}\n…\n{kept[-half:]}"
                return len(text)
        return self.log.write(text)

    def close(self) -> None:
        """Other subtasks, and later jobs, write to it too."""

    def reconfigure(self, **_: Any) -> None:
        """It is UTF-8 and unbuffered already, which is what callers ask for."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    @property
    def buffer(self) -> Any:
        return self.log.buffer
