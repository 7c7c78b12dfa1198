"""Named secrets. Every function works inside its caller's transaction."""

import time
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.named_secret import NamedSecret
from rayflow.store.column_types import encrypted
from rayflow.store.database import upsert
from rayflow.store.tables import named_secrets

_LISTED = sa.select(*(named_secrets.c[name] for name in ("name", "kind", "user", "updated_at")))


def save(connection: sa.Connection, secret: NamedSecret, *, user: str) -> None:
    row = {"name": secret.name, "kind": secret.kind, "user": user, "updated_at": time.time()}
    upsert(connection, named_secrets, [{**row, "secret": encrypted(connection)(secret)}])


def get(connection: sa.Connection, name: str) -> NamedSecret:
    found: NamedSecret | None = connection.scalar(
        sa.select(named_secrets.c.secret).where(named_secrets.c.name == name)
    )
    if found is None:
        raise _missing(connection, name)
    return found


def listing(connection: sa.Connection) -> list[dict[str, Any]]:
    """Lists the secrets without their values."""
    return [dict(row) for row in connection.execute(_LISTED.order_by(named_secrets.c.name)).mappings()]


def delete(connection: sa.Connection, name: str) -> None:
    if not connection.execute(named_secrets.delete().where(named_secrets.c.name == name)).rowcount:
        raise _missing(connection, name)


def encrypt_again(connection: sa.Connection) -> None:
    """Re-encrypts every secret with the newest key."""
    for secret in connection.scalars(sa.select(named_secrets.c.secret)).all():
        update = named_secrets.update().where(named_secrets.c.name == secret.name)
        connection.execute(update, {"secret": encrypted(connection)(secret)})


def _missing(connection: sa.Connection, name: str) -> NotFoundError:
    hint = did_you_mean(name, connection.scalars(sa.select(named_secrets.c.name)))
    return NotFoundError(
        f"there is no secret named '{name}'{hint or f'; `rayflow secret set {name}` makes it'}"
    )
