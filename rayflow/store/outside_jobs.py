"""Callback URLs, and the outside jobs that wait for them. Only a hash of each URL's secret is stored."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rayflow.store import run_secrets
from rayflow.store.database import upsert
from rayflow.store.tables import gateways, outside_jobs

ROUTE = "/api/v1/callbacks"


@dataclass(frozen=True, slots=True)
class OutsideJobRow:
    run_id: str
    node: str
    run_number: int
    attempt: int
    job: dict[str, Any] | None
    """The job's handle and how to poll it. None until the attempt has started the job."""
    answer: dict[str, Any] | None
    """What the job sent to its callback URL."""


_ROWS = sa.select(*(outside_jobs.c[name] for name in OutsideJobRow.__slots__))


def register_gateway(connection: sa.Connection, url: str) -> None:
    """Records where callbacks go. The row stays when the gateway stops, since a job may outlast it."""
    upsert(connection, gateways, [{"url": url.rstrip("/"), "started_at": time.time()}])


def gateway_url(connection: sa.Connection) -> str | None:
    url: str | None = connection.scalar(
        sa.select(gateways.c.url).order_by(gateways.c.started_at.desc()).limit(1)
    )
    return url


def issue_callback_url(
    connection: sa.Connection, run_id: str, node: str, run_number: int, attempt: int
) -> str:
    """Returns a new URL, and voids the action's earlier ones. Empty if no gateway ever registered."""
    secret = secrets.token_urlsafe(32)
    row = {"run_id": run_id, "node": node, "run_number": run_number, "attempt": attempt}
    upsert(connection, outside_jobs, [{**row, "digest": _digest(secret), "job": None, "answer": None}])
    return f"{gateway}{ROUTE}/{secret}" if (gateway := gateway_url(connection)) else ""


def get(connection: sa.Connection, run_id: str, node: str) -> OutsideJobRow:
    return OutsideJobRow(*connection.execute(_ROWS.where(_of_action(run_id, node))).one())


def by_secret(connection: sa.Connection, secret: str) -> OutsideJobRow | None:
    row = connection.execute(_ROWS.where(outside_jobs.c.digest == _digest(secret))).first()
    return OutsideJobRow(*row) if row else None


def update(connection: sa.Connection, run_id: str, node: str, **columns: Any) -> None:
    encrypt = run_secrets.encrypter(connection, run_id)
    stored = {name: encrypt(value) for name, value in columns.items()}
    connection.execute(outside_jobs.update().where(_of_action(run_id, node)).values(**stored))


def _of_action(run_id: str, node: str) -> sa.ColumnElement[bool]:
    return (outside_jobs.c.run_id == run_id) & (outside_jobs.c.node == node)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
