"""A callback ends the one attempt that its URL was made for."""

from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import ConflictError, NotFoundError
from rayflow.model.status import ActionStatus
from rayflow.store import commands, outside_jobs, runs
from rayflow.store.commands import Verb


def answer(connection: sa.Connection, secret: str, succeeded: bool | None, result: Any) -> None:
    """Stores a callback's answer, even before the job's start has returned. None means still running."""
    if found := outside_jobs.by_secret(connection, secret):
        row = runs.get(connection, found.run_id, lock=True)
        found = outside_jobs.by_secret(connection, secret)  # Again, now that nobody else can change it.
    if not found:
        raise NotFoundError("no attempt has this callback URL")
    record = next((each for each in runs.records_of(connection, row.id) if each.name == found.node), None)
    if found.answer:
        raise ConflictError("this callback URL has been used")
    if not (
        record
        and (row.number, record.attempts, record.status)
        == (found.run_number, found.attempt, ActionStatus.RUNNING)
    ):
        raise ConflictError("the attempt that this callback URL was for has ended")
    if succeeded is not None:
        outside_jobs.update(connection, row.id, found.node, answer={"succeeded": succeeded, "result": result})
        commands.add(connection, row.id, Verb.CALLBACK, user="callback", node=found.node)
