"""Commands for one running subtask. Each is a row for the runner, and waits for the runner's reply."""

import time
from collections.abc import Callable
from typing import Any

from rayflow.control.run_control import has_owner
from rayflow.model.errors import ConflictError, InputError, RayflowError
from rayflow.model.status import ActionStatus
from rayflow.store import commands, run_secrets, runs
from rayflow.store.commands import Verb
from rayflow.store.store import Store

_REPLY_SECONDS = 15


def stop(
    store: Store, run_id: str, subtask: int, action: str | None, user: str, wake: Callable[[], None]
) -> None:
    if not _ask(store, run_id, Verb.STOP_SUBTASK, subtask, action, user, wake):
        raise ConflictError(f"subtask {subtask} of {run_id} has ended, or does not exist")


def stack(
    store: Store, run_id: str, subtask: int, action: str | None, user: str, wake: Callable[[], None]
) -> str:
    if (text := _ask(store, run_id, Verb.STACK, subtask, action, user, wake)) is None:
        raise ConflictError(f"subtask {subtask} of {run_id} is not running now")
    with store.database.read() as connection:
        return run_secrets.masker(connection, run_id).text(str(text))


def _ask(
    store: Store,
    run_id: str,
    verb: Verb,
    subtask: int,
    action: str | None,
    user: str,
    wake: Callable[[], None],
) -> Any:
    with store.database.write() as connection:
        row, records = runs.get(connection, run_id, lock=True), runs.records_of(connection, run_id)
        live = [r.name for r in records if r.status == ActionStatus.RUNNING and r.handed_to == "fan-out"]
        live = [name for name in live if action in (None, name)]
        if not live or not has_owner(connection, row):
            raise ConflictError(f"{run_id} has no fan-out that is running now")
        if len(live) > 1:
            raise InputError(f"{run_id} has several fan-outs running; name the action: {', '.join(live)}")
        number = commands.add(connection, run_id, verb, user=user, node=live[0], subtask=subtask)
    wake()
    deadline = time.monotonic() + _REPLY_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.02)
        with store.database.read() as connection:
            if (command := commands.get(connection, number)).done:
                return command.reply
    raise RayflowError(f"the runner of {run_id} did not answer within {_REPLY_SECONDS} s")
