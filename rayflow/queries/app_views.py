"""Deployed apps and their versions, with secrets hidden."""

from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa

from rayflow.model.parameter import Parameter, shown_default
from rayflow.model.secret_detection import is_secret, secrets_of
from rayflow.model.secret_masking import Masker
from rayflow.model.units import format_epoch
from rayflow.oozie.apps import PATH_PROPERTIES
from rayflow.queries import run_views
from rayflow.queries.jobs import IS_WORKFLOW
from rayflow.queries.responses import RunSummary, VersionView
from rayflow.schedules import lifecycle
from rayflow.store import apps, runs, schedules
from rayflow.store.apps import Version
from rayflow.store.store import Store
from rayflow.store.tables import apps as app_table
from rayflow.store.tables import runs as table
from rayflow.store.tables import slots

_LOCAL = ("/", "file:")


def serving(store: Store, name: str) -> Version:
    with store.database.read() as connection:
        return apps.serving(connection, name)


def clock_of(store: Store, version: Version) -> str:
    """The zone of a nominal time that is given without an offset."""
    if version.manifest.kind != "coordinator":
        return version.manifest.clock
    with store.database.read() as connection:
        schedule_id = schedules.of_app(connection, version.app)
        return schedules.get(connection, schedule_id).clock if schedule_id else "UTC"


def describe(store: Store, name: str) -> VersionView:
    with store.database.read() as connection:
        version = apps.serving(connection, name)
        return view(connection, version, version.number)


def describe_serving(store: Store, version: Version) -> VersionView:
    with store.database.read() as connection:
        return view(connection, version, version.number)


def listing(store: Store, *, limit: int, offset: int) -> list[VersionView]:
    with store.database.read() as connection:
        found = apps.listing(connection, limit=limit, offset=offset)
        return [view(connection, each, each.number) for each in found]


def versions(store: Store, name: str, *, limit: int, offset: int) -> list[VersionView]:
    with store.database.read() as connection:
        number = apps.serving(connection, name).number
        found = apps.versions(connection, name, limit=limit, offset=offset)
        return [view(connection, each, number) for each in found]


def latest_versions(store: Store, name: str, limit: int) -> list[VersionView]:
    """The newest versions and the one that serves, which after a rollback may be older than them all."""
    found = versions(store, name, limit=limit, offset=0)
    return found if any(each["serving"] for each in found) else [*found, describe(store, name)]


def fields_of(version: Version) -> list[dict[str, Any]]:
    """What a trigger's form asks for. A value that the app was deployed with beats the code's default."""
    masker, declared = masker_of(version), {each.name: each for each in version.manifest.declared}
    deployed, fields = masker.params(), []
    for name in dict.fromkeys(version.manifest.parameters):
        field = declared.get(name, Parameter(name))
        if name in deployed:
            field = replace(field, required=False, default=shown_default(name, deployed[name]))
        default = field.default and masker.text(field.default)
        fields.append({**asdict(field), "default": default, "is_secret": is_secret(name)})
    return fields


def masker_of(version: Version) -> Masker:
    return Masker(version.package.params, secrets_of([version.package, version.choices]))


def view(connection: sa.Connection, version: Version, serving: int) -> VersionView:
    is_serving, masker = version.number == serving, masker_of(version)
    return {
        "name": version.app,
        "version": version.number,
        "serving": is_serving,
        "kind": version.manifest.kind,
        "target": masker.text(version.package.target),
        "snapshot": version.package.snapshot,
        "parameters": list(version.manifest.parameters),
        "params": _without_unpacked_path(masker.params(), version),
        "schedule_id": lifecycle.of_app(connection, version.app) if is_serving else None,
        "user": version.user,
        "created_at": format_epoch(version.created_at),
    }


def _without_unpacked_path(params: dict[str, Any], version: Version) -> dict[str, Any]:
    """An upload with no URI was read in a temporary folder, which its runs never see."""
    return {
        name: value
        for name, value in params.items()
        if version.package.uri or name not in PATH_PROPERTIES.values() or not str(value).startswith(_LOCAL)
    }


def find(store: Store, text: str, limit: int, offset: int) -> list[dict[str, Any]]:
    """Apps with `text` in their name, each with the ids and statuses of its latest runs, oldest first."""
    is_deployed = app_table.c.version > 0
    query = sa.select(app_table.c.name).where(is_deployed, app_table.c.name.icontains(text, autoescape=True))
    found = []
    with store.database.read() as connection:
        for name in connection.scalars(query.order_by(app_table.c.name).limit(limit).offset(offset)).all():
            version = apps.serving(connection, name)
            latest = [(row.id, row.state.status) for row in _latest_runs(connection, version, 12)]
            found.append(
                {
                    "name": name,
                    "version": version.number,
                    "kind": version.manifest.kind,
                    "user": version.user,
                    "created_at": version.created_at,
                    "schedule_id": lifecycle.of_app(connection, name),
                    "runs": latest[::-1],
                }
            )
    return found


def latest_runs(store: Store, version: Version, limit: int) -> list[RunSummary]:
    with store.database.read() as connection:
        return run_views.summaries(connection, _latest_runs(connection, version, limit))


def _latest_runs(connection: sa.Connection, version: Version, limit: int) -> list[runs.RunRow]:
    """Newest first. A run has its app's name, unless a slot of an Oozie coordinator started it."""
    named = runs.ROWS.where(table.c.name == version.app, IS_WORKFLOW)
    found = runs.select(connection, named.order_by(table.c.serial.desc()).limit(limit))
    kind = version.manifest.kind
    if kind in ("coordinator", "bundle") and (top := schedules.of_app(connection, version.app)):
        members = sa.select(table.c.id).where(table.c.parent_id == top)
        latest = sa.select(slots.c.run_id).where(slots.c.run_id.is_not(None)).order_by(slots.c.number.desc())
        ids = [
            run_id
            for each in (connection.scalars(members).all() if kind == "bundle" else [top])
            for run_id in connection.scalars(latest.where(slots.c.schedule_id == each).limit(limit))
        ]
        found += runs.get_all(connection, set(sorted(ids)[-limit:]) - {row.id for row in found})
    return sorted(found, key=lambda row: -row.serial)[:limit]
