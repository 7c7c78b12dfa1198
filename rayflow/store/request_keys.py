"""Idempotency keys: which run each one started."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from rayflow.store.gateway_tables import request_keys

Key = tuple[str, str]
"""An app's name, or nothing for an upload, and the caller's key."""

_FIND = sa.select(request_keys).where(
    request_keys.c.scope.in_(sa.bindparam("scopes", expanding=True)),
    request_keys.c.key.in_(sa.bindparam("keys", expanding=True)),
)


def find(connection: sa.Connection, keys: Collection[Key]) -> dict[Key, str]:
    wanted = {"scopes": list({scope for scope, _ in keys}), "keys": [key for _, key in keys]}
    rows = connection.execute(_FIND, wanted).all() if keys else []
    return {(scope, key): run_id for scope, key, run_id in rows if (scope, key) in keys}


def add(connection: sa.Connection, started: Mapping[Key, str]) -> None:
    if started:
        rows = [{"scope": scope, "key": key, "run_id": run_id} for (scope, key), run_id in started.items()]
        connection.execute(request_keys.insert(), rows)
