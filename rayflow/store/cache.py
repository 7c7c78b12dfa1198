"""The rows that lead to cached values. Every function works inside its caller's transaction.

A row belongs to the run whose files it names, and is purged with it.
"""

import hashlib
import json
from collections.abc import Collection

import sqlalchemy as sa

from rayflow.model.cache import Cached, CacheEntry
from rayflow.store import run_secrets, runs
from rayflow.store.tables import cache_entries

_MOST_FOUND = 64
_MOST_SECRETS = 1000
"""A run inherits secrets with a value. Where each run adds one, starting afresh keeps the set bounded."""


def find(connection: sa.Connection, scope: str, key: str) -> list[CacheEntry]:
    """The newest come first."""
    query = (
        sa.select(cache_entries.c.id, cache_entries.c.run_id, cache_entries.c.content)
        .where(cache_entries.c.key == _within(scope, key))
        .order_by(cache_entries.c.made_at.desc(), cache_entries.c.id.desc())
        .limit(_MOST_FOUND)
    )
    found = [
        CacheEntry(number, content, run_secrets.of(connection, run_id))
        for number, run_id, content in connection.execute(query).all()
    ]
    return [each for each in found if len(each.secrets) <= _MOST_SECRETS]


def add(
    connection: sa.Connection,
    run_id: str,
    scope: str,
    key: str,
    content: Cached,
    made_at: float,
    replaces: Collection[int],
) -> None:
    key, stored = _within(scope, key), run_secrets.encrypter(connection, run_id)(content)
    connection.execute(
        cache_entries.delete().where(cache_entries.c.key == key, cache_entries.c.id.in_(replaces))
    )
    connection.execute(
        cache_entries.insert(), {"run_id": run_id, "key": key, "made_at": made_at, "content": stored}
    )


def scope_of(root: runs.RunRow, app: str | None) -> str:
    """The runs that share values: a deployed app's, or else one user's runs of one workflow."""
    return json.dumps([app] if app else [root.user, root.name])


def _within(scope: str, key: str) -> str:
    return hashlib.blake2b(f"{scope} {key}".encode(), digest_size=20).hexdigest()
