"""Jobs of any kind. This is where an id or a row is sent to `run_views` or to `schedule_views`."""

from collections.abc import Sequence

import sqlalchemy as sa

from rayflow.model.ids import is_schedule
from rayflow.queries import run_views, schedule_views
from rayflow.queries.responses import JobView, RunSummary
from rayflow.store import runs, tables
from rayflow.store.store import Store


def describe(connection: sa.Connection, job_id: str) -> JobView:
    """A run with its actions, or a schedule with its slots."""
    if is_schedule(job_id):
        return schedule_views.describe(connection, job_id)
    return run_views.describe(connection, job_id)


def summary(store: Store, job_id: str) -> RunSummary:
    with store.database.read() as connection:
        return _summaries(connection, [runs.get(connection, job_id)])[0]


def listing(
    store: Store,
    *,
    statuses: Sequence[str] = (),
    name: str | None = None,
    parent_id: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[RunSummary]:
    """Runs and schedules, newest first."""
    table = tables.runs
    query = runs.ROWS.order_by(table.c.serial.desc()).limit(limit).offset(offset)
    if statuses:
        query = query.where(table.c.status.in_(statuses))
    if name is not None:
        query = query.where(table.c.name == name)
    if parent_id is not None:
        query = query.where(table.c.parent_id == parent_id)
    with store.database.read() as connection:
        return _summaries(connection, runs.select(connection, query))


def _summaries(connection: sa.Connection, rows: Sequence[runs.RunRow]) -> list[RunSummary]:
    of_runs = iter(run_views.summaries(connection, [row for row in rows if not is_schedule(row.id)]))
    return [schedule_views.as_run(connection, row) if is_schedule(row.id) else next(of_runs) for row in rows]
