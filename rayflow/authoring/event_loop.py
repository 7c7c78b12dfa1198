"""The one event loop of a process, so that a client made in one async call works in the next.

It has no thread of its own. Whichever thread waits for a coroutine runs it, as `asyncio.run` would.
"""

import asyncio
import contextvars
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


class _SharedLoop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._changed = threading.Condition()
        self._is_running = False

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        tasks: list[asyncio.Task[T]] = []
        ended = threading.Event()

        def on_end(_: object) -> None:
            with self._changed:
                ended.set()
                self._changed.notify_all()
            self.loop.stop()

        def start() -> None:
            tasks.append(self.loop.create_task(coroutine))
            tasks[0].add_done_callback(on_end)

        self.loop.call_soon_threadsafe(start)
        try:
            self._run_until(ended)
        except BaseException:  # An interruption. The coroutine's `finally` blocks must still run.
            self.loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            self._run_until(ended)
            with suppress(asyncio.CancelledError):
                tasks[0].exception()
            raise
        return tasks[0].result()

    def _run_until(self, ended: threading.Event) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: ended.is_set() or not self._is_running)
                if ended.is_set():
                    return
                self._is_running = True
            try:
                self.loop.run_forever()
            finally:
                with self._changed:
                    self._is_running = False
                    self._changed.notify_all()


_shared = cache(_SharedLoop)
_creating = threading.Lock()
os.register_at_fork(after_in_child=_shared.cache_clear)


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    with _creating:
        shared = _shared()
    if (running := asyncio._get_running_loop()) is None:
        return shared.run(coroutine)
    # This thread's loop is a notebook's, or else the shared one, which is held up by this very call.
    elsewhere: Any = asyncio.run if running is shared.loop else shared.run
    with ThreadPoolExecutor(1) as pool:
        result: T = pool.submit(contextvars.copy_context().run, elsewhere, coroutine).result()
    return result
