"""What a timekeeper has to do, in one query that reads only the ends of indexes."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from rayflow.store import alerts, schedules
from rayflow.store.status_changes import in_scope
from rayflow.store.tables import changes, notices, slas


@dataclass(frozen=True, slots=True)
class DueWork:
    wake_at: float | None
    """Of the schedule that is next."""
    changes: bool
    slas: bool
    deliveries: bool
    last_notice: int


class DueWorkQuery:
    def __init__(self, only: str | None) -> None:
        alarms = schedules.wake_times(only)
        late = sa.select(slas.c.part).where(slas.c.check_at <= sa.bindparam("now"))
        self._query = sa.select(
            alarms.with_only_columns(alarms.selected_columns.wake_at).limit(1).scalar_subquery(),
            in_scope(sa.select(changes.c.id), changes, only).exists(),
            in_scope(late, slas, only).exists(),
            alerts.sendable(only).order_by(None).exists(),
            sa.func.coalesce(sa.select(sa.func.max(notices.c.id)).scalar_subquery(), 0),
        )

    def read(self, connection: sa.Connection, now: float, busy_routes: Collection[str]) -> DueWork:
        return DueWork(*connection.execute(self._query, {"now": now, "busy": list(busy_routes)}).one())


def due_schedules(connection: sa.Connection, only: str | None, now: float, limit: int) -> list[str]:
    alarms = schedules.wake_times(only)
    return [
        row.id
        for row in connection.execute(alarms.where(alarms.selected_columns.wake_at <= now).limit(limit))
    ]
