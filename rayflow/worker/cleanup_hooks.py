"""Undoes a worker's setups when its run ends.

No task can be sent to one particular worker. So a thread asks the runner when it is time, and a signal has
the idle main thread do the work: what a setup has opened may be usable on that thread only.
"""

import io
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import ray

from rayflow.authoring.references import describe, users_traceback
from rayflow.protocol import messages

_SIGNAL = signal.SIGVTALRM


class CleanupHooks:
    def __init__(self) -> None:
        self._hooks: list[tuple[Callable[[], object], Path]] = []
        self._done = threading.Event()
        self._output, self._errors = io.StringIO(), list[str]()
        self._pin: Any = None

    def add(
        self,
        hooks: list[Callable[[], object]],
        ask: Callable[[object], Any],
        send: Callable[[object], Future[Any]],
    ) -> None:
        """Call it on the main thread. `ask` speaks for the task, and `send` for the worker."""
        self._hooks += ((hook, Path.cwd()) for hook in hooks)
        signal.signal(_SIGNAL, self._run_hooks)
        if not self._pin and (holder := ask(messages.HoldsCleanups())):
            self._pin = ray.put(None)  # Ray ends no idle worker that owns an object.
            threading.Thread(target=self._wait, args=[send, *holder], daemon=True).start()

    def _wait(self, send: Callable[[object], Future[Any]], run_id: str, holder: int) -> None:
        poll = messages.AskIfCleanupIsDue(run_id, holder)
        with suppress(ray.exceptions.RayError):  # The runner is gone, and this worker is about to go.
            while not send(poll).result():
                pass
            signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
            while not self._done.wait(1):
                send(poll).result()
            output = self._output.getvalue().encode(errors="backslashreplace").decode()
            send(messages.CleanupEnded(run_id, holder, output, next(iter(self._errors), None))).result()

    def _run_hooks(self, *_: object) -> None:
        with redirect_stdout(self._output), redirect_stderr(self._output):
            while self._hooks:
                hook, folder = self._hooks.pop()
                try:
                    with chdir(folder if folder.is_dir() else Path.cwd()):
                        hook()
                except BaseException as error:
                    print(users_traceback(error))
                    self._errors.append(describe(error))
        self._done.set()


OF_WORKER = CleanupHooks()
