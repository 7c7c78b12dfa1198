"""Who changed what: apps, tokens and retention here, and runs in `commands`."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from rayflow.store.tables import audit, commands


def record(connection: sa.Connection, user: str, verb: str, subject: str) -> None:
    connection.execute(audit.insert().values(user=user, verb=verb, subject=subject, created_at=time.time()))


def verb_before(connection: sa.Connection, subject: str, verb: str, beginnings: Sequence[str]) -> str | None:
    """The subject's last change before that one, of those whose verb begins so, if it is on record."""
    own = audit.c.subject == subject
    mark = connection.scalar(sa.select(sa.func.max(audit.c.id)).where(own, audit.c.verb == verb))
    earlier = sa.select(audit.c.verb).where(
        own, audit.c.id < (mark or 0), sa.or_(*map(audit.c.verb.startswith, beginnings))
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
