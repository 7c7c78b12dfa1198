"""A database and the storage that belongs with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.files.syncing import sync_names
from rayflow.model.errors import InputError
from rayflow.store import named_secrets, owners, snapshots
from rayflow.store.database import Database, upsert
from rayflow.store.encryption import Key
from rayflow.store.master_key import MasterKey
from rayflow.store.migrations import clear_secrets, index_params
from rayflow.store.migrations.upgrade import upgrade
from rayflow.store.storage import DirectStorage, open_storage
from rayflow.store.tables import counters, duties

if TYPE_CHECKING:
    from rayflow.settings import Settings

BACKUP_DUTY = "backup "
MOVED = "moved"
"""The counter that marks a database whose rows have gone to another."""


def id_of(connection: sa.Connection) -> str:
    number = connection.scalar(sa.select(counters.c.value).where(counters.c.name == "store"))
    return f"store-{number:016x}"


@dataclass(frozen=True, slots=True)
class Store:
    database: Database
    storage: DirectStorage
    id: str
    """Identifies this store. A worker that finds a file of this name in storage can use that directly."""

    @classmethod
    def of(cls, settings: "Settings") -> "Store":
        master_key = MasterKey(settings.secret_key, settings.key_file)
        store = cls.open(settings.database, settings.storage, master_key)
        clear_secrets.remove_unpacked_code(settings.home)
        return store

    @classmethod
    def open(cls, database_url: str, storage_url: str, master_key: MasterKey | None = None) -> "Store":
        database = Database(database_url, master_key)
        if database.is_sqlite:
            # Parameters and logs are in there, and they can hold secrets.
            try:
                (home := Path(str(database.name)).parent).mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"{home} cannot be the state folder: {error.strerror}") from None
        upgrade(database)
        with database.read() as connection:
            store_id = id_of(connection)
            clear_until = connection.scalar(sa.select(counters.c.value).where(clear_secrets.PENDING))
            index_until = connection.scalar(sa.select(counters.c.value).where(index_params.PENDING))
            if connection.scalar(sa.select(counters.c.value).where(counters.c.name == MOVED)):
                raise InputError(
                    f"the store in {database.name} was moved to PostgreSQL; set RAYFLOW_DATABASE_URL to that"
                )
        store = cls(database, open_storage(storage_url), store_id)
        store.storage.find_key = store.find_key
        if not store.storage.exists(store.id):
            store._claim_storage(storage_url)
        if clear_until is not None:
            clear_secrets.encrypt(database, store.storage, clear_until)
        if index_until is not None:
            index_params.fill(database, index_until)
        return store

    def find_key(self, key_id: str | None) -> Key:
        """Returns a key by id, or for None the key to encrypt with. Do not call it in a write transaction."""
        if key_id:
            return self.database.keyring.find(key_id)
        if keys := self.database.keyring.unlocked():
            return keys[0]
        with self.database.write() as connection:
            return self.database.keyring.newest(connection)

    def keys_for(self, snapshot: str, *, has_secrets: bool) -> tuple[Key, ...]:
        """The keys for a worker task that has no runner to ask. Empty if it handles nothing encrypted."""
        if not (has_secrets or self.storage.is_encrypted(snapshots.key_of(snapshot))):
            return ()
        self.find_key(None)
        return tuple(self.database.keyring.unlocked())

    def close(self) -> None:
        self.database.close()

    def may_delete(self) -> bool:
        """False while a backup is being made. Ask after the commit that has left a file unnamed.

        A backup that begins later reads the rows as they are after that commit, and does not need the file.
        """
        with self.database.read() as connection:
            makers = set(
                connection.scalars(sa.select(duties.c.owner).where(duties.c.name.startswith(BACKUP_DUTY)))
            )
            return not (makers and makers & owners.living(connection))

    def rotate_key(self) -> None:
        self.database.keyring.rotate(self.database.write, named_secrets.encrypt_again)

    def _claim_storage(self, storage_url: str) -> None:
        """Marks the storage as this database's. Refuses if the database already uses another one."""
        with self.database.write() as connection:
            connection.execute(counters.select().where(counters.c.name == "store").with_for_update())
            has_storage = connection.scalar(sa.select(counters.c.value).where(counters.c.name == "storage"))
            if has_storage and not self.database.is_sqlite and not self.storage.exists(self.id):
                raise InputError(
                    f"the database {self.database.name} keeps its files elsewhere than in {storage_url}. "
                    "Set RAYFLOW_STORAGE_URL as its other users have it, to storage that all of them reach. "
                    f"If those files are lost, make an empty file {storage_url.rstrip('/')}/{self.id}"
                )
            if self.database.is_sqlite:  # The store is new, and so may be the folders that lead to it.
                sync_names(Path(str(self.database.name)).absolute().parent)
            try:
                self.storage.write(self.id, b"")
            except OSError as error:
                cause = error.__cause__ or error
                raise InputError(f"cannot write to the storage {storage_url}: {cause}") from None
            upsert(connection, counters, [{"name": "storage", "value": 1}])
