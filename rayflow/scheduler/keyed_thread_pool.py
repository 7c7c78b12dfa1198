"""Threads for slow work, a few for each key, such as a host. A host that hangs delays only its own work."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_WIDTH = 4


class KeyedThreadPool:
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

    def submit(self, key: str, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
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
            self._queues.setdefault(key, deque()).append(job)
            if self._threads[key] < _WIDTH:
                self._threads[key] += 1
                threading.Thread(target=self._serve, args=(key,), name=f"rayflow {key}", daemon=True).start()

    def collect(self) -> None:
        for _ in range(self._finished.qsize()):
            self.outstanding -= 1
            self._finished.get()()

    def _serve(self, key: str) -> None:
        while True:
            with self._lock:
                if not self._queues[key]:
                    self._threads[key] -= 1
                    return
                job = self._queues[key].popleft()
            job()
