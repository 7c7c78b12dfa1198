"""Copies of a whole store: a backup, its restoration, and a move to another database.

Rows and files are copied as they are stored, so none of this needs the key to the secrets.
"""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from rayflow.model.errors import ConflictError, InputError, RayflowError
from rayflow.settings import Settings
from rayflow.store import owners, retention, snapshots, tables
from rayflow.store.column_types import EncryptableText
from rayflow.store.database import Database, StoreUnavailableError, upsert
from rayflow.store.migrations.upgrade import upgrade
from rayflow.store.storage import DirectStorage, FolderStorage, as_file, log_of, open_storage, run_folder
from rayflow.store.store import BACKUP_DUTY, MOVED, Store, id_of

DATABASE_FILE = "rayflow.db"
_ROWS_AT_ONCE = 500
_PIECE = 2**24
_LEASE = 120.0
_MOST_PASSES = 10
_OF_PROCESSES = (tables.owners, tables.duties, tables.gateways)
"""They describe what is running, and nothing is running on a copy."""


@dataclass(frozen=True, slots=True)
class Copied:
    runs: int
    has_secrets: bool


def back_up(store: Store, folder: Path) -> Copied:
    """Writes a home folder that holds the store as it was at one moment. Runs and purges may go on meanwhile.

    Files are written before the rows that name them, and none is deleted during a backup. So the rows are
    read first. Only a rerun writes a named file again, and then another pass follows.
    """
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; give each backup one of its own")
    _check_storage(store)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(PermissionError):  # A mount point may belong to someone else.
            folder.chmod(0o700)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}") from None
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        with _sparing_files(store):
            draft, copied = _copy_until_settled(store, Path(drafts), FolderStorage(folder / "storage"))
        with draft.open("rb") as file:  # Last, so that a folder which has a database is a whole backup.
            FolderStorage(folder).upload_raw(DATABASE_FILE, file)
    return copied


def _check_storage(store: Store) -> None:
    """SQLite opens with any storage, so a shell that lacks the setting would back up no files."""
    with store.database.read() as connection:
        needed = retention.snapshots_in_use(connection)
    if needed and not any(store.storage.exists(snapshots.key_of(each)) for each in needed):
        raise InputError(
            "the storage has none of the code of this store's runs and apps, so the backup would lack their "
            "files. Set RAYFLOW_STORAGE_URL as the gateway has it"
        )


def _copy_until_settled(store: Store, drafts: Path, files: FolderStorage) -> tuple[Path, Copied]:
    done: dict[str, tuple[int, bool]] = {}
    for number in range(_MOST_PASSES):
        draft = Path(drafts, f"{number}.db")
        with closing(Database(f"sqlite:///{draft}")) as copy:
            upgrade(copy)
            _copy_rows(store.database, copy)
            runs, keys = _rounds_of(copy), _count(copy, tables.data_keys)
        for run_id in done.keys() - runs.keys():
            files.delete(run_folder(run_id))
        changed = [each for each, (round_, _) in runs.items() if done.get(each) != (round_, True)]
        _copy_files(store.storage, files, changed, store.id)
        done, now = runs, _rounds_of(store.database)
        was_rerun = any(now.get(each, runs[each])[0] != runs[each][0] for each in changed)
        # A first secret makes a key, with which files that were there before are then encrypted.
        if not was_rerun and keys == _count(store.database, tables.data_keys):
            return draft, Copied(len(runs), bool(keys))
    raise RayflowError("runs keep being rerun while they are copied; try again at a quieter time")


def restore(folder: Path, settings: Settings) -> Copied:
    """Fills an empty database, and its storage, from a backup."""
    if not (path := folder.absolute() / DATABASE_FILE).is_file():
        raise InputError(f"{folder} is not a whole backup: it has no {DATABASE_FILE}")
    files = FolderStorage(folder / "storage")
    if len(store_ids := _store_ids(files)) != 1:
        raise InputError(f"{folder} is not a whole backup: it must have one file storage/store-...")
    if settings.sqlite_file:
        settings.sqlite_file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with closing(Database(settings.database)) as target, _upgraded_copy(path) as backup:
        _check_empty(target)
        storage, (store_id,) = open_storage(settings.storage), store_ids
        if storage.listing("runs"):
            raise ConflictError(f"the storage {settings.storage} has runs in it; restore into an empty one")
        with target.read() as connection:
            own = id_of(connection)
        # A purge of the restored store would delete that one's code.
        if _store_ids(storage) - {own, store_id} and storage.listing("code"):
            raise ConflictError(
                f"the storage {settings.storage} is another store's; restore into an empty one"
            )
        for name in _store_ids(storage):
            storage.delete(name)  # The mark of the empty database, which takes the backup's id.
        _copy_files(files, storage, list(runs := _rounds_of(backup)), store_id)
        _copy_rows(backup, target)
        return Copied(len(runs), bool(_count(backup, tables.data_keys)))


def _store_ids(storage: DirectStorage) -> set[str]:
    return {name for name in storage.listing("") if name.startswith("store-")}


