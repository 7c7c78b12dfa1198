"""Retention. Rows go before files, so a purge that is cut off leaves only what the next one finds."""

import shutil
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from rayflow.model.units import format_time
from rayflow.queries.responses import PurgeResult
from rayflow.schedules import operations
from rayflow.store import audit, retention, snapshots
from rayflow.store import schedules as schedule_rows
from rayflow.store.storage import run_folder
from rayflow.store.store import Store

_BATCH = 200
"""Runs to a transaction: SQLite has one writer, and the runner must not wait long for it."""


def purge(store: Store, older_than: float, *, user: str, preview: bool = False) -> PurgeResult:
    """A preview counts the runs that would go, without those that they started."""
    before = datetime.fromtimestamp(time.time() - older_than, UTC)
    if preview:
        runs, files = len(_old_runs(store, before)), 0
    else:
        with store.database.write() as connection:
            operations.forget(connection, before)
            retention.drop_records(connection, before.timestamp())
        runs, files = _drop_runs(store, before), _sweep(store)
        if runs or files:
            with store.database.write() as connection:
                audit.record(connection, user, "purge", f"{runs:,} runs before {format_time(before)}")
    return {"before": format_time(before), "preview": preview, "runs": runs, "snapshots": files}


def _old_runs(store: Store, before: datetime) -> list[str]:
    with store.database.read() as connection:
        return retention.old_runs(connection, before.timestamp())


def _drop_runs(store: Store, before: datetime) -> int:
    count = 0
    while old := _old_runs(store, before):
        for batch in _batches(old):
            with store.database.write() as connection:
                schedule_rows.lock(connection)
                dropped = retention.drop_runs(connection, batch, before.timestamp())
            for run_id in dropped if store.may_delete() else ():
                store.storage.delete(run_folder(run_id))
            count += len(dropped)
    return count


def _sweep(store: Store) -> int:
    """Removes the files that no row leads to, and gives the number of snapshots among them."""
    storage = store.storage
    if any(name.startswith("store-") and name != store.id for name in storage.listing("")):
        return 0  # Another database keeps its files here too.
    for batch in _batches(list(storage.listing("runs"))):
        with store.database.read() as connection:
            gone = set(batch) - retention.existing(connection, batch)
        for run_id in gone if gone and store.may_delete() else ():
            storage.delete(run_folder(run_id))
    if unused := snapshots.not_used_lately(storage):
        with store.database.read() as connection:
            unused -= retention.snapshots_in_use(connection)
    deleted = [each for each in unused if store.may_delete() and snapshots.delete_if_unused(storage, each)]
    for snapshot in deleted:
        shutil.rmtree(snapshots.process_cache() / snapshot, ignore_errors=True)
    snapshots.drop_old_marks(storage)
    return len(deleted)


def _batches(items: Sequence[str]) -> Iterator[Sequence[str]]:
    return (items[at : at + _BATCH] for at in range(0, len(items), _BATCH))
