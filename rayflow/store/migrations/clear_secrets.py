"""Encrypts and masks the secrets that a store from before revision 0006 has in the clear.

It needs the key and the storage, which a revision does not have. It can be cut off and begun again.
"""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.errors import DamagedError
from rayflow.model.secret_detection import secrets_of, secrets_of_output
from rayflow.model.secret_masking import Masker
from rayflow.store import evaluated_actions, late_secrets, owners, run_secrets, runs, snapshots
from rayflow.store.tables import app_versions, coordinators, counters
from rayflow.store.tables import runs as run_table

if TYPE_CHECKING:
    from rayflow.store.store import Store

PENDING = counters.c.name == "clear secrets until"
_BATCH = 500
_log = logging.getLogger(__name__)


def encrypt(store: "Store", last_serial: int) -> None:
    """It is put off while those runs have an owner, which may be a release that cannot decrypt."""
    with store.database.read() as connection:
        owned = run_table.c.owner.in_(owners.living(connection)) & run_table.c.ended_at.is_(None)
        if connection.scalar(
            sa.select(run_table.c.id).where(owned, run_table.c.serial <= last_serial).limit(1)
        ):
            _log.warning(
                "this store's older secrets are encrypted once the runs that are under way have ended"
            )
            return
    secret_code = _encrypt_versions(store)
    for row in _runs(store, last_serial):
        secret_code |= _protect_run(store, row)
    for name in store.storage.listing("code"):
        try:
            snapshots.encrypt_if_secret(
                store.storage, snapshot := name.removesuffix(".zip"), snapshot in secret_code
            )
        except (DamagedError, FileNotFoundError):  # Whoever needs it is told.
            continue
    if store.database.keyring.unlocked():  # It locks every table, which a store with no secret is spared.
        store.database.erase_old_rows()
    with store.database.write() as connection:
        connection.execute(counters.delete().where(PENDING))


def remove_unpacked_code(home: Path) -> None:
    """Those stores kept copies of their snapshots in the home folder."""
    for folder in (home / "code").glob("[0-9a-f]" * 32):
        shutil.rmtree(folder, ignore_errors=True)


def _runs(store: "Store", last_serial: int) -> Iterator[runs.RunRow]:
    """A parent comes before what it started."""
    for first in range(0, last_serial + 1, _BATCH):
        query = runs.ROWS.where(run_table.c.serial.between(first, min(first + _BATCH - 1, last_serial)))
        with store.database.read() as connection:
            rows = runs.select(connection, query.order_by(run_table.c.serial))
        yield from rows


def _protect_run(store: "Store", row: runs.RunRow) -> set[str]:
    """Gives its snapshot if it has secrets, since a traced call is stored there."""
    with store.database.read() as connection:
        spec, records = runs.spec_of(connection, row.id), runs.records_of(connection, row.id)
        definition = connection.scalar(
            sa.select(coordinators.c.definition).where(coordinators.c.id == row.id)
        )
        found = secrets_of([spec, definition]) | run_secrets.of(connection, row.parent_id or row.id)
    found |= secrets_of_output([(record.data, record.result) for record in records])
    if not spec.workflow.is_traced:
        found |= secrets_of(
            [evaluated_actions.latest(store.storage, row.id, record.name) for record in records]
        )
    if not found:
        return set()
    with store.database.write() as connection:
        is_news = not found <= run_secrets.of(connection, row.id)
        run_secrets.add(connection, row.root_id, found)
        masker = Masker(known=run_secrets.of(connection, row.id))
        family = runs.family_of(connection, row.root_id) if is_news else [row.id]
    for run_id in family:
        late_secrets.mask_logs(store.storage, run_id, masker)
        late_secrets.encrypt_files(store.storage, run_id)
    return {spec.code.snapshot}


def _encrypt_versions(store: "Store") -> set[str]:
    """Gives the snapshots of those that have secrets."""
    columns, found = ("package", "manifest", "choices"), set()
    with store.database.write() as connection:
        for row in connection.execute(app_versions.select()).all():
            if secrets_of([row.package, row.manifest, row.choices]):
                same = (app_versions.c.app == row.app) & (app_versions.c.number == row.number)
                run_secrets.encrypt_rows(connection, app_versions, columns, same)
                found.add(row.package.snapshot)
    return found
