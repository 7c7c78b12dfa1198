"""Threads for slow work, kept apart by where it goes, so that a store which hangs delays only its own."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_WIDTH = 4


class Lanes:
    """Results come back to the one thread that calls `collect`, so its state needs no lock.

    The threads are daemons: unlike an executor's, one that is stuck does not keep the process alive.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._lock = threading.Lock()
        self._queues: dict[str, deque[Callable[[], None]]] = {}
        self._threads: Counter[str] = Counter()
        self._finished: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.outstanding = 0

    def submit(self, lane: str, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        def job() -> None:
            outcome: Future[T] = Future()
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            self._finished.put(lambda: then(outcome))
            self._wake()

        self.outstanding += 1
        with self._lock:
            self._queues.setdefault(lane, deque()).append(job)
            if self._threads[lane] < _WIDTH:
                self._threads[lane] += 1
                threading.Thread(
                    target=self._serve, args=(lane,), name=f"rayflow {lane}", daemon=True
                ).start()

    def collect(self) -> None:
        for _ in range(self._finished.qsize()):
            self.outstanding -= 1
            self._finished.get()()

    def _serve(self, lane: str) -> None:
        while True:
            with self._lock:
                if not self._queues[lane]:
                    self._threads[lane] -= 1
                    return
                job = self._queues[lane].popleft()
            job()
