"""Prometheus metrics of the store, read at each scrape, so that every gateway gives the same."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from rayflow.model.status import RunStatus
from rayflow.queries.jobs import IS_WORKFLOW
from rayflow.store import owners
from rayflow.store.tables import apps, deliveries, runs, schedules, slots
from rayflow.store.tables import owners as owner_rows

_COUNT = sa.func.count()


def gauge(name: str, text: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"rayflow_{name}", text, value)


def of_store(connection: sa.Connection) -> Iterator[GaugeMetricFamily]:
    def scalar(query: sa.Select[Any]) -> float:
        return float(connection.scalar(query) or 0)

    now = time.time()
    by_status = sa.select(runs.c.status, _COUNT).group_by(runs.c.status)
    counts = dict.fromkeys(map(str, RunStatus), 0)
    counts.update(connection.execute(by_status.where(IS_WORKFLOW)).all())
    yield _by_status("runs", "Workflow runs in the store.", counts.items())
    of_schedules = connection.execute(by_status.where(~IS_WORKFLOW))
    yield _by_status("schedules", "Coordinators and bundles.", of_schedules)
    live = sa.select(slots.c.status, _COUNT).where(slots.c.ended_at.is_(None)).group_by(slots.c.status)
    yield _by_status("slots", "Slots that have not ended.", connection.execute(live))

    queued = (runs.c.ended_at.is_(None), runs.c.owner.is_(None), runs.c.held == sa.false())
    yield gauge("queued_runs", "Runs that wait for a runner.", scalar(sa.select(_COUNT).where(*queued)))
    oldest = scalar(sa.select(sa.func.min(runs.c.created_at)).where(*queued, runs.c.number == 0)) or now
    yield gauge("queue_age_seconds", "The age of the oldest queued run.", max(now - oldest, 0))
    due = scalar(sa.select(sa.func.min(schedules.c.wake_at))) or now
    yield gauge("timekeeper_lag_seconds", "How far the most overdue schedule is behind.", max(now - due, 0))
    unsent = sa.select(_COUNT).where(deliveries.c.due_at.is_not(None))
    yield gauge("pending_alerts", "Alerts that are not delivered yet.", scalar(unsent))
    yield gauge("apps", "Deployed apps.", scalar(sa.select(_COUNT).where(apps.c.version > 0)))
    runners = sa.select(_COUNT).where(owner_rows.c.is_runner, owner_rows.c.id.in_(owners.living(connection)))
    yield gauge("runners", "Runners that hold a lease. With none, nothing runs.", scalar(runners))


def _by_status(name: str, text: str, counts: Iterable[Any]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"rayflow_{name}", text, labels=["status"])
    for status, count in counts:
        family.add_metric([status], count)
    return family
