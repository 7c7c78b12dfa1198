"""What a scheduler has to do now, found with one query that reads only the ends of indexes."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from rayflow.store import alerts, schedules
from rayflow.store.status_changes import in_scope
from rayflow.store.tables import changes, dataset_arrivals, dataset_links, notices, slas


@dataclass(frozen=True, slots=True)
class DueWork:
    wake_at: float | None
    """When the next schedule is due."""
    changes: bool
    slas: bool
    deliveries: bool
    last_notice: int
    arrivals: bool
    """Whether a schedule has yet to be woken for a dataset's new version."""
    watches_data: bool


class DueWorkQuery:
    def __init__(self, scope: str | None) -> None:
        wake_times = schedules.wake_times(scope)
        late = sa.select(slas.c.part).where(slas.c.check_at <= sa.bindparam("now"))
        self._query = sa.select(
            wake_times.with_only_columns(wake_times.selected_columns.wake_at).limit(1).scalar_subquery(),
            in_scope(sa.select(changes.c.id), changes, scope).exists(),
            in_scope(late, slas, scope).exists(),
            alerts.sendable(scope).order_by(None).exists(),
            sa.func.coalesce(sa.select(sa.func.max(notices.c.id)).scalar_subquery(), 0),
            # Only a deployed app is started by data, and only gateways run those.
            sa.false() if scope else sa.exists().where(dataset_arrivals.c.is_noticed == sa.false()),
            sa.false() if scope else sa.select(dataset_links.c.since).exists(),
        )

    def read(self, connection: sa.Connection, now: float, busy_routes: Collection[str]) -> DueWork:
        return DueWork(*connection.execute(self._query, {"now": now, "busy": list(busy_routes)}).one())


def due_schedules(connection: sa.Connection, scope: str | None, now: float, limit: int) -> list[str]:
    wake_times = schedules.wake_times(scope)
    return [
        row.id
        for row in connection.execute(
            wake_times.where(wake_times.selected_columns.wake_at <= now).limit(limit)
        )
    ]
