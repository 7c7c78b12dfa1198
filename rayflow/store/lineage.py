"""Queues a run's OpenLineage events in the outbox, in the transaction that starts or ends the run."""

import time

import sqlalchemy as sa

from rayflow.model.records import RunState
from rayflow.model.status import RunStatus
from rayflow.store import alerts
from rayflow.store.status_changes import Watch
from rayflow.store.tables import runs, watches

_ENDS = {RunStatus.SUCCEEDED: "COMPLETE", RunStatus.KILLED: "ABORT"}


def record(connection: sa.Connection, run_id: str, watch: Watch, state: RunState) -> None:
    """A run that ends before it has begun still has a START, as the standard asks."""
    due: list[tuple[str, float | None, str | None]] = []
    if not watch.lineage and (state.started_at or state.ended_at):
        due.append(("START", state.started_at or state.ended_at, None))
    if state.status.ended and watch.lineage in ("", "START"):
        due.append((_ENDS.get(state.status, "FAIL"), state.ended_at, state.error))
    if not due:
        return
    # A rerun may begin before these are sent, so what it changes is taken now.
    parent = runs.alias()
    rounds = sa.select(runs.c.number, parent.c.number).outerjoin(parent, parent.c.id == runs.c.parent_id)
    own, of_parent = connection.execute(rounds.where(runs.c.id == run_id)).one()
    for event, at, error in due:
        body = {"kind": "LINEAGE", "subject": run_id, "event": event, "at": at, "error": error}
        body |= {"round": own, "parent_round": of_parent}
        alerts.enqueue_delivery(connection, run_id, watch.scope, alerts.LINEAGE, body, time.time())
    connection.execute(watches.update().where(watches.c.run_id == run_id).values(lineage=due[-1][0]))