@contextmanager
def _upgraded_copy(path: Path) -> Iterator[Database]:
    """The backup stays as it is: it may be read-only, and an older release may have to open it again."""
    with tempfile.TemporaryDirectory() as drafts:
        for each in filter(Path.exists, (path, path.with_name(f"{path.name}-wal"))):
            shutil.copyfile(each, Path(drafts, each.name))
        with closing(Database(f"sqlite:///{drafts}/{path.name}")) as copy:
            upgrade(copy)
            yield copy


def move(store: Store, database_url: str) -> Copied:
    """Moves the rows to an empty PostgreSQL database. The storage stays, and the old file stops opening."""
    with closing(Database(database_url)) as target:
        if target.is_sqlite or not store.database.is_sqlite:
            raise InputError(
                "a store is moved from SQLite to PostgreSQL; for any other way, back it up and restore it"
            )
        _check_empty(target)
        with (
            store.database.write() as connection
        ):  # Held throughout, so that nothing is written behind the copy.
            if owners.living(connection):
                raise ConflictError("a gateway or a run is using this store; stop it first")
            _copy_rows(store.database, target)
            upsert(connection, tables.counters, [{"name": MOVED, "value": 1}])
        return Copied(_count(target, tables.runs), bool(_count(target, tables.data_keys)))


def _check_empty(database: Database) -> None:
    upgrade(database)
    if any(_count(database, table) for table in (tables.runs, tables.apps, tables.named_secrets)):
        raise ConflictError(
            f"the database {database.name} has runs, apps or secrets in it; give an empty one"
        )
    with database.read() as connection:
        if owners.living(connection):
            raise ConflictError(f"a gateway is using the database {database.name}; stop it first")


def _count(database: Database, table: sa.Table) -> int:
    with database.read() as connection:
        return connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def _rounds_of(database: Database) -> dict[str, tuple[int, bool]]:
    """By run, how often it was rerun, and whether it has ended."""
    query = sa.select(tables.runs.c.id, tables.runs.c.number, tables.runs.c.ended_at.is_not(None))
    with database.read() as connection:
        return {run_id: (number, bool(has_ended)) for run_id, number, has_ended in connection.execute(query)}


def _copy_rows(source: Database, target: Database) -> None:
    """In one transaction on each side."""
    with source.read() as reading, target.write() as writing:
        if not target.is_sqlite:
            writing.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        for table in reversed(tables.metadata.sorted_tables):
            writing.execute(table.delete())
        for table in (each for each in tables.metadata.sorted_tables if each not in _OF_PROCESSES):
            types = {
                each.name: sa.Text() if isinstance(each.type, EncryptableText) else each.type
                for each in table.c
            }
            raw = sa.table(table.name, *(sa.column(name, kind) for name, kind in types.items()))
            for rows in (
                reading.execute(raw.select().execution_options(yield_per=_ROWS_AT_ONCE))
                .mappings()
                .partitions()
            ):
                writing.execute(raw.insert(), [dict(row) for row in rows])
            if not target.is_sqlite and (serial := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def _copy_files(source: DirectStorage, target: DirectStorage, run_ids: list[str], store_id: str) -> None:
    keys = [
        key
        for name in source.listing("code")
        if name.endswith(".zip") and not target.exists(key := f"code/{name}")
    ]
    for key in keys:
        _copy_file(source, target, key)
    for folder in map(run_folder, run_ids):
        target.delete(folder)
        for key in {log_of(key) or key for key in source.files(folder) if not key.endswith(".partial")}:
            _copy_file(source, target, key)
    target.write(store_id, b"")


def _copy_file(source: DirectStorage, target: DirectStorage, key: str) -> None:
    if log_of(key):  # A file in a folder, and a folder of parts in an object store.
        for offset in range(0, source.log_size(key), _PIECE):
            target.append(key, source.read_log(key, offset, _PIECE))
        return
    with suppress(FileNotFoundError):  # No row names it, or it would not have been deleted.
        header = None
        while header != (header := source.read_raw(key, 0, 64)):  # It may be encrypted in place meanwhile.
            target.upload_raw(key, as_file(_pieces(partial(source.read_raw, key))))


def _pieces(read: partial[bytes]) -> Iterator[bytes]:
    offset = 0
    while len(piece := read(offset, _PIECE)) == _PIECE:
        yield piece
        offset += _PIECE
    yield piece


@contextmanager
def _sparing_files(store: Store) -> Iterator[None]:
    """While this holds its lease, `Store.may_delete` is false."""
    with store.database.write() as connection:
        owner = owners.register(connection, _LEASE, is_runner=False)
        upsert(connection, tables.duties, [{"name": BACKUP_DUTY + owner, "owner": owner}])
    done, lapsed = threading.Event(), threading.Event()

    def renew() -> None:
        while not done.wait(_LEASE / 10):
            with suppress(StoreUnavailableError), store.database.write() as connection:
                if owner not in owners.living(connection):
                    lapsed.set()
                owners.renew(connection, owner, _LEASE)

    threading.Thread(target=renew, name="rayflow backup", daemon=True).start()
    try:
        yield
    finally:
        done.set()
        with store.database.write() as connection:
            if owner not in owners.living(connection):
                lapsed.set()
            connection.execute(tables.duties.delete().where(tables.duties.c.owner == owner))
            owners.unregister(connection, owner)
    if lapsed.is_set():
        raise RayflowError("the backup was paused for so long that files may have been purged; make it again")
