"""Tokens. Only a hash of each is stored, so one that is lost can be revoked but never shown."""

import hashlib
import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.store import audit, schedules
from rayflow.store.tables import tokens

_NAME = re.compile(r"\w[\w.@-]{0,99}")


class Role(StrEnum):
    ADMIN = "admin"
    READ = "read"
    TRIGGER = "trigger"


@dataclass(frozen=True, slots=True)
class Principal:
    """Who a token belongs to, and what they may do. The audit log shows `name` beside each change."""

    name: str
    role: Role
    app: str | None = None
    """The one app of a trigger-only token."""

    @property
    def may_read(self) -> bool:
        return self.role != Role.TRIGGER

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def may_trigger(self, app: str) -> bool:
        return self.is_admin or (self.role == Role.TRIGGER and self.app == app)


@dataclass(frozen=True, slots=True)
class TokenRow:
    name: str
    role: str
    app: str | None
    created_by: str
    created_at: float
    revoked_at: float | None


def digest_of(secret: str) -> str:
    """SHA-256. A token has 256 random bits, so it needs no slow password hash."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()


def check_name(name: str, of: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r:.120} cannot name {of}: use up to 100 letters, digits and . _ - @")
    return name


_ROWS = sa.select(*(tokens.c[name] for name in TokenRow.__slots__))
_LIVE = sa.select(tokens.c.name, tokens.c.role, tokens.c.app).where(tokens.c.revoked_at.is_(None))
_BY_DIGEST = _LIVE.where(tokens.c.digest == sa.bindparam("digest"))
_BY_NAMES = _LIVE.where(tokens.c.name.in_(sa.bindparam("names", expanding=True)))


def check(connection: sa.Connection, token: str) -> Principal | None:
    """The token's owner, or None if it is unknown or revoked."""
    row = connection.execute(_BY_DIGEST, {"digest": digest_of(token)}).first()
    return Principal(row.name, Role(row.role), row.app) if row else None


def still_valid(connection: sa.Connection, names: Collection[str]) -> set[str]:
    return set(connection.scalars(_BY_NAMES, {"names": list(names)}))


def create(connection: sa.Connection, name: str, role: str, app: str | None, *, user: str) -> str:
    """Makes a token and returns it. It cannot be read back later."""
    if role not in list(Role):
        raise InputError(f"the role is admin, read or trigger, not {role!r}")
    if (role == Role.TRIGGER) != (app is not None):
        raise InputError("a token has an app if its role is trigger, and only then")
    schedules.lock(connection)
    if _row(connection, check_name(name, "a token")):
        raise ConflictError(f"there is or was a token named {name}; choose another name")
    token = new()
    add(connection, name, token, role=role, app=None if app is None else check_name(app, "an app"), by=user)
    return token


def revoke(connection: sa.Connection, name: str, *, user: str) -> None:
    if not (row := _row(connection, name)):
        raise NotFoundError(f"there is no token named {name!r}")
    if row.revoked_at is None or row.held_by is not None:
        ended = {"revoked_at": row.revoked_at or time.time(), "held_by": None}
        connection.execute(tokens.update().where(tokens.c.name == name).values(ended))
        audit.record(connection, user, "revoke-token", name)


def get(connection: sa.Connection, name: str) -> TokenRow:
    return TokenRow(*connection.execute(_ROWS.where(tokens.c.name == name)).one())


def listing(connection: sa.Connection, *, limit: int, offset: int) -> list[TokenRow]:
    query = _ROWS.order_by(tokens.c.name).limit(limit).offset(offset)
    return [TokenRow(*row) for row in connection.execute(query)]


def new() -> str:
    return f"rf_{secrets.token_urlsafe(32)}"


def add(connection: sa.Connection, name: str, token: str, *, by: str, **columns: Any) -> None:
    row = {"name": name, "digest": digest_of(token), "created_by": by, "created_at": time.time()}
    connection.execute(tokens.insert(), row | columns)
    audit.record(connection, by, "create-token", name)


def _row(connection: sa.Connection, name: str) -> Any:
    return connection.execute(tokens.select().where(tokens.c.name == name)).first()
