"""The audit trail of apps, tokens and retention. Changes to runs are recorded in `commands`."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from rayflow.store.tables import audit, commands


def record(connection: sa.Connection, user: str, verb: str, subject: str) -> None:
    connection.execute(audit.insert().values(user=user, verb=verb, subject=subject, created_at=time.time()))


def verb_before(connection: sa.Connection, subject: str, verb: str, prefixes: Sequence[str]) -> str | None:
    """The subject's last verb with one of these prefixes, before the latest `verb`. None if there is none."""
    of_subject = audit.c.subject == subject
    last_id = connection.scalar(sa.select(sa.func.max(audit.c.id)).where(of_subject, audit.c.verb == verb))
    earlier = sa.select(audit.c.verb).where(
        of_subject, audit.c.id < (last_id or 0), sa.or_(*map(audit.c.verb.startswith, prefixes))
    )
    found: str | None = connection.scalar(earlier.order_by(audit.c.id.desc()).limit(1))
    return found


def listing(connection: sa.Connection, *, subject: str | None, limit: int, offset: int) -> list[Any]:
    """Rows of `created_at`, `user`, `verb` and `subject`, newest first."""
    both = sa.union_all(
        sa.select(audit.c.created_at, audit.c.user, audit.c.verb, audit.c.subject),
        sa.select(commands.c.created_at, commands.c.user, commands.c.verb, commands.c.run_id),
    ).subquery()
    query = sa.select(both).order_by(both.c.created_at.desc()).limit(limit).offset(offset)
    return list(connection.execute(query if subject is None else query.where(both.c.subject == subject)))
