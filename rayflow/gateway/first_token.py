"""A gateway's first token, which is valid for as long as a gateway that has it is running.

A pod's host name changes, so it cannot identify a gateway. Each gateway holds a lease on its first token,
and ends the first tokens that have no lease. A token that ended so is valid again once its gateway is back.
One that a user revoked is not.
"""

import itertools
import logging
import os
import secrets
import socket
import time
from typing import Any

import sqlalchemy as sa

from rayflow.files.syncing import SyncedFile
from rayflow.settings import Settings
from rayflow.store import audit, schedules, tokens
from rayflow.store.database import Database, clock
from rayflow.store.tables import tokens as table

_USER = "serve"
_log = logging.getLogger(__name__)


class FirstToken:
    def __init__(self, database: Database, settings: Settings) -> None:
        """Registers RAYFLOW_TOKEN, or else the token in the home folder, which is made if it is missing."""
        self._database, self._seconds = database, settings.lease
        self._origin = f"{socket.gethostname()}:{settings.home}"
        self._holder = f"{secrets.token_hex(8)} {self._origin}"
        self._is_released = False
        with database.write() as connection:
            schedules.lock(connection)
            self._digest = tokens.digest_of(self._register(connection, settings))
            self._take_lease(connection, is_starting=True)

    def renew(self) -> None:
        """Extends the lease. Call it a few times in each lease period."""
        with self._database.write() as connection:
            schedules.lock(connection)
            if not self._is_released:
                self._take_lease(connection)

    def release(self) -> None:
        """Gives up the lease. The token stays valid until a gateway with another token notices."""
        self._is_released = True
        with self._database.write() as connection:
            schedules.lock(connection)
            if (row := _row(connection, self._digest)).held_by:
                others = {holder: until for holder, until in row.held_by.items() if holder != self._holder}
                _set(connection, row, held_by=others)

    def _register(self, connection: sa.Connection, settings: Settings) -> str:
        path = settings.token_file
        token = settings.token or (path.read_text().strip() if path.is_file() else "")
        known = _row(connection, tokens.digest_of(token))
        if known and not _is_revoked(known):
            return token
        if known and settings.token:
            _log.warning("RAYFLOW_TOKEN was revoked; `rayflow token create` makes another")
            return token
        if known or not token:
            token = tokens.new()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with SyncedFile(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(f"{token}\n".encode())
        taken = set(connection.scalars(sa.select(table.c.name)))
        names = itertools.chain(["admin"], (f"admin-{number}" for number in itertools.count(2)))
        name = next(each for each in names if each not in taken)
        tokens.add(connection, name, token, role=tokens.Role.ADMIN, origin=self._origin, by=_USER)
        return token

    def _take_lease(self, connection: sa.Connection, *, is_starting: bool = False) -> None:
        now = connection.execute(sa.select(clock(connection))).scalar_one()
        is_wanted = table.c.revoked_at.is_(None) | (table.c.digest == self._digest)
        for row in connection.execute(table.select().where(table.c.origin.is_not(None), is_wanted)).all():
            holders = {
                holder: until
                for holder, until in (row.held_by or {}).items()
                # An earlier gateway of this host and home has likely crashed. If not, it renews its lease.
                if until > now and not (is_starting and holder.partition(" ")[2] == self._origin)
            }
            if row.digest != self._digest and not holders:
                _set(connection, row, held_by={}, revoked_at=time.time())
                audit.record(connection, _USER, "revoke-token", row.name)
                _log.info("The first token %s has ended, since no running gateway has it", row.name)
            elif row.digest == self._digest and not _is_revoked(row):
                _set(connection, row, held_by={**holders, self._holder: now + self._seconds}, revoked_at=None)
                if row.revoked_at is not None:
                    audit.record(connection, _USER, "restore-token", row.name)


def _is_revoked(row: Any) -> bool:
    """Whether a user revoked the token, which is final, as opposed to its lease ending."""
    return row.revoked_at is not None and row.held_by is None


def _row(connection: sa.Connection, digest: str) -> Any:
    return connection.execute(table.select().where(table.c.digest == digest)).first()


def _set(connection: sa.Connection, row: Any, **columns: Any) -> None:
    connection.execute(table.update().where(table.c.name == row.name).values(columns))
