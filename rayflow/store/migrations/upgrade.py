"""Brings a database to the current schema, or refuses it untouched."""

import fcntl
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from rayflow.model.errors import InputError
from rayflow.store.database import Database

_HERE = Path(__file__).parent
_POSTGRESQL_LOCK = 0x7261_7966


def upgrade(database: Database) -> None:
    # Files are named after their revisions, so the usual case needs no import of Alembic.
    known = sorted(path.name.partition("_")[0] for path in (_HERE / "versions").glob("[0-9]*.py"))
    try:
        with database.read() as connection:
            found = _revision(connection)
    except sa.exc.DatabaseError as error:
        raise InputError(f"{database.name} is not a rayflow store: {error.orig}") from None
    if found == known[-1]:
        return
    if found is not None and not (found.isdigit() and len(found) == len(known[-1])):
        raise InputError(f"{database.name} belongs to another program; give rayflow a database of its own")
    if found is not None and found not in known:
        raise InputError(
            f"{database.name} was written by a newer rayflow (schema {found}; this one knows up to "
            f"{known[-1]}). Nothing was changed. Upgrade rayflow to open it"
        )
    if database.is_sqlite:
        _use_write_ahead_log(Path(str(database.name)))

    from alembic import command, config

    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRESQL_LOCK)))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(_HERE).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except sa.exc.ProgrammingError as error:
            cause = str(error.orig).partition("\n")[0]
            raise InputError(
                f"cannot make rayflow's tables in {database.name}: {cause}. "
                "Give rayflow an empty database that its user owns"
            ) from None


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _use_write_ahead_log(path: Path) -> None:
    # SQLite fails this switch at once, without waiting, when two processes make it together.
    with path.with_suffix(".lock").open("w") as lock, closing(sqlite3.connect(path, timeout=60)) as raw:
        fcntl.flock(lock, fcntl.LOCK_EX)
        raw.execute("PRAGMA journal_mode=WAL")
