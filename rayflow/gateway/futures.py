"""Awaits what another thread resolves, with one wake of the event loop for all that it resolves together.

`asyncio.wrap_future` writes to the loop's pipe for each future, and the two threads then swap the GIL.
"""

import asyncio
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")


async def result_of(future: Future[T]) -> T:
    """A cancelled wait cancels the future, unless its work has begun."""
    loop = asyncio.get_running_loop()
    waker, woken = _waker_of(loop), loop.create_future()
    future.add_done_callback(lambda _: waker.wake(woken))
    try:
        await woken
    except asyncio.CancelledError:
        future.cancel()
        raise
    return future.result()


class _Waker:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._due: deque[asyncio.Future[None]] = deque()
        self._is_scheduled = False

    def wake(self, waiter: asyncio.Future[None]) -> None:
        """From any thread."""
        self._due.append(waiter)
        if not self._is_scheduled:
            self._is_scheduled = True
            with suppress(RuntimeError):  # The loop has closed, so nobody waits.
                self._loop.call_soon_threadsafe(self._wake_all)

    def _wake_all(self) -> None:
        self._is_scheduled = False  # First, so that a waiter that is added from now on is not missed.
        while self._due:
            if not (waiter := self._due.popleft()).cancelled():
                waiter.set_result(None)


_waker_of = lru_cache(maxsize=1)(_Waker)
