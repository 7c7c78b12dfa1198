"""Kill, suspend and resume. Each commits a command for the run's owner, or acts at once if there is none."""

from dataclasses import replace

import sqlalchemy as sa

from rayflow.model.errors import ConflictError
from rayflow.model.status import RunStatus
from rayflow.store import commands, owners, run_writes, runs
from rayflow.store.commands import Verb


def kill(connection: sa.Connection, run_id: str, *, user: str) -> None:
    row = runs.get(connection, run_id, lock=True)
    if row.state.status == RunStatus.KILLED:
        return
    _check_unfinished(row, "killed")
    commands.add(connection, run_id, Verb.KILL, user=user)
    # While Ray starts, its owner is the process that submitted it, and there is nothing to wait for.
    if row.owner not in owners.living(connection, only_runners=True):
        run_writes.abort(connection, run_id, RunStatus.KILLED, f"killed by {user}")


def suspend(connection: sa.Connection, run_id: str, *, user: str) -> None:
    row = runs.get(connection, run_id, lock=True)
    _check_unfinished(row, "suspended")
    commands.add(connection, run_id, Verb.SUSPEND, user=user)
    if not has_owner(connection, row) and not row.state.verdict:
        run_writes.save_state(connection, run_id, replace(row.state, status=RunStatus.SUSPENDED))


def resume(connection: sa.Connection, run_id: str, *, user: str) -> runs.RunRow:
    """Also starts a run that was submitted to be held."""
    row = runs.get(connection, run_id, lock=True)
    if not row.state.status.ended:
        commands.add(connection, run_id, Verb.RESUME, user=user)
        if row.held and row.parent_id is None:
            run_writes.update(connection, run_id, held=False)
    return runs.get(connection, run_id)


def has_owner(connection: sa.Connection, row: runs.RunRow) -> bool:
    return row.owner in owners.living(connection)


def _check_unfinished(row: runs.RunRow, done: str) -> None:
    if row.state.status.ended:
        raise ConflictError(f"{row.id} cannot be {done}: it has ended {row.state.status}")
