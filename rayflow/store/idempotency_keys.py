"""Idempotency keys, each with the request that first used it and the run that it started."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from rayflow.store.tables import request_keys

ScopedKey = tuple[str, str]
"""The triggered app's name, or "" for an upload, and the caller's key."""


class KeyUse(NamedTuple):
    run_id: str
    digest: str | None
    """The request's hash. None for a key that was stored before revision 0005."""


_FIND = sa.select(request_keys).where(
    request_keys.c.scope.in_(sa.bindparam("scopes", expanding=True)),
    request_keys.c.key.in_(sa.bindparam("keys", expanding=True)),
)


def find(connection: sa.Connection, keys: Collection[ScopedKey]) -> dict[ScopedKey, KeyUse]:
    wanted = {"scopes": list({scope for scope, _ in keys}), "keys": [key for _, key in keys]}
    rows = connection.execute(_FIND, wanted).all() if keys else []
    return {(scope, key): KeyUse(*use) for scope, key, *use in rows if (scope, key) in keys}


def add(connection: sa.Connection, uses: Mapping[ScopedKey, KeyUse]) -> None:
    if uses:
        rows = [{"scope": scope, "key": key, **use._asdict()} for (scope, key), use in uses.items()]
        connection.execute(request_keys.insert(), rows)
