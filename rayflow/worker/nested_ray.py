"""The Ray tasks and actors that users' code starts. They end with its attempt, and can have its CPU."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import ray

from rayflow.cluster import ray_internals

_LOOK_SECONDS = 0.01
_LEND_SECONDS = 0.1
_WAITING_MODULES = ("threading", "selectors", "ray")
_IN_RAY_GET = ("get_objects", "wait")


class NestedWork:
    """What one attempt has started, and has not seen end."""

    def __init__(self, never: Callable[[], Any], tell: Callable[[bool], None]) -> None:
        """`never` makes a ref that is pending until the task ends. `tell` hears whether tasks are open."""
        self._never, self._tell, self._pending = never, tell, None
        self._tasks: list[Any] = []
        self._actors: list[Any] = []
        self._lock = threading.Lock()
        self._lender: threading.Thread | None = None

    def add_task(self, returned: Any) -> None:
        ref = returned[0] if isinstance(returned, list) else returned
        if ref is not None:
            with self._lock:
                self._tasks.append(ref.completed() if isinstance(ref, ray.ObjectRefGenerator) else ref)
            self.expect_waits()

    def add_actor(self, actor_id: Any) -> None:
        self._actors.append(actor_id)
        self.expect_waits()

    def expect_waits(self) -> None:
        """From now until the block of `watching` ends, the task gives up its CPU whenever it waits."""
        with self._lock:
            if not self._lender:
                self._pending = self._never()
                self._lender = threading.Thread(target=self._lend_cpu, name="rayflow-lender", daemon=True)
                self._lender.start()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install()
        _current.append(self)
        try:
            yield
        finally:
            _current.remove(self)

    @property
    def is_empty(self) -> bool:
        return not (self._actors or self._unfinished())

    def end(self) -> None:
        """Returns when the tasks have stopped."""
        while self._actors:
            ray_internals.kill_actor(self._actors.pop())
        for ref in (running := self._unfinished()):
            with suppress(TypeError, ValueError):
                ray.cancel(ref, force=True)
        if running:
            ray.wait(running, num_returns=len(running), timeout=10, fetch_local=False)

    def _unfinished(self) -> list[Any]:
        """Also lets go of the others, whose values Ray could not free while they were held here."""
        with self._lock:
            if self._tasks:
                _, self._tasks = ray.wait(
                    self._tasks, num_returns=len(self._tasks), timeout=0, fetch_local=False
                )
            return list(self._tasks)

    def _lend_cpu(self) -> None:
        """Ray frees a task's CPU only while its main thread is in `ray.get` or `ray.wait`.

        Ray Data, futures and asyncio wait in other ways, so steps that used them would hold every CPU and
        wait for ever. Whenever the main thread stands in such a wait, a signal has it call `ray.wait` too.
        """
        main, was_at, had_tasks = threading.main_thread().ident or 0, None, False
        while self in _current:
            began = time.monotonic()
            has_tasks = bool(self._unfinished())
            time.sleep(max(_LOOK_SECONDS, 10 * (time.monotonic() - began)))
            if has_tasks != had_tasks:
                self._tell(had_tasks := has_tasks)
            frame = sys._current_frames()[main]
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            is_waiting = package in _WAITING_MODULES and (
                package != "ray" or frame.f_code.co_name not in _IN_RAY_GET
            )
            at = (id(frame.f_code), frame.f_lasti) if is_waiting else None
            if at and at == was_at:
                signal.pthread_kill(main, signal.SIGURG)
            was_at = at or (was_at if package == "ray" else None)
            del frame

    def wait_in_ray(self) -> None:
        """Returns early when a task ends, since that is when the main thread has something to do."""
        ray.wait([self._pending, *self._tasks[:100]], timeout=_LEND_SECONDS, fetch_local=False)


_current: list[NestedWork] = []
_unwatched: list[None] = []
_lending = threading.Lock()


@contextmanager
def unwatched() -> Iterator[None]:
    """What is started in this block belongs to no attempt, and so lasts as long as the worker."""
    _unwatched.append(None)
    try:
        yield
    finally:
        _unwatched.pop()


@cache
def _install() -> None:
    def on_task(refs: Any) -> None:
        for work in () if _unwatched else _current:
            work.add_task(refs)

    def on_actor(actor_id: Any) -> None:
        for work in () if _unwatched else _current:
            work.add_actor(actor_id)

    ray_internals.watch_submissions(on_task, on_actor)
    signal.signal(signal.SIGURG, _on_signal)


def _on_signal(*_: object) -> None:
    if _current and _lending.acquire(blocking=False):
        # Ray would swallow the exception by which that signal stops a step.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        try:
            _current[-1].wait_in_ray()
        finally:
            _lending.release()
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
