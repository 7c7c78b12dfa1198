"""Commands for a run's owner. A row survives a crash, and stays as the record of who asked for what."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from rayflow.store import run_secrets
from rayflow.store.tables import commands, runs


class Verb(StrEnum):
    KILL = "kill"
    SUSPEND = "suspend"
    RESUME = "resume"
    RERUN = "rerun"
    STOP_SUBTASK = "stop-subtask"
    STACK = "stack"
    CALLBACK = "callback"
    APPROVE = "approve"
    REJECT = "reject"
    # A schedule's. They take effect at once, and the row is only the record.
    CHANGE = "change"
    UPDATE = "update"
    BACKFILL = "backfill"
    IGNORE = "ignore"


@dataclass(frozen=True, slots=True)
class RunCommand:
    id: int
    run_id: str
    verb: str
    arguments: Mapping[str, Any]
    user: str
    created_at: float
    done: bool
    reply: Any


_ALL = sa.select(*(commands.c[name] for name in RunCommand.__slots__)).order_by(commands.c.id)
_PENDING = _ALL.where(commands.c.done == sa.false())
_FOR_OWNER = _PENDING.where(
    sa.exists().where(runs.c.id == commands.c.run_id, runs.c.owner == sa.bindparam("owner"))
)
_OF_RUNS = _PENDING.where(commands.c.run_id.in_(sa.bindparam("runs", expanding=True)))
_DISCARD = (
    commands.update()
    .where(commands.c.run_id == sa.bindparam("run"), commands.c.done == sa.false())
    .values(done=sa.true())
)


def add(
    connection: sa.Connection, run_id: str, verb: Verb, *, user: str, done: bool = False, **arguments: Any
) -> int:
    stored = run_secrets.encrypter(connection, run_id)(arguments)
    insert = commands.insert().values(
        run_id=run_id, verb=verb, arguments=stored, user=user, created_at=time.time(), done=done
    )
    return int(connection.execute(insert.returning(commands.c.id)).scalar_one())


def get(connection: sa.Connection, command_id: int) -> RunCommand:
    return RunCommand(*connection.execute(_ALL.where(commands.c.id == command_id)).one())


def history(connection: sa.Connection, run_id: str) -> list[RunCommand]:
    return [RunCommand(*row) for row in connection.execute(_ALL.where(commands.c.run_id == run_id))]


def pending(connection: sa.Connection, run_ids: Collection[str]) -> list[RunCommand]:
    return [RunCommand(*row) for row in connection.execute(_OF_RUNS, {"runs": list(run_ids)})]


def pending_for(connection: sa.Connection, owner: str) -> list[RunCommand]:
    return [RunCommand(*row) for row in connection.execute(_FOR_OWNER, {"owner": owner})]


def finish(connection: sa.Connection, command_id: int, reply: Any = None) -> None:
    connection.execute(commands.update().where(commands.c.id == command_id).values(done=True, reply=reply))


def discard_pending(connection: sa.Connection, run_id: str) -> None:
    """Drops commands that came too late for this run, so that they do not affect its rerun."""
    connection.execute(_DISCARD, {"run": run_id})
