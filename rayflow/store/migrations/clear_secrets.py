"""Encrypts and masks the secrets that a store from before revision 0006 has in the clear.

This needs the key and the storage, which an Alembic revision does not have. It is safe to interrupt and
repeat.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from rayflow.model.errors import DamagedError
from rayflow.model.secret_detection import secrets_of, secrets_of_output
from rayflow.model.secret_masking import Masker
from rayflow.store import evaluated_actions, late_secrets, owners, run_secrets, runs, snapshots
from rayflow.store.database import Database
from rayflow.store.storage import DirectStorage
from rayflow.store.tables import app_versions, coordinators, counters
from rayflow.store.tables import runs as run_table

PENDING = counters.c.name == "clear secrets until"
_BATCH = 500
_log = logging.getLogger(__name__)


def encrypt(database: Database, storage: DirectStorage, last_serial: int) -> None:
    """Does nothing while an older run has a live owner, which may be a release that cannot decrypt."""
    with database.read() as connection:
        owned = run_table.c.owner.in_(owners.living(connection)) & run_table.c.ended_at.is_(None)
        older = sa.select(run_table.c.id).where(owned, run_table.c.serial <= last_serial)
        if connection.scalar(older.limit(1)):
            _log.warning(
                "this store's older secrets are encrypted once the runs that are under way have ended"
            )
            return
    secret_code = _encrypt_versions(database)
    for row in _runs(database, last_serial):
        secret_code |= _protect_run(database, storage, row)
    for name in storage.listing("code"):
        snapshot = name.removesuffix(".zip")
        with suppress(DamagedError, FileNotFoundError):  # The run that needs it will report that.
            snapshots.encrypt_if_secret(storage, snapshot, snapshot in secret_code)
    if database.keyring.unlocked():  # It locks every table, which a store with no secret is spared.
        database.erase_old_rows()
    with database.write() as connection:
        connection.execute(counters.delete().where(PENDING))


def remove_unpacked_code(home: Path) -> None:
    """Deletes the unpacked snapshots that older releases kept in the home folder."""
    for folder in (home / "code").glob("[0-9a-f]" * 32):
        shutil.rmtree(folder, ignore_errors=True)


def _runs(database: Database, last_serial: int) -> Iterator[runs.RunRow]:
    """Yields the runs up to `last_serial`, parents before their children."""
    for first in range(0, last_serial + 1, _BATCH):
        query = runs.ROWS.where(run_table.c.serial.between(first, min(first + _BATCH - 1, last_serial)))
        with database.read() as connection:
            rows = runs.select(connection, query.order_by(run_table.c.serial))
        yield from rows


def _protect_run(database: Database, storage: DirectStorage, row: runs.RunRow) -> set[str]:
    """Returns the run's snapshot if the run has secrets, since its traced calls are stored there."""
    with database.read() as connection:
        spec, records = runs.spec_of(connection, row.id), runs.records_of(connection, row.id)
        definition = connection.scalar(
            sa.select(coordinators.c.definition).where(coordinators.c.id == row.id)
        )
        found = secrets_of([spec, definition]) | run_secrets.of(connection, row.parent_id or row.id)
    found |= secrets_of_output([(record.data, record.result) for record in records])
    if not spec.workflow.is_traced:
        found |= secrets_of([evaluated_actions.latest(storage, row.id, record.name) for record in records])
    if not found:
        return set()
    with database.write() as connection:
        has_new = not found <= run_secrets.of(connection, row.id)
        run_secrets.add(connection, row.root_id, found)
        masker = Masker(known=run_secrets.of(connection, row.id))
        family = runs.family_of(connection, row.root_id) if has_new else [row.id]
    for run_id in family:
        late_secrets.mask_logs(storage, run_id, masker)
        late_secrets.encrypt_files(storage, run_id)
    return {spec.code.snapshot}


def _encrypt_versions(database: Database) -> set[str]:
    """Encrypts the app versions that have secrets, and returns their snapshots."""
    columns, found = ("package", "manifest", "choices"), set()
    with database.write() as connection:
        for row in connection.execute(app_versions.select()).all():
            if secrets_of([row.package, row.manifest, row.choices]):
                same = (app_versions.c.app == row.app) & (app_versions.c.number == row.number)
                run_secrets.encrypt_rows(connection, app_versions, columns, same)
                found.add(row.package.snapshot)
    return found
