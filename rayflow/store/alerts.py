"""Tracked SLAs, and the outbox of alerts. Every function works inside its caller's transaction."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa

from rayflow.model.secret_masking import Masker
from rayflow.model.sla import AlertKind, Sla, is_webhook
from rayflow.model.units import format_time
from rayflow.store import run_secrets
from rayflow.store.database import upsert
from rayflow.store.status_changes import in_scope
from rayflow.store.tables import deliveries, slas

LINEAGE = "lineage service"
"""The contact and the route of OpenLineage events."""


@dataclass(frozen=True, slots=True)
class TrackedSla:
    """An SLA, with the start and end of the run, action or slot that it applies to."""

    run_id: str
    part: str
    scope: str
    name: str
    sla: Sla
    started_at: float | None = None
    ended_at: float | None = None
    succeeded: bool = False
    missed: tuple[AlertKind, ...] = ()
    check_at: float | None = None

    @property
    def subject(self) -> str:
        return f"{self.run_id}@{self.part}" if self.part else self.run_id


@dataclass(frozen=True, slots=True)
class Alert:
    kind: AlertKind
    subject: str
    name: str
    nominal_time: datetime
    run_id: str | None
    message: str


@dataclass(frozen=True, slots=True)
class Delivery:
    id: int
    run_id: str
    scope: str
    contact: str
    route: str
    alert: Mapping[str, Any] | None
    created_at: float
    attempts: int
    due_at: float | None
    error: str | None


def save_sla(connection: sa.Connection, tracked: TrackedSla) -> None:
    row = {name: getattr(tracked, name) for name in TrackedSla.__slots__}
    upsert(connection, slas, [{**row, "sla": run_secrets.encrypter(connection, tracked.run_id)(tracked.sla)}])


def slas_of(connection: sa.Connection, run_id: str, part: str | None = None) -> list[TrackedSla]:
    query = sa.select(slas).where(slas.c.run_id == run_id)
    rows = connection.execute(query if part is None else query.where(slas.c.part == part))
    return [TrackedSla(*row) for row in rows]


def latest_slas(connection: sa.Connection, run_id: str, limit: int, offset: int) -> list[TrackedSla]:
    by_number = (sa.func.length(slas.c.part).desc(), slas.c.part.desc())
    query = sa.select(slas).where(slas.c.run_id == run_id).order_by(*by_number)
    return [TrackedSla(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def slas_due(connection: sa.Connection, scope: str | None, now: float, limit: int) -> list[TrackedSla]:
    query = sa.select(slas).where(slas.c.check_at <= now).order_by(slas.c.check_at).limit(limit)
    return [TrackedSla(*row) for row in connection.execute(in_scope(query, slas, scope))]


def enqueue_alert(
    connection: sa.Connection, job_id: str, scope: str, contacts: Iterable[str], alert: Alert, now: float
) -> None:
    known = (run_secrets.of(connection, each) for each in {job_id, alert.run_id or job_id})
    masker = Masker(known=frozenset[str]().union(*known))
    body = {
        "kind": alert.kind.value,
        "subject": alert.subject,
        "name": masker.text(alert.name),
        "nominal_time": format_time(alert.nominal_time),
        "run_id": alert.run_id,
        "message": masker.text(alert.message),
        "at": format_time(datetime.fromtimestamp(now, UTC)),
    }
    for contact in contacts:
        enqueue_delivery(connection, job_id, scope, contact, body, now)


def enqueue_delivery(
    connection: sa.Connection,
    run_id: str,
    scope: str,
    contact: str,
    alert: Mapping[str, Any] | None,
    now: float,
) -> None:
    """Adds a masked alert to the outbox. With no `alert` it is one of Oozie's notifications."""
    route = urlsplit(contact).netloc.rpartition("@")[2] if is_webhook(contact) else "mail"
    route = LINEAGE if contact == LINEAGE else route
    encrypt = run_secrets.encrypter(connection, run_id)
    alert = run_secrets.masker(connection, run_id).value(alert)
    insert = deliveries.insert().values(run_id=run_id, scope=scope, route=route, attempts=0)
    connection.execute(
        insert.values(contact=encrypt(contact), alert=encrypt(alert), created_at=now, due_at=now)
    )


def sendable(scope: str | None) -> "sa.Select[*tuple[Any, ...]]":
    """A query for the deliveries that are due. It binds `now`, and the `busy` routes to leave out.

    A notification or an event waits for its job's earlier ones, so a start never arrives after the end.
    """
    earlier = deliveries.alias()
    has_earlier = sa.exists().where(
        earlier.c.run_id == deliveries.c.run_id,
        earlier.c.due_at.is_not(None),
        earlier.c.route == deliveries.c.route,
        _is_ordered(earlier),
        earlier.c.id < deliveries.c.id,
    )
    query = sa.select(deliveries).where(
        deliveries.c.due_at <= sa.bindparam("now"),
        deliveries.c.route.not_in(sa.bindparam("busy", expanding=True)),
        ~_is_ordered(deliveries) | ~has_earlier,
    )
    return in_scope(query, deliveries, scope).order_by(deliveries.c.due_at, deliveries.c.id)


def _is_ordered(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return table.c.alert.is_(None) | (table.c.route == LINEAGE)


def claim_deliveries(
    connection: sa.Connection, scope: str | None, busy: Collection[str], now: float, *, until: float
) -> list[Delivery]:
    """Claims one delivery for each route. Each is due again at `until`, unless an attempt is recorded."""
    rows = connection.execute(sendable(scope).limit(100), {"now": now, "busy": list(busy)})
    taken = {delivery.route: delivery for delivery in reversed([Delivery(*row) for row in rows])}
    claimed = deliveries.c.id.in_([delivery.id for delivery in taken.values()])
    connection.execute(deliveries.update().where(claimed).values(due_at=until))
    return list(taken.values())


def record_attempt(
    connection: sa.Connection, delivery: Delivery, error: str | None, retry_at: float | None
) -> None:
    error = error and run_secrets.masker(connection, delivery.run_id).text(error)
    outcome = {"attempts": delivery.attempts + 1, "error": error, "due_at": retry_at}
    connection.execute(deliveries.update().where(deliveries.c.id == delivery.id).values(outcome))
    if retry_at and (delivery.alert is None or delivery.route == LINEAGE):
        # Later notifications cannot overtake this one, so they need not be polled until its retry.
        behind = deliveries.update().where(
            deliveries.c.run_id == delivery.run_id,
            deliveries.c.due_at < retry_at,
            deliveries.c.route == delivery.route,
            _is_ordered(deliveries),
        )
        connection.execute(behind.values(due_at=retry_at))


def deliveries_of(connection: sa.Connection, run_id: str, limit: int, offset: int) -> list[Delivery]:
    query = sa.select(deliveries).where(deliveries.c.run_id == run_id).order_by(deliveries.c.id.desc())
    return [Delivery(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def delete_finished(connection: sa.Connection, before: float) -> None:
    connection.execute(slas.delete().where(slas.c.ended_at < before))
    old = sa.and_(deliveries.c.created_at < before, deliveries.c.due_at.is_(None))
    connection.execute(deliveries.delete().where(old))
