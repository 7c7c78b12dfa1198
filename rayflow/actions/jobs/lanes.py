"""The loop that calls `process` for each subtask of a batch. Everything in it is paid a million times."""

import hashlib
import io
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.jobs.hooks import Failure, build, judge
from rayflow.actions.jobs.note import Note
from rayflow.actions.jobs.spool import Brood, Spool, digest, place_of
from rayflow.authoring.context import JobContext, Setting
from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult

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
    failures: dict[int, Failure] = field(default_factory=dict)
    broods: dict[int, Brood] = field(default_factory=dict)
    logs: dict[int, str] = field(default_factory=dict)
    stopped: dict[int, str] = field(default_factory=dict)
    """Why each subtask that was told to stop was."""

    def id_of(self, index: int) -> int:
        return self.first_id + int(self.positions[index])

    def place_of(self, index: int) -> int:
        return place_of(self.payloads, self.positions[index])

    def key_of(self, index: int, task: Any) -> str:
        if self.is_root:
            return self.key
        parts = f"{self.key}/{self.place_of(index)}/".encode() + digest(task)
        return hashlib.blake2b(parts, digest_size=16).hexdigest()

    def is_killed(self, index: int) -> bool:
        return self.killed or index in self.stopped


class Lane:
    """One thread's processor."""

    def __init__(self, kind: type[Processor], work: Work) -> None:
        self._work = work
        self._kind = kind
        self.processor: Processor | None = None
        self.ctx: JobContext | None = None
        """Of the subtask that it began last."""
        self.thread = 0

    def run(self, queue: Iterator[tuple[int, Any]]) -> None:
        self.thread = threading.get_ident()
        work = self._work
        process = self._build()
        starts, ends, results, now = work.note.starts, work.note.ends, work.results, time.time_ns
        new, short = JobContext.__new__, work.result_limit // 6  # No character takes more bytes than that.
        for index, task in queue:
            self.ctx = ctx = new(JobContext)
            ctx.task, ctx._setting, ctx._index = task, work, index
            starts[index] = now()
            try:
                returned = process(ctx)
            except BaseException as error:
                work.failures[index] = Failure.of(error)
            else:
                if type(returned) is ProcessResult and returned.succeeded is True:
                    result = returned.result
                    if result is None or (type(result) is str and len(result) <= short):
                        results[index] = result
                        ends[index] = now()
                        continue
                self._judge(index, returned)
            ends[index] = now()

    def _build(self) -> Any:
        try:
            self.processor = build(self._kind, self._map)
        except Exception as error:
            cause = error

            def fail(ctx: JobContext) -> None:
                raise cause.with_traceback(None)

            return fail
        return self.processor.process

    def _judge(self, index: int, returned: Any) -> None:
        verdict = judge(returned, "process", self._work.result_limit)
        if isinstance(verdict, Failure):
            self._work.failures[index] = verdict
        else:
            self._work.results[index] = verdict

    def _map(self, tasks: Iterable[Any], name: str) -> None:
        assert self.ctx and isinstance(self.processor, MapJobProcessor)
        work, index = self._work, self.ctx._index
        if index not in work.broods:
            work.broods[index] = Brood(work.id_of(index), work.place_of(index))
        has_labels = type(self.processor).labels is not MapJobProcessor.labels
        work.spool.add(work.broods[index], tasks, name, self.processor.labels if has_labels else None)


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
            if lane and lane.ctx:
                kept = work.logs.get(index := lane.ctx._index, "") + text
                half = MAX_LOG // 2
                work.logs[index] = kept if len(kept) <= MAX_LOG else f"{kept[: half - 3]}\n…\n{kept[-half:]}"
                return len(text)
        return self.log.write(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    @property
    def buffer(self) -> Any:
        return self.log.buffer
