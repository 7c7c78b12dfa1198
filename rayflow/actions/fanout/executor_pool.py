"""A job's executors in one worker, kept from batch to batch, so that each opens or loads things only once."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from rayflow.actions.fanout.batch_state import BatchState
from rayflow.actions.fanout.hooks import build, overrides
from rayflow.actions.fanout.subtask_executor import Process, SubtaskExecutor, current
from rayflow.actions.usercode import WORKERS_SETUPS
from rayflow.authoring import event_loop
from rayflow.authoring.arguments import awaited
from rayflow.authoring.context import JobContext
from rayflow.authoring.processor import Processor
from rayflow.model.errors import InputError

_KEPT_SECONDS = 10.0
"""A worker is not told that a job is over, and must not hold its connections and memory for long."""


class ExecutorPool:
    """Each thread has a processor of its own, since that may hold what only one thread can use.

    Coroutines share one.
    """

    def __init__(self, kind: type[Processor], *, is_async: bool) -> None:
        self._kind, self.is_async = kind, is_async
        self._executors: list[SubtaskExecutor] = []
        self._threads: list[ThreadPoolExecutor] = []
        self._build_error: Exception | None = None
        self._opened: dict[SubtaskExecutor, JobContext] = {}
        self.has_hooks = overrides(kind, "on_open") or overrides(kind, "on_close")
        self.on_close: list[Callable[[], None]] = []
        if self.has_hooks:
            WORKERS_SETUPS.add_cleanup(self.close)

    def open(self, count: int, ctx: JobContext) -> list[SubtaskExecutor]:
        """Builds and opens the processors of as many executors. Raises what `on_open` raises."""
        self._executors += [SubtaskExecutor(number) for number in range(len(self._executors), count)]
        owners = self._executors[: 1 if self.is_async else count]
        more = len(owners) - 1 - len(self._threads)
        self._threads += [ThreadPoolExecutor(1, "rayflow-subtasks") for _ in range(more)]
        self._build_error = None
        self._on_own_threads([e for e in owners if e not in self._opened], partial(self._open, ctx=ctx))
        for executor in self._executors[len(owners) : count]:
            executor.processor = owners[0].processor
        return self._executors[:count]

    def _open(self, executor: SubtaskExecutor, ctx: JobContext) -> None:
        try:
            processor = build(self._kind, _map_in_coroutine if self.is_async else executor.map)
        except Exception as error:
            self._build_error = error
            return
        awaited(processor.on_open(ctx))
        executor.processor, self._opened[executor] = processor, ctx

    def run(self, count: int, state: BatchState, feed: Callable[[], Iterator[tuple[int, Any]]]) -> None:
        self._on_own_threads(
            self._executors[:count], lambda each: each.run(state, self._process_of(each, state), feed())
        )

    def run_async(
        self, count: int, state: BatchState, feed: Callable[[], AsyncIterator[tuple[int, Any]]]
    ) -> None:
        async def run_all() -> None:
            executors = self._executors[:count]
            await asyncio.gather(*(e.run_async(state, self._process_of(e, state), feed()) for e in executors))

        event_loop.run(run_all())

    def _process_of(self, executor: SubtaskExecutor, state: BatchState) -> Process:
        def fail(ctx: JobContext) -> None:
            assert self._build_error
            raise self._build_error.with_traceback(None)

        return state.process_of(executor.processor) if executor.processor else fail

    def _on_own_threads(
        self, executors: list[SubtaskExecutor], work: Callable[[SubtaskExecutor], None]
    ) -> None:
        """The first executor's thread is the caller's."""
        threads = dict(zip(self._executors[1:], self._threads, strict=False))
        running = [threads[each].submit(work, each) for each in executors if each in threads]
        try:
            if executors and executors[0] not in threads:
                work(executors[0])
        finally:
            errors = [future.exception() for future in running]
        for error in filter(None, errors):
            raise error

    def close(self) -> None:
        opened, self._opened = self._opened, {}
        try:
            closing = [each for each in self._executors if each in opened and self.has_hooks]
            self._on_own_threads(closing, lambda e: awaited(e.processor and e.processor.on_close(opened[e])))
        finally:
            while self.on_close:
                self.on_close.pop()()
            for executor in self._executors:
                # It refers back to its executor, and would wait for the cycle collector.
                executor.processor = None
            for thread in self._threads:
                thread.shutdown(wait=False)


def _map_in_coroutine(tasks: Iterable[Any], name: str) -> None:
    if (executor := current.get()) is None:
        raise InputError("map() works in process, and not in a thread that it has started")
    executor.map(tasks, name)


_idle: dict[Hashable, tuple[ExecutorPool, threading.Timer]] = {}


def acquire(key: Hashable, kind: type[Processor], *, is_async: bool) -> ExecutorPool:
    if kept := _idle.pop(key, None):
        kept[1].cancel()
        return kept[0]
    return ExecutorPool(kind, is_async=is_async)


def release(key: Hashable, pool: ExecutorPool) -> None:
    """One with hooks to open and close is kept until the run ends."""
    timer = threading.Timer(_KEPT_SECONDS, _close_idle, [key])
    timer.daemon = True
    _idle[key] = pool, timer
    if not pool.has_hooks:
        timer.start()


def _close_idle(key: Hashable) -> None:
    if kept := _idle.pop(key, None):
        kept[0].close()
