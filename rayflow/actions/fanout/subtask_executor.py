"""Calls `process` for each subtask of a batch, on one thread or several. The loop is the hottest path."""

import hashlib
import io
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TextIO

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.fanout.hooks import HookFailure, build, check_result
from rayflow.actions.fanout.progress_file import ProgressFile
from rayflow.actions.fanout.spool import PendingChildren, Spool, digest, place_of, unpickle
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.context import JobContext, Setting
from rayflow.authoring.items import each_item
from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult
from rayflow.model.errors import InputError

MAX_LOG = 8_000
_KEPT_SECONDS = 10.0
"""A worker is not told that a job is over, and must not hold its connections and memory for long."""


@dataclass(kw_only=True)
class BatchState(Setting):
    """A batch's subtasks and their outcomes, by index. Its executors and its supervisor share it."""

    payloads: pa.Table
    positions: npt.NDArray[np.intp]
    first_id: int
    result_limit: int
    progress: ProgressFile
    spool: Spool
    results: list[str | None]
    result_writer: Any = None
    """The `MapResultWriter` of a `step.map`, whose subtasks have values."""
    failures: dict[int, HookFailure] = field(default_factory=dict)
    children: dict[int, PendingChildren] = field(default_factory=dict)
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
        parts = f"{self.key}/{self.place_of(index)}/".encode() + digest(self._original_payloads[index])
        return hashlib.blake2b(parts, digest_size=16).hexdigest()

    @cached_property
    def _original_payloads(self) -> list[Any]:
        """A fresh copy, since a subtask may have changed its payload by the time it asks for its key."""
        return unpickle(self.payloads, self.positions)

    def is_killed(self, index: int) -> bool:
        return self.killed or index in self.stopped


class SubtaskExecutor:
    """One thread's processor. It serves batch after batch, so it opens or loads things only once."""

    def __init__(self, kind: type[Processor]) -> None:
        self._kind = kind
        self.processor: Processor | None = None
        self.ctx: Any = None
        """The `JobContext` of its current subtask, while it has a batch."""
        self.thread = 0

    def run(self, state: BatchState, queue: Iterator[tuple[int, Any]]) -> None:
        self.thread = threading.get_ident()
        process = self._build()
        starts, ends, results, now = (
            state.progress.starts,
            state.progress.ends,
            state.results,
            time.monotonic_ns,
        )
        new, short = JobContext.__new__, state.result_limit // 6  # No character takes more bytes than that.
        for index, task in queue:
            ctx = new(JobContext)
            ctx.task, ctx._setting, ctx._index = task, state, index
            self.ctx = ctx  # Only now that it is whole: the supervisor reads it from its own thread.
            starts[index] = now()
            try:
                returned = process(ctx)
            except BaseException as error:
                state.failures[index] = HookFailure.of(error)
            else:
                if type(returned) is ProcessResult and returned.succeeded is True:
                    result = returned.result
                    if type(result) is int and result.bit_length() < 64:
                        result = str(result)
                    if result is None or (type(result) is str and len(result) <= short):
                        results[index] = result
                        ends[index] = now()
                        continue
                _store_result(state, index, returned)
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
        state, index = ctx._setting, ctx._index
        if index not in state.children:
            state.children[index] = PendingChildren(state.id_of(index), state.place_of(index))
        labeller = None if type(self.processor).labels is MapJobProcessor.labels else self.processor.labels
        items = tasks if isinstance(tasks, range) else each_item(tasks)
        state.spool.add(state.children[index], items, name, labeller, lambda: ctx.killed)


def _store_result(state: BatchState, index: int, returned: Any) -> None:
    verdict = check_result(returned, "process", state.result_limit)
    if isinstance(verdict, HookFailure):
        state.failures[index] = verdict
    else:
        state.results[index] = verdict


class SubtaskOutput(io.TextIOBase):
    """Stands in for `sys.stdout`, and keeps what is printed with the subtask that printed it.

    A process has one, since a logging handler keeps the stream that it was made with.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self.log: TextIO = io.StringIO()
        self.batch: tuple[BatchState, list[SubtaskExecutor]] | None = None

    def write(self, text: str) -> int:
        if self.batch:
            state, executors = self.batch
            me = threading.get_ident()
            executor = (
                executors[0]
                if len(executors) == 1
                else next((each for each in executors if each.thread == me), None)
            )
            if executor and (ctx := executor.ctx):
                kept = state.logs.get(index := ctx._index, "") + text
                half, kept = MAX_LOG // 2, kept if len(kept) <= MAX_LOG else masked(kept)
                state.logs[index] = kept if len(kept) <= MAX_LOG else f"{kept[: half - 3]}\n…\n{kept[-half:]}"
                return len(text)
        return self.log.write(text)

    def close(self) -> None:
        """Does nothing, because other subtasks and later jobs write to this stream too."""

    def reconfigure(self, **_: Any) -> None:
        """Does nothing: callers ask for UTF-8 or no buffering, and the stream has both."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    @property
    def buffer(self) -> Any:
        return self.log.buffer


class ExecutorPool:
    """A job's executors in one worker, kept from batch to batch.

    Each always runs on the same thread, because a processor may hold what only that thread can use.
    """

    def __init__(self, kind: type[Processor]) -> None:
        self._kind = kind
        self._executors: list[SubtaskExecutor] = []
        self._threads: list[ThreadPoolExecutor] = []
        self.on_close: list[Callable[[], None]] = []

    def executors(self, count: int) -> list[SubtaskExecutor]:
        self._executors += [SubtaskExecutor(self._kind) for _ in range(count - len(self._executors))]
        self._threads += [
            ThreadPoolExecutor(1, "rayflow-subtasks") for _ in range(count - 1 - len(self._threads))
        ]
        return self._executors[:count]

    def run(self, count: int, state: BatchState, feed: Callable[[], Iterator[tuple[int, Any]]]) -> None:
        """The first executor runs on the calling thread."""
        first, *others = self.executors(count)
        running = [
            t.submit(executor.run, state, feed()) for executor, t in zip(others, self._threads, strict=False)
        ]
        first.run(state, feed())
        for future in running:
            future.result()

    def close(self) -> None:
        while self.on_close:
            self.on_close.pop()()
        for executor in self._executors:
            # It refers back to its executor, and would wait for the cycle collector.
            executor.processor = None
        for thread in self._threads:
            thread.shutdown(wait=False)


_idle: dict[Hashable, tuple[ExecutorPool, threading.Timer]] = {}


def acquire_pool(key: Hashable, kind: type[Processor]) -> ExecutorPool:
    if kept := _idle.pop(key, None):
        kept[1].cancel()
        return kept[0]
    return ExecutorPool(kind)


def release_pool(key: Hashable, pool: ExecutorPool) -> None:
    timer = threading.Timer(_KEPT_SECONDS, _close_idle, [key])
    timer.daemon = True
    _idle[key] = pool, timer
    timer.start()


def _close_idle(key: Hashable) -> None:
    if kept := _idle.pop(key, None):
        kept[0].close()
