"""What may be forgotten, and what is still in use."""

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
    """Those that ended before then and that nothing needs. What a parent started waits for that to go."""
    parent = runs.alias()
    of_a_slot = runs.c.id.endswith(JobKind.WORKFLOW.suffix) & runs.c.parent_id.endswith(
        JobKind.COORDINATOR.suffix
    )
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
    """Leaves any that was rerun since it was chosen."""
    delete = runs.delete().where(runs.c.id.in_(run_ids), runs.c.ended_at < before)
    return list(connection.scalars(delete.returning(runs.c.id)))


def drop_records(connection: sa.Connection, before: float) -> None:
    """An app keeps the version that serves, and the latest few whatever their age."""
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
    """From the stored text: a million specs are too many to build."""
    used: set[str] = set()
    for column in (specs.c.spec, app_versions.c.package):
        for text in connection.scalars(sa.select(sa.cast(column, sa.Text)).execution_options(yield_per=500)):
            used.update(_SNAPSHOT.findall(decrypted(connection, text)))
    return used
