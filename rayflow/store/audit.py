"""Who changed what: apps, tokens and retention here, and runs in `commands`."""

import time
from typing import Any

import sqlalchemy as sa

from rayflow.store.gateway_tables import audit
from rayflow.store.tables import commands


def note(connection: sa.Connection, user: str, verb: str, subject: str) -> None:
    connection.execute(audit.insert().values(user=user, verb=verb, subject=subject, created_at=time.time()))


def listing(connection: sa.Connection, *, subject: str | None, limit: int, offset: int) -> list[Any]:
    """Rows of `created_at`, `user`, `verb` and `subject`, newest first."""
    both = sa.union_all(
        sa.select(audit.c.created_at, audit.c.user, audit.c.verb, audit.c.subject),
        sa.select(commands.c.created_at, commands.c.user, commands.c.verb, commands.c.run_id),
    ).subquery()
    query = sa.select(both).order_by(both.c.created_at.desc()).limit(limit).offset(offset)
    return list(connection.execute(query if subject is None else query.where(both.c.subject == subject)))
