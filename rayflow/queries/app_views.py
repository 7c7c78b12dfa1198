"""Deployed apps and their versions, with secrets hidden."""

import sqlalchemy as sa

from rayflow.model.secret_detection import secrets_of
from rayflow.model.secret_masking import Masker
from rayflow.model.units import format_epoch
from rayflow.queries.responses import VersionView
from rayflow.schedules import lifecycle
from rayflow.store import apps, schedules
from rayflow.store.apps import Version
from rayflow.store.store import Store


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


def listing(store: Store, *, limit: int, offset: int) -> list[VersionView]:
    with store.database.read() as connection:
        return [
            view(connection, each, each.number)
            for each in apps.listing(connection, limit=limit, offset=offset)
        ]


def versions(store: Store, name: str, *, limit: int, offset: int) -> list[VersionView]:
    with store.database.read() as connection:
        number = apps.serving(connection, name).number
        return [
            view(connection, each, number)
            for each in apps.versions(connection, name, limit=limit, offset=offset)
        ]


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
        "params": masker.params(),
        "schedule_id": lifecycle.of_app(connection, version.app) if is_serving else None,
        "user": version.user,
        "created_at": format_epoch(version.created_at),
    }
