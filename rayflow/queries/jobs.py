"""Jobs of any kind. This is where an id or a row is sent to `run_views` or to `schedule_views`."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rayflow.model.ids import JobKind, is_schedule
from rayflow.model.secret_masking import Masker
from rayflow.queries import run_views
from rayflow.queries.run_filter import RunFilter
from rayflow.store import param_index, past_rounds, runs
from rayflow.store.column_types import EncryptableText
from rayflow.store.store import Store
from rayflow.store.tables import run_secrets, specs
from rayflow.store.tables import runs as table

if TYPE_CHECKING:
    from rayflow.model.run import RunSpec
    from rayflow.queries.responses import JobView, ListedRun, RunSummary

IS_WORKFLOW = table.c.id.like(f"%{JobKind.WORKFLOW.suffix}")
_IDS_PER_QUERY = 500
_SPECS = (
    sa.select(table.c.id, sa.type_coerce(specs.c.spec, EncryptableText), run_secrets.c.secrets)
    .join_from(table, specs, specs.c.run_id == table.c.id)
    .outerjoin(run_secrets, run_secrets.c.root_id == table.c.root_id)
    .where(table.c.id.in_(sa.bindparam("ids", expanding=True)))
)


def _conditions(wanted: RunFilter) -> Iterator[sa.ColumnElement[bool]]:
    if statuses := wanted.statuses:
        has_status = table.c.status.in_(statuses)
        yield has_status | past_rounds.had_status(statuses) if wanted.any_round else has_status
    if text := wanted.text:
        yield sa.or_(
            table.c.name.icontains(text, autoescape=True),
            table.c.id.startswith(text, autoescape=True),
            table.c.serial == int(text) if text.isdecimal() and len(text) < 10 else sa.false(),
        )
    equal = {table.c.name: wanted.name, table.c.user: wanted.user, table.c.parent_id: wanted.parent_id}
    yield from (column == value for column, value in equal.items() if value is not None)
    if wanted.since:
        yield table.c.created_at >= wanted.since.timestamp()
    if wanted.until:
        yield table.c.created_at < wanted.until.timestamp()
    if wanted.before is not None:
        yield table.c.serial < wanted.before
    if wanted.ended_since is not None:
        yield table.c.ended_at >= wanted.ended_since
    if wanted.params:
        yield param_index.has(wanted.params)


def describe(connection: sa.Connection, job_id: str) -> JobView:
    """A run with its actions, or a schedule with its slots."""
    if is_schedule(job_id):
        from rayflow.queries import schedule_views  # It loads the coordinators' reader and engine.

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


def listing(store: Store, wanted: RunFilter, *, limit: int, offset: int) -> list[ListedRun]:
    """Runs and schedules, newest first."""
    query = runs.ROWS.where(*_conditions(wanted)).order_by(table.c.serial.desc())
    with store.database.read() as connection:
        views = _summaries(connection, runs.select(connection, query.limit(limit).offset(offset)))
        params = _shown_params(connection, [view["id"] for view in views])
    return [{**view, "params": params[view["id"]]} for view in views]


def _shown_params(connection: sa.Connection, job_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Reads only the parameters of each spec. Building each graph would take most of a listing's time."""
    shown = {}
    for at in range(0, len(job_ids), _IDS_PER_QUERY):
        for job_id, spec, secrets in connection.execute(_SPECS, {"ids": job_ids[at : at + _IDS_PER_QUERY]}):
            shown[job_id] = Masker(json.loads(spec)["params"], secrets or ()).params()
    return shown


def find_runs(store: Store, wanted: RunFilter, limit: int) -> list[dict[str, Any]]:
    """Workflow runs only, newest first, each with the `serial` that `RunFilter.before` takes."""
    newest = table.c.serial.desc()
    query = sa.select(table.c.serial).where(IS_WORKFLOW, *_conditions(wanted)).order_by(newest).limit(limit)
    with store.database.read() as connection:
        serials = connection.scalars(query).all()
        found = runs.select(connection, runs.ROWS.where(table.c.serial.in_(serials)).order_by(newest))
        views = run_views.summaries(connection, found)
    return [{**view, "serial": row.serial} for row, view in zip(found, views, strict=True)]


def _summaries(connection: sa.Connection, rows: Sequence[runs.RunRow]) -> list[RunSummary]:
    of_runs = iter(run_views.summaries(connection, [row for row in rows if not is_schedule(row.id)]))
    return [_as_run(connection, row) if is_schedule(row.id) else next(of_runs) for row in rows]


def _as_run(connection: sa.Connection, schedule: runs.RunRow) -> RunSummary:
    from rayflow.queries import schedule_views

    return schedule_views.as_run(connection, schedule)
