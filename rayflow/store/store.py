"""A database and the storage that belongs with it."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from rayflow.model.errors import InputError
from rayflow.store.database import Database, upsert
from rayflow.store.migrations.upgrade import upgrade
from rayflow.store.storage import DirectStorage, open_storage
from rayflow.store.tables import counters


@dataclass(frozen=True, slots=True)
class Store:
    database: Database
    storage: DirectStorage
    id: str
    """Tells this store from any other. A file of this name in storage tells a worker that it shares it."""

    @classmethod
    def open(cls, database_url: str, storage_url: str) -> "Store":
        database = Database(database_url)
        if database.is_sqlite:
            # Parameters and logs are in there, and they can hold secrets.
            try:
                (home := Path(str(database.name)).parent).mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"{home} cannot be the state folder: {error.strerror}") from None
        upgrade(database)
        with database.read() as connection:
            number = connection.scalar(sa.select(counters.c.value).where(counters.c.name == "store"))
        store = cls(database, open_storage(storage_url), f"store-{number:016x}")
        if not store.storage.exists(store.id):
            store._mark(storage_url)
        return store

    def _mark(self, storage_url: str) -> None:
        """Hosts that share a database and not its storage would each lack the others' code and logs."""
        with self.database.write() as connection:
            connection.execute(counters.select().where(counters.c.name == "store").with_for_update())
            has_storage = connection.scalar(sa.select(counters.c.value).where(counters.c.name == "storage"))
            if has_storage and not self.database.is_sqlite and not self.storage.exists(self.id):
                raise InputError(
                    f"the database {self.database.name} keeps its files elsewhere than in {storage_url}. "
                    "Set RAYFLOW_STORAGE_URL as its other users have it, to storage that all of them reach. "
                    f"If those files are lost, make an empty file {storage_url.rstrip('/')}/{self.id}"
                )
            try:
                self.storage.write(self.id, b"")
            except OSError as error:
                cause = error.__cause__ or error
                raise InputError(f"cannot write to the storage {storage_url}: {cause}") from None
            upsert(connection, counters, [{"name": "storage", "value": 1}])
