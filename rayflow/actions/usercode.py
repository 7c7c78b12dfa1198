"""Sets up a worker to run users' Python: its folder, its output, and its interruption by a stop."""

import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from rayflow.actions.context import ActionContext
from rayflow.authoring import data_uris, keys, nominal, setups
from rayflow.authoring.arguments import finished
from rayflow.authoring.references import describe, users_traceback
from rayflow.authoring.shadowed_modules import own_modules_first
from rayflow.model.errors import ActionError, InputError
from rayflow.model.fanout import MAX_ERROR
from rayflow.protocol.storage_relay import retry_while_disk_is_full
from rayflow.store.storage import FolderStorage, run_folder

_LOG_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")

under_way: list[ActionContext] = []
"""The attempt whose users' code is running. It is no context variable, so that its threads have it too."""

WORKERS_SETUPS = setups.Setups()
"""A worker serves one run, so these are that run's."""


class Stopped(BaseException):
    """Raised inside a function when its run is killed or its time is up. `except Exception` lets it by."""


@contextmanager
def running_users_code(
    ctx: ActionContext, route: Callable[[TextIO], TextIO] = lambda log: log
) -> Iterator[None]:
    """Changes to the run's working folder, and sends all output to the action's log.

    `route` can put something between `print` and that log.
    """
    with ExitStack() as undo:
        undo.enter_context(chdir(_working_folder(ctx)))
        undo.enter_context(ctx.runner.running_nested_work())
        undo.enter_context(own_modules_first(ctx.app.folder))
        zone = ctx.action.body.attributes.get("tz") if ctx.spec.workflow.is_traced else ctx.spec.zone
        undo.enter_context(nominal.in_worker(nominal.RunTime.of(ctx.spec.nominal_time, zone)))
        with Path(os.devnull).open() as nothing:  # A prompt would wait on the worker's own input for ever.
            os.dup2(nothing.fileno(), 0)
        for descriptor in (1, 2):  # For C extensions and child processes.
            saved = os.dup(descriptor)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, descriptor)
            os.dup2(ctx.log.fileno(), descriptor)
        # On the descriptor, so that a handler which keeps this stream writes to the next action's log too.
        raw = io.FileIO(1, "w", closefd=False)
        stream = route(io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True))
        undo.enter_context(redirect_stdout(stream))
        undo.enter_context(redirect_stderr(stream))
        root, handler = logging.getLogger(), logging.StreamHandler(stream)
        handler.setFormatter(_LOG_FORMAT)
        undo.callback(root.removeHandler, handler)
        root.addHandler(handler)
        if root.level > logging.INFO:
            root.setLevel(logging.INFO)
        data_uris.of_attempt.append(ctx.files)
        undo.callback(data_uris.of_attempt.pop)
        undo.callback(setups.in_use.reset, setups.in_use.set(WORKERS_SETUPS))
        undo.callback(_pass_on_cleanups, ctx)
        under_way.append(ctx)
        undo.callback(under_way.pop)
        yield
        ctx.runner.wait_for_child_run(None)  # As a script does at its exit.


def _pass_on_cleanups(ctx: ActionContext) -> None:
    if hooks := WORKERS_SETUPS.take_cleanups():
        ctx.runner.clean_up_at_end(hooks)


def _working_folder(ctx: ActionContext) -> Path:
    """The folder that the run was started from, or else one that its actions share until it is purged."""
    if ctx.spec.workdir and Path(ctx.spec.workdir).is_dir():
        return Path(ctx.spec.workdir)
    if not isinstance(storage := ctx.storage, FolderStorage):
        return ctx.scratch
    folder = storage.root / run_folder(ctx.run_id) / ".work"
    retry_while_disk_is_full(lambda: folder.mkdir(parents=True, exist_ok=True), ctx.runner.wait_for_room)
    return folder


@contextmanager
def interruptible(ctx: ActionContext) -> Iterator[None]:
    """A stop raises `Stopped` in the block, by a signal, which also ends a sleep or a blocking read."""

    def interrupt(*_: object) -> None:
        raise Stopped

    earlier = signal.signal(signal.SIGUSR2, interrupt)
    try:
        with ctx.stop.calling(
            lambda: signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)
        ):
            yield
    finally:
        signal.signal(signal.SIGUSR2, earlier)


def call(ctx: ActionContext, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs a function to its end. Its traceback goes to the log, and it fails with an `ActionError`."""
    try:
        with interruptible(ctx), keys.doing(ctx.key):
            return finished(function(*args, **kwargs))
    except Stopped:
        raise ActionError("KILLED", "stopped") from None
    except BaseException as error:
        raise failure_of(error) from None


def failure_of(error: BaseException) -> ActionError:
    """Prints the traceback. The error's code is the exception's class."""
    if not isinstance(error, InputError):
        print(users_traceback(error), file=sys.stderr)
    return ActionError(type(error).__name__, describe(error)[:MAX_ERROR])
