"""A job's lanes in one worker, with their threads, kept from one batch to the next."""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rayflow.actions.fanout.subtask_executor import Lane, Work
from rayflow.authoring.processor import Processor

_KEPT_SECONDS = 10.0
"""A worker is not told that a job is over, and must not hold its connections and memory for long."""


class Crew:
    """A lane always runs on the same thread, because a processor may hold what only that thread can use."""

    def __init__(self, kind: type[Processor]) -> None:
        self._kind = kind
        self._lanes: list[Lane] = []
        self._threads: list[ThreadPoolExecutor] = []

    def lanes(self, count: int) -> list[Lane]:
        self._lanes += [Lane(self._kind) for _ in range(count - len(self._lanes))]
        self._threads += [
            ThreadPoolExecutor(1, "rayflow-lane") for _ in range(count - 1 - len(self._threads))
        ]
        return self._lanes[:count]

    def run(self, count: int, work: Work, feed: Callable[[], Iterator[tuple[int, Any]]]) -> None:
        """The first lane has the calling thread."""
        first, *others = self.lanes(count)
        running = [t.submit(lane.run, work, feed()) for lane, t in zip(others, self._threads, strict=False)]
        first.run(work, feed())
        for future in running:
            future.result()

    def dismiss(self) -> None:
        for lane in self._lanes:
            lane.processor = None  # It refers back to its lane, and would wait for the cycle collector.
        for thread in self._threads:
            thread.shutdown(wait=False)


_idle: dict[Hashable, tuple[Crew, threading.Timer]] = {}


def hire(key: Hashable, kind: type[Processor]) -> Crew:
    if kept := _idle.pop(key, None):
        kept[1].cancel()
        return kept[0]
    return Crew(kind)


def keep(key: Hashable, crew: Crew) -> None:
    timer = threading.Timer(_KEPT_SECONDS, _expire, [key])
    timer.daemon = True
    _idle[key] = crew, timer
    timer.start()


def _expire(key: Hashable) -> None:
    if kept := _idle.pop(key, None):
        kept[0].dismiss()
