"""Leases. A run's owner is a process with a row here, and its runs are orphans once that row is gone."""

import os
import secrets
import socket
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rayflow.store.database import Database, clock
from rayflow.store.tables import owners, runs


def register(connection: sa.Connection, seconds: float, *, is_runner: bool, owner: str | None = None) -> str:
    from rayflow.store import owner_processes

    owner = owner or secrets.token_hex(8)
    connection.execute(
        owners.insert().values(
            id=owner,
            machine=_pid_namespace(),
            pid=os.getpid(),
            born=owner_processes.own_start(),
            is_runner=is_runner,
            expires_at=clock(connection) + seconds,
        )
    )
    return owner


def renew(connection: sa.Connection, owner: str, seconds: float) -> bool:
    """Returns False if the lease was revoked. One that has only expired is renewed."""
    renewal = owners.update().where(owners.c.id == owner).values(expires_at=clock(connection) + seconds)
    return connection.execute(renewal).rowcount == 1


def unregister(connection: sa.Connection, owner: str) -> None:
    connection.execute(owners.delete().where(owners.c.id == owner))
    connection.execute(
        runs.update()
        .where(runs.c.ended_at.is_(None), runs.c.owner == owner)
        .values(owner=None, lost_by=owner)
    )


def living(connection: sa.Connection, *, only_runners: bool = False) -> set[str]:
    return {row.id for row in _all(connection) if (row.is_runner or not only_runners) and not _is_dead(row)}


def revoke_dead(database: Database) -> list[str]:
    """Frees the runs of every owner whose process is gone or whose lease ran out. Returns those owners."""
    with database.read() as connection:
        dead = [row for row in _all(connection) if _is_dead(row)]
        # An owner can still take a run between losing its row and finding that out.
        unlisted = sa.select(runs.c.owner).where(runs.c.ended_at.is_(None), runs.c.owner.is_not(None))
        revoked = list(connection.scalars(unlisted.except_(sa.select(owners.c.id))))
    for owner in revoked:
        with database.write() as connection:
            unregister(connection, owner)
    for row in dead:
        # First, because a runner that was paused in mid-commit holds SQLite's write lock.
        if row.is_runner and row.pid != os.getpid() and row.machine == _pid_namespace():
            from rayflow.store import owner_processes

            owner_processes.kill(row.pid, row.born)
        with database.write() as connection:
            unchanged = sa.select(owners.c.id).where(
                owners.c.id == row.id, owners.c.expires_at == row.expires_at
            )
            if connection.scalar(unchanged.with_for_update()):
                unregister(connection, row.id)
                revoked.append(row.id)
    return revoked


def _all(connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(
        connection.execute(sa.select(owners, (owners.c.expires_at < clock(connection)).label("expired")))
    )


def _is_dead(row: sa.Row[Any]) -> bool:
    if row.expired or row.machine != _pid_namespace():
        return bool(row.expired)
    from rayflow.store import owner_processes

    return not owner_processes.is_alive(row.pid, row.born)


def _pid_namespace() -> str:
    """Identifies where this process's pid is valid. Containers can share a host name, but not pids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}".strip()
