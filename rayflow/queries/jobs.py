"""Jobs of any kind. This is where an id or a row is sent to `run_views` or to `schedule_views`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.ids import JobKind, is_schedule
from rayflow.model.run import RunSpec
from rayflow.model.status import RunStatus
from rayflow.queries import run_views, schedule_views
from rayflow.queries.responses import JobView, RunSummary
from rayflow.store import runs
from rayflow.store.store import Store
from rayflow.store.tables import runs as table

IS_WORKFLOW = table.c.id.like(f"%{JobKind.WORKFLOW.suffix}")


@dataclass(frozen=True, slots=True)
class RunFilter:
    statuses: Sequence[str] = ()
    text: str = ""
    """A part of the name in any case, or the start of an id."""
    name: str | None = None
    user: str | None = None
    parent_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    before: int | None = None
    """A serial number. Unlike an offset, it names the same page however many runs are added."""

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        if self.statuses:
            yield table.c.status.in_(self.statuses)
        if text := self.text:
            yield table.c.name.icontains(text, autoescape=True) | table.c.id.startswith(text, autoescape=True)
        equal = {table.c.name: self.name, table.c.user: self.user, table.c.parent_id: self.parent_id}
        yield from (column == value for column, value in equal.items() if value is not None)
        if self.since:
            yield table.c.created_at >= self.since.timestamp()
        if self.until:
            yield table.c.created_at < self.until.timestamp()
        if self.before is not None:
            yield table.c.serial < self.before


def describe(connection: sa.Connection, job_id: str) -> JobView:
    """A run with its actions, or a schedule with its slots."""
    if is_schedule(job_id):
        return schedule_views.describe(connection, job_id)
    return run_views.describe(connection, job_id)


def row(store: Store, job_id: str) -> runs.RunRow:
    with store.database.read() as connection:
        return runs.get(connection, job_id)


def spec(store: Store, job_id: str) -> RunSpec:
    with store.database.read() as connection:
        return runs.spec_of(connection, job_id)


def rows(store: Store, job_ids: Collection[str]) -> list[runs.RunRow]:
    """The rows of those jobs that exist."""
    with store.database.read() as connection:
        return runs.get_all(connection, job_ids)


def summary(store: Store, job_id: str) -> RunSummary:
    with store.database.read() as connection:
        return _summaries(connection, [runs.get(connection, job_id)])[0]


def listing(store: Store, wanted: RunFilter, *, limit: int, offset: int) -> list[RunSummary]:
    """Runs and schedules, newest first."""
    query = runs.ROWS.where(*wanted.conditions()).order_by(table.c.serial.desc())
    with store.database.read() as connection:
        return _summaries(connection, runs.select(connection, query.limit(limit).offset(offset)))


def find_runs(store: Store, wanted: RunFilter, limit: int) -> list[dict[str, Any]]:
    """Workflow runs only, newest first, each with the `serial` that `RunFilter.before` takes."""
    for status in (each for each in wanted.statuses if each not in list(RunStatus)):
        raise InputError(f"{status!r} is not a run's status{did_you_mean(status.upper(), RunStatus)}")
    newest = table.c.serial.desc()
    query = sa.select(table.c.serial).where(IS_WORKFLOW, *wanted.conditions()).order_by(newest).limit(limit)
    with store.database.read() as connection:
        serials = connection.scalars(query).all()
        found = runs.select(connection, runs.ROWS.where(table.c.serial.in_(serials)).order_by(newest))
        views = run_views.summaries(connection, found)
    return [{**view, "serial": row.serial} for row, view in zip(found, views, strict=True)]


def _summaries(connection: sa.Connection, rows: Sequence[runs.RunRow]) -> list[RunSummary]:
    of_runs = iter(run_views.summaries(connection, [row for row in rows if not is_schedule(row.id)]))
    return [schedule_views.as_run(connection, row) if is_schedule(row.id) else next(of_runs) for row in rows]
