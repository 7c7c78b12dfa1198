"""Finds and deletes old rows, and finds what is still in use."""

import re
from collections.abc import Collection

import sqlalchemy as sa

from rayflow.model.ids import JobKind
from rayflow.store import schedules
from rayflow.store.column_types import decrypted
from rayflow.store.tables import app_versions, apps, audit, changes, deliveries, runs, slots, specs

VERSIONS_KEPT = 10

_SNAPSHOT = re.compile(r'"snapshot": "([0-9a-f]+)"')


def old_runs(connection: sa.Connection, before: float) -> list[str]:
    """The runs that ended before `before` and that nothing needs. A sub-workflow stays with its parent."""
    parent = runs.alias()
    is_workflow = runs.c.id.endswith(JobKind.WORKFLOW.suffix)
    of_a_slot = is_workflow & runs.c.parent_id.endswith(JobKind.COORDINATOR.suffix)
    recent_slots = sa.select(slots.c.run_id).where(
        slots.c.run_id.is_not(None), slots.c.ended_at.is_(None) | (slots.c.ended_at >= before)
    )
    query = sa.select(runs.c.id).where(
        runs.c.ended_at < before,
        of_a_slot | ~sa.exists().where(parent.c.id == runs.c.parent_id),
        runs.c.id.not_in(recent_slots),
        runs.c.id.not_in(sa.select(changes.c.run_id)),
        runs.c.id.not_in(sa.select(deliveries.c.run_id).where(deliveries.c.due_at.is_not(None))),
    )
    deployed = schedules.deployed(connection)
    return [each for each in connection.scalars(query.order_by(runs.c.serial)) if each not in deployed]


def drop_runs(connection: sa.Connection, run_ids: Collection[str], before: float) -> list[str]:
    """Deletes the runs, except any that has been rerun meanwhile. Returns the ids that were deleted."""
    delete = runs.delete().where(runs.c.id.in_(run_ids), runs.c.ended_at < before)
    return list(connection.scalars(delete.returning(runs.c.id)))


def drop_records(connection: sa.Connection, before: float) -> None:
    """Deletes old audit rows and app versions. An app keeps its serving version and its latest few."""
    later = app_versions.alias()
    highest = (
        sa.select(sa.func.max(later.c.number)).where(later.c.app == app_versions.c.app).scalar_subquery()
    )
    serves = sa.exists().where(apps.c.name == app_versions.c.app, apps.c.version == app_versions.c.number)
    is_old = (app_versions.c.created_at < before) & (app_versions.c.number <= highest - VERSIONS_KEPT)
    connection.execute(app_versions.delete().where(is_old, ~serves))
    connection.execute(audit.delete().where(audit.c.created_at < before))


def existing(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(runs.c.id).where(runs.c.id.in_(run_ids))))


def snapshots_in_use(connection: sa.Connection) -> set[str]:
    """Searches the stored JSON as text, since parsing a million specs would take too long."""
    used: set[str] = set()
    for column in (specs.c.spec, app_versions.c.package):
        for text in connection.scalars(sa.select(sa.cast(column, sa.Text)).execution_options(yield_per=500)):
            used.update(_SNAPSHOT.findall(decrypted(connection, text)))
    return used
