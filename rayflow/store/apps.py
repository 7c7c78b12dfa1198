"""Deployed apps and their versions. Every function works inside its caller's transaction."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError
from rayflow.model.secret_detection import secrets_of
from rayflow.store.column_types import encrypted
from rayflow.store.database import upsert
from rayflow.store.tables import app_versions, apps

if TYPE_CHECKING:
    from rayflow.model.package import DeployOptions, Manifest, Package


@dataclass(frozen=True, slots=True)
class Version:
    app: str
    number: int
    package: Package
    manifest: Manifest
    user: str
    created_at: float
    choices: DeployOptions | None
    """None for a version that was stored before revision 0005."""


_VERSIONS = sa.select(*(app_versions.c[name] for name in Version.__slots__))
_SERVING = _VERSIONS.join(
    apps, (apps.c.name == app_versions.c.app) & (apps.c.version == app_versions.c.number)
)
_NUMBERS = sa.select(apps).where(apps.c.name.in_(sa.bindparam("names", expanding=True)))


def add(
    connection: sa.Connection,
    app: str,
    package: Package,
    manifest: Manifest,
    choices: DeployOptions,
    *,
    user: str,
) -> Version:
    highest = connection.scalar(
        sa.select(sa.func.max(app_versions.c.number)).where(app_versions.c.app == app)
    )
    version = Version(app, (highest or 0) + 1, package, manifest, user, time.time(), choices)
    serve(connection, version)
    row = {name: getattr(version, name) for name in Version.__slots__}
    if secrets_of([package, manifest, choices]):
        row |= {name: encrypted(connection)(row[name]) for name in ("package", "manifest", "choices")}
    connection.execute(app_versions.insert(), row)
    return version


def serve(connection: sa.Connection, version: Version) -> None:
    """Makes this the version that new runs take."""
    upsert(connection, apps, [{"name": version.app, "version": version.number}])


def withdraw(connection: sa.Connection, app: str) -> None:
    """Undeploys the app. Its row stays, so that the next deployment gets a new version number."""
    upsert(connection, apps, [{"name": app, "version": 0}])


def serving(connection: sa.Connection, app: str) -> Version:
    if row := connection.execute(_SERVING.where(apps.c.name == app)).first():
        return Version(*row)
    raise NotFoundError(f"there is no app named {app!r}; `rayflow apps` lists them")


def numbers_serving(connection: sa.Connection, names: Collection[str]) -> dict[str, int]:
    return {row.name: row.version for row in connection.execute(_NUMBERS, {"names": list(names)})}


def listing(connection: sa.Connection, *, limit: int | None, offset: int) -> list[Version]:
    query = _SERVING.order_by(apps.c.name).limit(limit).offset(offset)
    return [Version(*row) for row in connection.execute(query)]


def get(connection: sa.Connection, app: str, number: int) -> Version:
    query = _VERSIONS.where(app_versions.c.app == app, app_versions.c.number == number)
    if row := connection.execute(query).first():
        return Version(*row)
    raise NotFoundError(f"{app} has no version {number}; `rayflow versions {app}` lists them")


def versions(
    connection: sa.Connection, app: str, *, below: int | None = None, limit: int, offset: int = 0
) -> list[Version]:
    """Newest first."""
    query = _VERSIONS.where(app_versions.c.app == app).order_by(app_versions.c.number.desc())
    query = query if below is None else query.where(app_versions.c.number < below)
    return [Version(*row) for row in connection.execute(query.limit(limit).offset(offset))]
