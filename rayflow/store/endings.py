"""The last write of a run."""

import time
from dataclasses import replace

import sqlalchemy as sa

from rayflow.model.run import RunState
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.store import commands, runs


def finish(connection: sa.Connection, run_id: str, state: RunState) -> None:
    runs.save_state(connection, run_id, state)
    runs.update(connection, run_id, waiting_for=None)
    commands.discard_pending(connection, run_id)


def cut_short(connection: sa.Connection, run_id: str, status: RunStatus, reason: str) -> None:
    """Ends a run, with its sub-workflows, when no state machine is driving it."""
    state, now = runs.get(connection, run_id, lock=True).state, time.time()
    if state.status.ended:
        return
    unfinished = [
        each for each in runs.records_of(connection, run_id) if each.reached and not each.status.ended
    ]
    for record in unfinished:
        if record.handed_to == "sub-workflow" and record.external_id:
            cut_short(connection, record.external_id, status, reason)
    stopped = (
        replace(record, status=ActionStatus.KILLED, ended_at=now, retry_at=None, handed_to=None)
        for record in unfinished
    )
    runs.save_records(connection, run_id, stopped)
    finish(connection, run_id, replace(state, status=status, verdict=status, error=reason, ended_at=now))
