"""A database and the storage that belongs with it."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from rayflow.model.errors import InputError
from rayflow.store.database import Database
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
            store.storage.write(store.id, b"")
        return store
